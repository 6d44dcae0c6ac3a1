// A program reports confinement in the system's words, which do not tell the model that asking would help.
import type { SandboxCapabilities } from "../protocol/sandbox.ts";

const READ_ONLY = /Read-only file system|\bEROFS\b|could not write config file .*Device or resource busy/;
const NO_ROUTE =
  /Could not resolve host|Temporary failure in name resolution|Network is unreachable|\b(EAI_AGAIN|ENETUNREACH)\b|UnknownHostException|bad address '/i;
const NO_SERVER =
  /ECONNREFUSED (127\.0\.0\.1|::1):|(localhost|127\.0\.0\.1)\b.{0,80}(Connection refused|Couldn.t connect|Could not connect)/;
const UNASKED = /^downcity: the sandbox refused .*, as (it has no network|nobody has allowed it)/m;

/** What to tell the model of a failed command that printed `text`, if the sandbox may be the cause. */
export function confinement_hint(text: string, { widening, connections }: SandboxCapabilities): string | undefined {
  // A sandbox that can be widened confines, and says in its note what it lacks otherwise.
  if (!widening) return undefined;
  const hints = [
    READ_ONLY.test(text) &&
      "The sandbox keeps that path read-only. To ask for a folder outside the project, run it again with " +
        'allow: {"write":["<folder>"]}. Only the user can change git\'s config and hooks, or Downcity\'s config',
    UNASKED.test(text) && 'To ask for that domain, run it again with allow: {"network":["<domain>"]}',
    connections &&
      NO_SERVER.test(text) &&
      'localhost is the sandbox\'s own. For a server of the user\'s, ask with allow: {"network":["localhost:<port>"]}',
    connections &&
      NO_ROUTE.test(text) &&
      'The sandbox has no direct network. If the program cannot use HTTP_PROXY, ask with allow: {"network":true}',
  ];
  return hints.filter(Boolean).join(". ") || undefined;
}

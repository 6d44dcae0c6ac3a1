// The `allow` of a command, and the `network` option that it adds to.
import { check_options, type OptionRule, PATHS } from "../checks/options.ts";
import type { SandboxCapabilities, Widening } from "../protocol/sandbox.ts";

const DOMAIN = /^((\*\.[a-z\d_-]+\.)?[a-z\d_-]+(\.[a-z\d_-]+)*|\[[a-f\d:.]+\])(:[1-9]\d{0,4})?$/i;

/**
 * `true` is the host's whole network, and `false` is none. A list holds names such as `example.com`, `*.example.com` or
 * `localhost:3000`.
 *
 * If the list names `localhost` or `127.0.0.1` with no port, or with one below 1024, that name means the host. A server
 * inside the sandbox is then reached by the other name.
 */
export type Network = boolean | readonly string[];

export const NETWORK_RULE: OptionRule = {
  expected: 'true, false, or a list of domains such as ["example.com", "*.example.com", "localhost:3000"]',
  accepts: (value) =>
    typeof value === "boolean" ||
    (Array.isArray(value) && value.every((domain) => typeof domain === "string" && DOMAIN.test(domain))),
};

export function check_widening(allow: Widening): void {
  check_options("allow", allow, { network: NETWORK_RULE, write: PATHS });
}

/** What the user is asked to approve. Undefined if it opens nothing. */
export function describe_widening(allow: Widening | undefined): string | undefined {
  if (!allow) return undefined;
  check_widening(allow);
  const { network, write = [] } = allow;
  const opened = [
    network === true && "use the whole network, this machine's own services included",
    typeof network === "object" && network.length > 0 && `connect to ${network.join(", ")}`,
    write.length > 0 && `read and write ${write.map((path) => JSON.stringify(path)).join(", ")}`,
  ].filter(Boolean);
  return opened.length > 0 ? `The command would leave the sandbox to ${opened.join(", and to ")}.` : undefined;
}

export function widened_network(network: Network, more: Network = false): Network {
  return network === true || more === true || [...(network || []), ...(more || [])];
}

/** A sandbox's `connections` capability. `is_proxied` is false where commands can reach no proxy. */
export function connections_for(network: Network | undefined, is_proxied: boolean): SandboxCapabilities["connections"] {
  if (network === true || !is_proxied) return undefined;
  return network === false ? "refuse" : "ask";
}

/** What the model is told of that sandbox's network. */
export function describe_network(network: Network | undefined, is_proxied: boolean): string {
  if (network === true) return "";
  if (network === false || !is_proxied) return " There is no network.";
  const open = network?.length ? ` reaches ${network.join(", ")}, and` : "";
  return ` The network is an HTTP proxy that${open} asks the user about each new domain.`;
}

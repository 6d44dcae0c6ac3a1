import { type HOOKS, type HookName, rule_of, type ToolCall } from "@downcity/plugin-api";
import { DowncityError } from "@downcity/workspace";
import { GUARDED_HOOKS, not_granted_message } from "../wire/plugin.ts";

/** The grants for members of a context. A call that the plugin causes gets its context cut down to them. */
const CONTEXT_GRANTS = [
  "files:read",
  "files:write",
  "shell",
  "env",
  "metadata",
  "call_tool",
  "schedule",
  "generate",
  "sessions",
  "session:read",
  "session:set",
  "session:prompt",
  "session:answer",
  "session:command",
] as const;

type HookGrant = Extract<(typeof HOOKS)[HookName], { grant: string }>["grant"];
/**
 * What an isolated plugin may be allowed. docs/isolated-plugins.md lists the grants, and these are their exact rules.
 *
 * Sessions:
 *
 * - `session:read` covers `info`, `messages`, `context`, `shown`, `approvals`, `questions`, `subscribe` and
 *   `active_turn`. Every other method that returns a turn needs it too.
 * - `session:prompt` covers `prompt`, `resume`, `stop`, `compact` and `close`.
 * - `session:answer` and `session:command` are needed in the plugin's own sessions too.
 * - With `sessions`, its sessions have ids that start with `<plugin name>.isolated.`, and may be children of the
 *   session that it runs in. It lists only those, and can never fork a session.
 *
 * Its grants limit each call that it makes, any call made from that one, and every call in a session that it created:
 *
 * - `shell_exec` and `shell_session` need `shell`, and get the Workspace's variables only with `env`. `read`, `grep`
 *   and `find` need `files:read`. `write` and `edit` need both file grants, since their diff shows what the file held.
 * - Another plugin's action gets `files`, `shell`, `env`, `generate`, `session` and `sessions` cut down to the same
 *   grants. No limit can follow a job, so that action can set one only with `schedule`, `sessions`, `shell`, `env` and
 *   both file grants.
 * - No limit can follow a call that is made with the context of `enter_workspace`, or of an `actions` or `commands`
 *   function. There the file tools need their usual grants, and `shell_exec` needs `shell` and `env`. Any other tool
 *   needs every grant but those for hooks, `approve` and `fetch:`.
 *
 * Tool hooks:
 *
 * - To rewrite a call's input in `tool_input`, it needs that tool's grants. For an Agent's tool or another plugin's
 *   action, those are `call_tool` and `shell`. It needs the same to call `next()` again for a tool that is not
 *   `read_only`.
 * - Without `approve`, the verdict "approve" for a tool that is not its own denies the call. So does any verdict with
 *   `narrow`.
 * - Its actions count as `read_only` only if it has none of `files:write`, `shell`, `fetch:`, `call_tool`, `sessions`
 *   and `schedule`, and no `session:` grant but `session:read`.
 *
 * Models:
 *
 * - `before_step` sees no `headers` or `provider_options`, and a patch with those fails the turn.
 * - `wrap_model` gets a model whose `doStream` streams from the real one, so the AI SDK's `wrapLanguageModel` works. A
 *   stop reaches the provider. An error keeps its `statusCode`, `isRetryable` and `retry-after` headers, and the host
 *   retries as usual.
 * - That request has no `headers`, no `providerOptions` and no settings of a provider's own tool, because these can
 *   hold keys. The host puts them back. For the same reason, an error with status 401 or 403 comes without the
 *   provider's text. The plugin can add none of those, nor a file that is given by a link.
 * - It may call the real model once for each request, and any further call needs `generate`. A reply counts at least
 *   the tokens that the real model reported.
 * - A tool call that it adds, changes or repeats in a reply needs `call_tool` and `shell`.
 *
 * Fetch:
 *
 * - The host makes each HTTP or HTTPS request. It follows at most 10 redirects, and drops `Authorization` and `Cookie`
 *   when one leads to another origin.
 * - A body is sent and received whole, as text, bytes or `URLSearchParams`.
 */
export type Grant = (typeof CONTEXT_GRANTS)[number] | HookGrant | "tool_hooks:own" | "approve" | `fetch:${string}`;

export const grant_of = (hook: HookName) => rule_of(hook).grant as HookGrant | undefined;

/** Every grant but those of the form `fetch:<host>`. */
export const GRANTS: readonly Grant[] = [
  ...CONTEXT_GRANTS,
  ...new Set(GUARDED_HOOKS.flatMap((hook) => grant_of(hook) ?? [])),
  "tool_hooks:own",
  "approve",
];

/** What it takes to choose the input of any tool, in a call that `limit_call` does not limit. */
export const TO_MAKE_ANY_CALL: Grant[] = ["call_tool", "shell"];

const CHANGE_THINGS: Grant[] = [
  "files:write",
  "shell",
  "call_tool",
  "schedule",
  "sessions",
  "session:set",
  "session:prompt",
  "session:answer",
  "session:command",
];

const FILE_TOOLS = new Map<string, Grant[]>([
  ["read", ["files:read"]],
  ["grep", ["files:read"]],
  ["find", ["files:read"]],
  // The diff that these return shows what the file held.
  ["write", ["files:write", "files:read"]],
  ["edit", ["files:read", "files:write"]],
]);

/** `host` is as a URL spells it, or `*`, or starts with `*.`. With no `port`, any will do. */
interface Site {
  host: string;
  port: number | undefined;
}

function site_of(grant: string): Site | undefined {
  const [, all, below = "", name, port] =
    /^fetch:(?:(\*)|(\*\.)?(\[[\da-f:.]+\]|[^\s*/\\:@?#[\]]+))(?::(\d{1,5}))?$/i.exec(grant) ?? [];
  const host = all ?? (name && URL.parse(`http://${name}`)?.hostname);
  return host ? { host: below + host, port: port === undefined ? undefined : Number(port) } : undefined;
}

function covers({ host, port }: Site, wanted: Site): boolean {
  const fits = host.startsWith("*") ? wanted.host.endsWith(host.slice(1)) : host === wanted.host;
  return fits && (port === undefined || port === wanted.port);
}

export function is_grant(value: unknown): value is Grant {
  return typeof value === "string" && (GRANTS.includes(value as Grant) || site_of(value) !== undefined);
}

export class Grants {
  readonly #allowed: ReadonlySet<Grant>;
  readonly #sites: Site[];

  constructor(allow: readonly Grant[]) {
    this.#allowed = new Set(allow.includes("tool_hooks") ? [...allow, "tool_hooks:own"] : allow);
    this.#sites = allow.flatMap((grant) => site_of(grant) ?? []);
  }

  get can_change_things(): boolean {
    return this.#sites.length > 0 || CHANGE_THINGS.some((grant) => this.has(grant));
  }

  has(grant: Grant): boolean {
    const site = site_of(grant);
    return site ? this.#sites.some((own) => covers(own, site)) : this.#allowed.has(grant);
  }

  /** Whether a `fetch:` grant gives this very host, with no `*`. */
  names_host(host: string, port: number): boolean {
    return this.#sites.some((own) => own.host === host && covers(own, { host, port }));
  }

  /** `what` completes "may not …". */
  require(plugin: string, what: string, ...grants: Grant[]): void {
    const missing = grants.filter((grant) => !this.has(grant));
    if (missing.length > 0) throw not_granted(plugin, what, missing);
  }

  /**
   * Refuses a plugin that declares a grant which is not allowed, or has a hook which was not granted. Skipping the hook
   * could turn off a check unnoticed.
   */
  require_to_load(plugin: string, declared: readonly string[], hooks: readonly HookName[], has_actions: boolean): void {
    const refuse = (fault: string) => new DowncityError("NOT_GRANTED", `Isolated plugin "${plugin}" ${fault}`);
    const no_grant = hooks.find((hook) => !grant_of(hook));
    if (no_grant)
      throw refuse(`has the hook ${no_grant}, which no grant allows. Remove the hook, or run it without isolate.`);
    const unknown = declared.find((grant) => !is_grant(grant));
    if (unknown !== undefined)
      throw refuse(`declares "${unknown}", which is no grant. The grants are: ${GRANTS.join(", ")}, fetch:<host>.`);

    const own_will_do = (hook: HookName) => has_actions && grant_of(hook) === "tool_hooks";
    const refused = hooks.filter(
      (hook) => !this.has(grant_of(hook) as Grant) && !(own_will_do(hook) && this.has("tool_hooks:own")),
    );
    const lacking = (declared as Grant[]).filter((grant) => !this.has(grant));
    const missing = [...new Set([...lacking, ...refused.map((hook) => grant_of(hook) as Grant)])];
    if (missing.length === 0) return;
    if (lacking.length > 0) throw not_granted(plugin, "run without the grants that it needs", missing);
    const error = not_granted(plugin, `use the hook${refused.length > 1 ? "s" : ""} ${refused.join(", ")}`, missing);
    if (refused.some(own_will_do))
      error.message += ' If its tool hooks are only for its own actions, "tool_hooks:own" is enough for them.';
    throw error;
  }
}

export function not_granted(plugin: string, what: string, missing: readonly Grant[]): DowncityError {
  return new DowncityError("NOT_GRANTED", not_granted_message(plugin, what, missing.join('", "')));
}

/** The grants that a call of a tool needs. A Workspace tool that is not listed above needs `shell`. */
export function grants_for({ name, source }: ToolCall): Grant[] {
  return source === "workspace" ? (FILE_TOOLS.get(name) ?? ["shell"]) : [];
}

/** The grants for all that a tool of this name could do with a context that nothing has cut down. */
export function grants_for_unlimited(name: string): readonly Grant[] {
  return FILE_TOOLS.get(name) ?? (name === "shell_exec" ? ["shell", "env"] : CONTEXT_GRANTS);
}

import { type HOOKS, type HookName, rule_of, type ToolCall } from "@downcity/plugin-api";
import { DowncityError } from "@downcity/workspace";
import { GUARDED_HOOKS, not_granted_message } from "../wire/plugin.ts";

const CONTEXT_GRANTS = ["files:read", "files:write", "shell", "env", "call_tool", "sessions", "schedule"] as const;

type HookGrant = Extract<(typeof HOOKS)[HookName], { grant: string }>["grant"];
export type Grant = (typeof CONTEXT_GRANTS)[number] | HookGrant | "tool_hooks:own";

export const grant_of = (hook: HookName) => rule_of(hook).grant as HookGrant | undefined;

export const GRANTS: readonly Grant[] = [
  ...CONTEXT_GRANTS,
  ...new Set(GUARDED_HOOKS.flatMap((hook) => grant_of(hook) ?? [])),
  "tool_hooks:own",
];

const WORKSPACE_TOOLS = new Map<string, Grant[]>([
  ["read", ["files:read"]],
  ["grep", ["files:read"]],
  ["find", ["files:read"]],
  // The diff that these return shows what the file held.
  ["write", ["files:write", "files:read"]],
  ["edit", ["files:read", "files:write"]],
]);

export class Grants {
  readonly #allowed: ReadonlySet<Grant>;

  constructor(allow: readonly Grant[]) {
    this.#allowed = new Set(allow);
  }

  has(...grants: Grant[]): boolean {
    return grants.every((grant) => this.#allowed.has(grant));
  }

  /** `what` completes "may not …". */
  require(plugin: string, what: string, ...grants: Grant[]): void {
    const missing = grants.find((grant) => !this.#allowed.has(grant));
    if (missing) throw new DowncityError("NOT_GRANTED", not_granted_message(plugin, what, missing));
  }

  /** Refuses a plugin that has a hook which was not granted. Skipping the hook could turn off a check unnoticed. */
  require_hooks(plugin: string, hooks: readonly HookName[], has_actions: boolean): void {
    const no_grant = hooks.find((hook) => !grant_of(hook));
    if (no_grant) {
      const fault = `Isolated plugin "${plugin}" has the hook ${no_grant}, which no grant allows`;
      throw new DowncityError("NOT_GRANTED", `${fault}. Remove the hook, or run the plugin without isolate.`);
    }
    const own_will_do = (hook: HookName) => has_actions && grant_of(hook) === "tool_hooks";
    const refused = hooks.filter(
      (hook) => !this.has(grant_of(hook) as Grant) && !(own_will_do(hook) && this.has("tool_hooks:own")),
    );
    if (refused.length === 0) return;
    const missing = [...new Set(refused.map(grant_of))].join('", "');
    const message = not_granted_message(
      plugin,
      `use the hook${refused.length > 1 ? "s" : ""} ${refused.join(", ")}`,
      missing,
    );
    const own = ' If its tool hooks are only for its own actions, "tool_hooks:own" is enough for them.';
    throw new DowncityError("NOT_GRANTED", refused.some(own_will_do) ? message + own : message);
  }
}

/** The grants that a call of a tool needs. A Workspace tool that is not listed above needs `shell`. */
export function grants_for({ name, source }: ToolCall): Grant[] {
  return source === "workspace" ? (WORKSPACE_TOOLS.get(name) ?? ["shell"]) : [];
}

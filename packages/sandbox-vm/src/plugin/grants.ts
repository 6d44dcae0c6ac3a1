import type { Hooks, ToolCall } from "@downcity/plugin-api";
import { DowncityError } from "@downcity/workspace";
import { type HookName, not_granted_message } from "../wire/plugin.ts";

export const GRANTS = [
  "files:read",
  "files:write",
  "shell",
  "env",
  "call_tool",
  "sessions",
  "schedule",
  "tool_hooks",
  "tool_hooks:own",
  "instruction",
  "before_step",
  "on_event",
] as const;

export type Grant = (typeof GRANTS)[number];

/** A hook that the plugin API gains has to be listed here, and so cannot be left out unnoticed. */
const HOOK_GRANTS: Record<HookName, Grant> = {
  tool_input: "tool_hooks",
  before_tool: "tool_hooks",
  after_tool: "tool_hooks",
  instruction: "instruction",
  before_step: "before_step",
  on_event: "on_event",
} satisfies Record<keyof Hooks, Grant>;

const WORKSPACE_TOOLS = new Map<string, Grant[]>([
  ["read", ["files:read"]],
  ["grep", ["files:read"]],
  ["find", ["files:read"]],
  ["write", ["files:write"]],
  // Its errors and its diff show the file.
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

  /** Refuses a plugin that has a hook which would not run: its user would count on a gate that guards nothing. */
  require_hooks(plugin: string, hooks: readonly HookName[], has_actions: boolean): void {
    const own_will_do = (hook: HookName) => has_actions && HOOK_GRANTS[hook] === "tool_hooks";
    const refused = hooks.filter(
      (hook) => !this.has(HOOK_GRANTS[hook]) && !(own_will_do(hook) && this.has("tool_hooks:own")),
    );
    if (refused.length === 0) return;
    const missing = [...new Set(refused.map((hook) => HOOK_GRANTS[hook]))].join('", "');
    const message = not_granted_message(
      plugin,
      `use the hook${refused.length > 1 ? "s" : ""} ${refused.join(", ")}`,
      missing,
    );
    const own = ' If its tool hooks are only for its own actions, "tool_hooks:own" is enough for them.';
    throw new DowncityError("NOT_GRANTED", refused.some(own_will_do) ? message + own : message);
  }
}

/** The grants that a tool stands for. A Workspace tool that is not known here is taken to be as strong as the Shell. */
export function grants_for({ name, source }: ToolCall): Grant[] {
  return source === "workspace" ? (WORKSPACE_TOOLS.get(name) ?? ["shell"]) : [];
}

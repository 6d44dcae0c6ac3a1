import type { ToolCall } from "@downcity/plugin-api";
import { DowncityError } from "@downcity/workspace";
import { not_granted_message } from "../wire/plugin.ts";

export const GRANTS = [
  "files:read",
  "files:write",
  "shell",
  "env",
  "call_tool",
  "sessions",
  "schedule",
  "tool_hooks",
  "instruction",
  "before_step",
  "on_event",
] as const;

export type Grant = (typeof GRANTS)[number];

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
}

/** The grants that a tool stands for. A Workspace tool that is not known here is taken to be as strong as the Shell. */
export function grants_for({ name, source }: ToolCall): Grant[] {
  return source === "workspace" ? (WORKSPACE_TOOLS.get(name) ?? ["shell"]) : [];
}

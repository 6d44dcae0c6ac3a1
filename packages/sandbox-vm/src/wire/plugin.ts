import type { Caller, Env } from "@downcity/plugin-api";

export const HOOKS = ["tool_input", "before_tool", "after_tool", "instruction", "before_step", "on_event"] as const;
export type HookName = (typeof HOOKS)[number];

/** An Agent that the plugin has started on, or a Workspace that it has entered. */
export interface ScopeInfo {
  scope: number;
  agent_id: string;
  plugin_name: string;
  workspace?: { workspace_id: string; workspace_path: string; has_shell: boolean };
}

/** Goes with every request that runs the plugin's code. */
export interface Invocation {
  /** Names this request when the plugin uses its context. */
  call: number;
  scope?: number | undefined;
  /** Absent without the grant. */
  env?: Env | undefined;
  caller?: Caller | undefined;
  session_id?: string | undefined;
}

export function not_granted_message(plugin: string, what: string, grant: string): string {
  return `Isolated plugin "${plugin}" may not ${what}. If you trust it to, add "${grant}" to its isolate.allow.`;
}

export function needs_node_message(module: string): string {
  return `It needs Node's module "${module}", and an isolate has none. Use the plugin's context, or run it without isolate.`;
}

import { type Caller, type Env, HOOK_NAMES, type HookName } from "@downcity/plugin-api";

/** These need no grant, and have requests of their own, since they run again in an isolate that replaces a failed one. */
const LIFECYCLE: HookName[] = ["start", "stop", "enter_workspace", "leave_workspace", "actions"];
/** The hooks that the host runs with the `hook` request. Each needs a grant. */
export const GUARDED_HOOKS = HOOK_NAMES.filter((hook) => !LIFECYCLE.includes(hook));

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

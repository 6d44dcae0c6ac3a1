import { type Caller, type Env, HOOK_NAMES, type HookName, type Metadata, to_base64 } from "@downcity/plugin-api";

/** These need no grant, and have requests of their own, since they run again in an isolate that replaces a failed one. */
const LIFECYCLE: HookName[] = ["start", "stop", "enter_workspace", "leave_workspace", "actions"];
/** The hooks that each need a grant. */
export const GUARDED_HOOKS = HOOK_NAMES.filter((hook) => !LIFECYCLE.includes(hook));

/** An Agent that the plugin has started on, or a Workspace that it has entered. */
export interface ScopeInfo {
  scope: number;
  agent_id: string;
  plugin_name: string;
  workspace?: { workspace_id: string; workspace_path: string; has_shell: boolean };
}

/** The members that some contexts have, which are plain data and need no grant. */
export const PLAIN_MEMBERS = [
  "caller",
  "call_id",
  "parent_call_id",
  "session_id",
  "parent_session_id",
  "turn_id",
  "purpose",
] as const;

/** Goes with every request that runs the plugin's code. */
export interface Invocation {
  /** Names this request when the plugin uses its context. */
  call: number;
  scope?: number | undefined;
  /** Names the context of an action, a command or a hook. Absent where that is the scope's own. */
  context?: number | undefined;
  /** These two are absent without their grants. */
  env?: Env | undefined;
  metadata?: Metadata | undefined;
  /** Absent where the context's signal is that of its scope. */
  signal?: "live" | "aborted" | undefined;
  members: { caller?: Caller; session_id?: string };
}

/** A response to the plugin's `fetch`, without its body. */
export interface FetchHead {
  status: number;
  statusText: string;
  headers: [string, string][];
  url: string;
  redirected: boolean;
}

/** A value as JSON carries it, with bytes as base64, which prompts and models take too. */
export function with_base64(value: unknown, change = (item: unknown) => item): unknown {
  if (Object(value) !== value) return value;
  const json = JSON.stringify(value, function (key, item) {
    return this[key] instanceof Uint8Array ? to_base64(this[key]) : change(item);
  });
  return json && JSON.parse(json);
}

export function not_granted_message(plugin: string, what: string, grant: string): string {
  return `Isolated plugin "${plugin}" may not ${what}. If you trust it to, add "${grant}" to its isolate.allow.`;
}

export function needs_node_message(module: string): string {
  return `It needs Node's module "${module}", and an isolate has none. Use the plugin's context, or run it without isolate.`;
}

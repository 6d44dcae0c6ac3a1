import type { EnterContext, PluginSessions } from "@downcity/plugin-api";
import type { Scheduler } from "@downcity/records";
import { type LogSink, logger_for, plugin_storage } from "@downcity/records";
import { refuse_unknown } from "@downcity/workspace/checks";
import { DowncityError, type OpenWorkspace, type StorageScope, type WorkspaceLike } from "@downcity/workspace/protocol";
import type { EnteredPlugin } from "../plugins/lifecycle.ts";

export interface ContextParts {
  readonly agent_id: string;
  readonly workspace: WorkspaceLike;
  readonly opened: OpenWorkspace;
  readonly scope: StorageScope;
  readonly scheduler: Scheduler;
  readonly log: LogSink;
  readonly sessions: PluginSessions;
  refresh_actions(plugin: EnteredPlugin): Promise<void>;
  call_tool(plugin: EnteredPlugin, call: { name: string; input?: unknown }): Promise<unknown>;
}

/** What the Agent's own tools get too, though they belong to no plugin. */
export function common_context({ agent_id, workspace, opened, sessions, log }: ContextParts, plugin?: string) {
  const { id: workspace_id, path: workspace_path, files } = workspace;
  return {
    agent_id,
    workspace_id,
    workspace_path,
    files,
    shell: opened.shell,
    sessions,
    logger: logger_for(log, plugin),
  };
}

export async function plugin_context(parts: ContextParts, plugin: EnteredPlugin): Promise<EnterContext> {
  const { workspace, opened, scope, scheduler } = parts;
  const { name, definition } = plugin;
  const { actions = {} } = definition;
  const context = {
    ...common_context(parts, name),
    plugin_name: name,
    options: await plugin.registered.options(),
    signal: plugin.life.signal,
    get env() {
      return workspace.get_env();
    },
    schedule: scheduler.for_plugin(name, (action) => typeof actions === "function" || Object.hasOwn(actions, action)),
    storage: plugin_storage(scope, name),
    protect: (path: string) => workspace.protect?.(path),
    policy: workspace.policy?.bind(workspace),
    refresh_actions: () => parts.refresh_actions(plugin),
    async call_tool(call: { name: string; input?: unknown }) {
      refuse_unknown("call_tool()", call, ["name", "input"]);
      return parts.call_tool(plugin, call);
    },
  };
  const data_path = await (opened.local_folder ? opened : scope).local_folder?.(["plugins", name]);
  const refuse = () => {
    const message = `Workspace "${workspace.id}" has no file system, so plugin "${name}" has no data_path. Use its storage.`;
    throw new DowncityError("DATA_PATH_UNAVAILABLE", message);
  };
  const property = data_path === undefined ? { get: refuse } : { value: data_path, enumerable: true };
  return Object.defineProperty(context, "data_path", property) as EnterContext;
}

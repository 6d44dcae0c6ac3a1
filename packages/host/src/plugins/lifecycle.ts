// A plugin's life: started once on an Agent, and entered in each of its Workspaces.
import type { AgentContext, Commands, EnterContext, Logger, Plugin, WorkspaceContext } from "@downcity/plugin-api";
import { Activity, ignore, within } from "@downcity/support";
import type { Redactor } from "@downcity/support/secrets";
import { Hooks, logged, type TimeLimit } from "../hooks/hooks.ts";
import { compile_tools, type OfferedTool } from "../tools/compose.ts";
import type { ActionSet, ToolsetPlugin } from "../tools/toolset.ts";
import { traced } from "./acting.ts";
import { checked_actions, checked_commands, read_plugin_options } from "./check.ts";

/** What plugins need of their Agent. The signal aborts when it is disposed. */
export interface AgentServices extends TimeLimit {
  readonly agent_id: string;
  logger_for(plugin: string): Logger;
}

/** What plugins need of a Workspace. The signal aborts when the Agent leaves it. */
export interface WorkspaceServices extends TimeLimit {
  readonly redactor: Redactor;
  context_for(plugin: EnteredPlugin): Promise<EnterContext>;
  /** The set of tools has changed. */
  on_change(): void;
}

export class RegisteredPlugin {
  readonly definition: Plugin;
  readonly name: string;
  readonly agent: AgentServices;
  /** Set from `start` until `stop`. */
  running: { context: AgentContext; life: AbortController } | undefined;
  #options: Promise<unknown> | undefined;

  constructor(definition: Plugin, agent: AgentServices) {
    this.definition = definition;
    this.name = definition?.name;
    this.agent = agent;
  }

  options(): Promise<unknown> {
    this.#options ??= read_plugin_options(this.definition);
    return this.#options;
  }
}

export class EnteredPlugin implements ToolsetPlugin {
  readonly registered: RegisteredPlugin;
  readonly definition: Plugin;
  readonly name: string;
  readonly life = new AbortController();
  readonly activity = new Activity();
  /** Set once `enter_workspace` has succeeded. */
  context!: WorkspaceContext;
  actions: ActionSet = { offered: [], tools: [], commands: {} };
  /** Its `background` hook, once that has been started. */
  background: Promise<unknown> | undefined;

  constructor(registered: RegisteredPlugin) {
    this.registered = registered;
    this.definition = registered.definition;
    this.name = registered.name;
  }
}

/** Starts all the plugins, or none. */
export async function start_plugins(plugins: readonly RegisteredPlugin[], agent: AgentServices): Promise<void> {
  try {
    await new Hooks(plugins, agent).call("start", async (start, plugin) => {
      const life = new AbortController();
      const about = { agent_id: agent.agent_id, plugin_name: plugin.name, options: await plugin.options() };
      const context = { ...about, logger: agent.logger_for(plugin.name), signal: life.signal };
      await Promise.try(start, context).catch((error) => {
        life.abort(error);
        throw error;
      });
      plugin.running = { context, life };
    });
  } catch (error) {
    await stop_plugins(plugins, agent).catch(ignore);
    throw error;
  }
}

export function stop_plugins(plugins: readonly RegisteredPlugin[], agent: AgentServices): Promise<void> {
  return new Hooks(plugins, agent).call("stop", async (stop, plugin) => {
    const { running } = plugin;
    plugin.running = undefined;
    running?.life.abort();
    return running && stop(running.context);
  });
}

/** On a failure, `leave_plugins` undoes what was set up. */
export function enter_plugins(plugins: readonly EnteredPlugin[], workspace: WorkspaceServices): Promise<void> {
  return new Hooks(plugins, workspace).call("enter_workspace", async (enter, plugin) => {
    const context = await workspace.context_for(plugin);
    plugin.context = Object.assign(context, { state: await enter(context) });
    plugin.actions = await find_actions(plugin, workspace);
  });
}

export async function find_actions(plugin: EnteredPlugin, workspace: WorkspaceServices): Promise<ActionSet> {
  let offered: OfferedTool[] = [];
  let commands: Commands = {};
  const hooks = new Hooks([plugin], workspace);
  await hooks.call(
    "actions",
    async (find) => (offered = checked_actions(plugin.definition, await find(plugin.context))),
  );
  await hooks.call(
    "commands",
    async (find) => (commands = checked_commands(plugin.definition, await find(plugin.context))),
  );
  const tools = await compile_tools(offered, workspace.redactor);
  return { offered, commands, tools: tools.map((tool) => traced(tool, plugin.registered.agent)) };
}

/** Starts the `background` hooks that have yet to start. */
export function start_backgrounds(plugins: readonly EnteredPlugin[], limit: TimeLimit): void {
  const waiting = plugins.filter((plugin) => !plugin.background);
  for (const plugin of waiting) plugin.background = Promise.resolve();
  new Hooks(waiting, limit).notify(
    "background",
    (background, { context }) => background(context),
    (plugin, running) => {
      const failing = running.catch((error) => plugin.life.signal.aborted || Promise.reject(error));
      plugin.background = logged(plugin, "background", failing);
    },
  );
}

export function leave_plugins(plugins: readonly EnteredPlugin[], limit: TimeLimit): Promise<void> {
  return new Hooks(plugins, limit).call("leave_workspace", async (leave, { life, activity, background, context }) => {
    if (life.signal.aborted) return;
    life.abort();
    if (activity.busy || background) await within(limit.timeout_ms, Promise.all([activity.idle(), background]));
    if (context) await leave(context);
  });
}

import type { HookName, Plugin } from "@downcity/plugin-api";
import { ignore, Queue, run_all, within } from "@downcity/support";
import { DowncityError, message_of } from "@downcity/workspace/protocol";
import { check_command_names, check_names, type OfferedTool } from "../tools/compose.ts";
import { running_action } from "./acting.ts";
import { check_plugins, check_requires, static_actions, static_commands } from "./check.ts";
import { type AgentServices, type EnteredPlugin, RegisteredPlugin, start_plugins, stop_plugins } from "./lifecycle.ts";
import type { WorkspacePlugins } from "./workspace-plugins.ts";

export interface PluginInfo {
  name: string;
  description?: string | undefined;
}

/** A change takes effect at each session's next checkpoint, in the order made. */
export interface AgentPlugins {
  /** Refused whole if the plugin fails, or its tools collide, in any entered Workspace. It goes last, or `before` that one. */
  register(plugin: Plugin, options?: { before?: string }): Promise<void>;
  /**
   * Refused if another plugin `requires` it. Waits for the plugin's calls under way. If only a model call still has its
   * tools, it leaves after that step. Called from an action, it resolves at once, and the plugin leaves after that action
   * and its step. In a runtime with no `node:async_hooks`, that call resolves only after `plugin_timeout_ms`.
   */
  unregister(name: string): Promise<void>;
  /**
   * Swaps the plugin of the same name, in its place. The old one leaves first, and comes back if the new one fails. It waits
   * for the steps under way, and fails with `PLUGIN_BUSY` after `plugin_timeout_ms`. An action must not await it.
   */
  replace(plugin: Plugin): Promise<void>;
  list(): PluginInfo[];
}

const HOLD_STEPS_MS = 250;

/** An Agent's plugins. It starts and stops them, and has them enter and leave each of its Workspaces. */
export class PluginRegistry implements AgentPlugins {
  /** Changes to the registry. Every checkpoint waits for those made before it. */
  readonly changes = new Queue();
  readonly #agent: AgentServices;
  readonly #agent_tools: readonly OfferedTool[];
  readonly #plugins: RegisteredPlugin[];
  readonly #workspaces = new Set<WorkspacePlugins>();
  /** Workspaces that are being entered or left. Several may be at once, but never during a change to the plugins. */
  readonly #moving = new Set<Promise<unknown>>();
  /** Unregistered plugins that have yet to leave, by name. */
  readonly #leaving = new Map<string, Promise<void>>();
  /** Plugins that are being registered. */
  readonly #incoming = new Set<Plugin>();
  #started: Promise<void> | undefined;

  constructor(plugins: readonly Plugin[], agent_tools: readonly OfferedTool[], agent: AgentServices) {
    this.#agent = agent;
    this.#agent_tools = agent_tools;
    this.#plugins = plugins.map((plugin) => new RegisteredPlugin(plugin, agent));
  }

  list(): PluginInfo[] {
    return this.#plugins.map(({ definition: { name, description } }) => ({ name, description }));
  }

  has_hook(name: HookName): boolean {
    return (
      this.#plugins.some(({ definition }) => definition[name]) ||
      this.#incoming.values().some((plugin) => plugin?.[name])
    );
  }

  register(plugin: Plugin, { before }: { before?: string } = {}): Promise<void> {
    const index = () => (before === undefined ? this.#plugins.length : this.#plugins.indexOf(this.#find(before)));
    const add = () => this.#add(new RegisteredPlugin(plugin, this.#agent), index());
    return this.#change_after(plugin, () => this.#leaving.get(plugin?.name), add);
  }

  async unregister(name: string): Promise<void> {
    const { left, in_step_only } = await this.change(() => {
      const plugin = this.#find(name);
      check_requires(this.#plugins.filter((other) => other !== plugin).map(({ definition }) => definition));
      return this.#remove(plugin);
    });
    // No plugin leaves while an action runs beside it, so an action that waited here would wait for itself.
    if (!in_step_only && !running_action(this.#agent)) await within(this.#agent.timeout_ms, left, ignore);
  }

  async replace(plugin: Plugin): Promise<void> {
    const next = new RegisteredPlugin(plugin, this.#agent);
    const steps = () => Promise.all([...this.#workspaces].map((workspace) => workspace.idle()));
    return this.#change_after(plugin, steps, async () => {
      check_plugins([plugin]);
      await next.options();
      const old = this.#find(plugin.name);
      const index = this.#plugins.indexOf(old);
      await this.#remove(old).left.catch(ignore);
      try {
        await this.#add(next, index);
      } catch (error) {
        await this.#add(old, index);
        throw error;
      }
    });
  }

  change<T>(task: () => T | Promise<T>): Promise<T> {
    const moving = Promise.allSettled(this.#moving);
    return this.changes.run(async () => {
      await moving;
      this.#agent.signal.throwIfAborted();
      return task();
    });
  }

  /** Checks all that can be checked, starts the plugins if this is the first Workspace, and enters them. */
  enter(workspace: WorkspacePlugins): Promise<void> {
    return this.#move(async () => {
      const all = this.#plugins.map(({ definition }) => definition);
      check_plugins(all);
      check_requires(all);
      workspace.check(this.#plugins);
      for (const plugin of this.#plugins) await plugin.options();
      this.#started ??= start_plugins(this.#plugins, this.#agent).catch((error) => {
        this.#started = undefined;
        throw error;
      });
      await this.#started;
      workspace.add(await workspace.enter(this.#plugins));
      this.#workspaces.add(workspace);
    });
  }

  leave(workspace: WorkspacePlugins): Promise<void> {
    return this.#move(() => {
      this.#workspaces.delete(workspace);
      return workspace.leave_all();
    });
  }

  async stop(): Promise<void> {
    await this.changes.pending;
    await Promise.allSettled(this.#leaving.values());
    // Plugins that never started were never checked, so they may be malformed.
    if (this.#started) await stop_plugins(this.#plugins, this.#agent);
  }

  #move(task: () => Promise<void>): Promise<void> {
    const moving = Promise.resolve(this.changes.pending).then(task);
    this.#moving.add(moving);
    return moving.finally(() => this.#moving.delete(moving));
  }

  #find(name: string): RegisteredPlugin {
    const plugin = this.#plugins.find((candidate) => candidate.name === name);
    if (plugin) return plugin;
    const names = this.#plugins.map((other) => other.name).join(", ") || "none";
    throw new DowncityError("PLUGIN_NOT_FOUND", `No plugin is named "${name}". The plugins are: ${names}.`);
  }

  async #add(plugin: RegisteredPlugin, index: number): Promise<void> {
    const all = [...this.#plugins, plugin].map(({ definition }) => definition);
    check_plugins(all);
    check_requires(all);
    check_command_names(all.map(static_commands));
    for (const workspace of this.#workspaces) workspace.check([plugin]);
    if (this.#workspaces.size === 0) check_names([...this.#agent_tools, ...all.flatMap(static_actions)]);
    await plugin.options();

    const entered = new Map<WorkspacePlugins, EnteredPlugin[]>();
    if (this.#started) await start_plugins([plugin], this.#agent);
    try {
      for (const workspace of this.#workspaces) entered.set(workspace, await workspace.enter([plugin]));
    } catch (error) {
      for (const [workspace, plugins] of [...entered].reverse()) await workspace.leave(plugins).catch(ignore);
      await stop_plugins([plugin], this.#agent).catch(ignore);
      throw error;
    }
    this.#plugins.splice(index, 0, plugin);
    for (const [workspace, plugins] of entered) workspace.add(plugins, index);
  }

  #remove(plugin: RegisteredPlugin): { left: Promise<void>; in_step_only: boolean } {
    this.#plugins.splice(this.#plugins.indexOf(plugin), 1);
    const places = [...this.#workspaces].flatMap((workspace) => {
      const entered = workspace.find(plugin);
      if (!entered) return [];
      workspace.remove(entered);
      return [{ workspace, entered, unused: workspace.unused(entered) }];
    });
    const leave_each = places.map(({ workspace, entered, unused }) => async () => {
      await unused;
      await workspace.leave([entered]);
    });
    const left = run_all([...leave_each, () => stop_plugins([plugin], this.#agent)]);
    const logged = left.catch((error) => this.#agent.logger_for(plugin.name).error(message_of(error)));
    this.#leaving.set(plugin.name, logged);
    void logged.then(() => this.#leaving.get(plugin.name) === logged && this.#leaving.delete(plugin.name));
    return { left, in_step_only: places.some(({ entered, unused }) => unused && !entered.activity.busy) };
  }

  /**
   * Makes a change once the steps that use a plugin's earlier version have ended: the two share their storage, so they
   * never run at once. Later steps are held back for a moment to let that happen, but never for a step that goes on.
   */
  async #change_after(
    plugin: Plugin,
    steps: () => Promise<unknown> | undefined,
    task: () => Promise<void>,
  ): Promise<void> {
    const deadline = Date.now() + this.#agent.timeout_ms;
    const ended = async (ms: number) => (await within(ms, steps(), () => false)) !== false;
    const attempt = async () => (await ended(HOLD_STEPS_MS)) && task().then(() => true);
    this.#incoming.add(plugin);
    try {
      while (!(await this.change(attempt))) {
        if (Date.now() < deadline && (await ended(deadline - Date.now()))) continue;
        throw new DowncityError(
          "PLUGIN_BUSY",
          `A step still uses plugin "${plugin.name}". Try again when that step has ended.`,
        );
      }
    } finally {
      this.#incoming.delete(plugin);
    }
  }
}

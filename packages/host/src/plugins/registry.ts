import type { Plugin } from "@downcity/plugin-api";
import { DowncityError, message_of } from "@downcity/workspace/protocol";
import { ignore, Queue, within } from "../support/async.ts";
import { run_all } from "../support/failure.ts";
import { check_names, type OfferedTool } from "../tools/compose.ts";
import { is_acting } from "./acting.ts";
import { check_plugins, static_actions } from "./check.ts";
import type { EnteredPlugin } from "./entered.ts";
import { set_up_all, tear_down_all } from "./lifecycle.ts";
import { type PluginHome, RegisteredPlugin } from "./registered.ts";
import type { Roster } from "./roster.ts";

export interface PluginInfo {
  name: string;
  description?: string | undefined;
}

/** A change takes effect at each session's next checkpoint, in the order made. */
export interface AgentPlugins {
  /** Refused whole if the plugin fails, or its tools collide, in any entered Workspace. */
  register(plugin: Plugin): Promise<void>;
  /**
   * Waits for the plugin's calls under way. If only a model call still has its tools, it leaves after that step.
   * Called from an action, it waits for nothing, and the plugin leaves after that action and its step.
   */
  unregister(name: string): Promise<void>;
  /** Swaps the plugin of the same name, in its place. The old one leaves first, and comes back if the new one fails. */
  replace(plugin: Plugin): Promise<void>;
  list(): PluginInfo[];
}

const HOLD_STEPS_MS = 250;

/** An Agent's plugins, and their passage through its Workspaces. */
export class PluginRegistry implements AgentPlugins {
  /** Changes to the registry. Every checkpoint waits for those made before it. */
  readonly changes = new Queue();
  readonly #home: PluginHome;
  readonly #agent_tools: readonly OfferedTool[];
  readonly #plugins: RegisteredPlugin[];
  readonly #rosters = new Set<Roster>();
  /** Workspaces that are being entered or left. They do so side by side, but never beside a change. */
  readonly #moving = new Set<Promise<unknown>>();
  /** Unregistered plugins that have yet to leave, by name. */
  readonly #retiring = new Map<string, Promise<void>>();
  #started: Promise<void> | undefined;

  constructor(plugins: readonly Plugin[], agent_tools: readonly OfferedTool[], home: PluginHome) {
    this.#home = home;
    this.#agent_tools = agent_tools;
    this.#plugins = plugins.map((plugin) => new RegisteredPlugin(plugin, home));
  }

  list(): PluginInfo[] {
    return this.#plugins.map(({ definition: { name, description } }) => ({ name, description }));
  }

  register(plugin: Plugin): Promise<void> {
    const add = () => this.#add(new RegisteredPlugin(plugin, this.#home), this.#plugins.length);
    return this.#change_after(plugin?.name, () => this.#retiring.get(plugin?.name), add);
  }

  async unregister(name: string): Promise<void> {
    const { left, in_step_only } = await this.change(() => this.#remove(this.#find(name)));
    // No plugin leaves while an action runs beside it, so an action that waited here would wait for itself.
    if (!in_step_only && !is_acting(this.#home)) await within(this.#home.timeout_ms, left, ignore);
  }

  async replace(plugin: Plugin): Promise<void> {
    const next = new RegisteredPlugin(plugin, this.#home);
    const steps = () => Promise.all([...this.#rosters].map((roster) => roster.idle()));
    return this.#change_after(plugin?.name, steps, async () => {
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
      this.#home.signal.throwIfAborted();
      return task();
    });
  }

  /** Checks all that can be checked, starts the plugins if this is the first Workspace, and enters them. */
  enter(roster: Roster): Promise<void> {
    return this.#move(async () => {
      check_plugins(this.#plugins.map((plugin) => plugin.definition));
      roster.check(this.#plugins);
      for (const plugin of this.#plugins) await plugin.options();
      this.#started ??= set_up_all(this.#plugins).catch((error) => {
        this.#started = undefined;
        throw error;
      });
      await this.#started;
      roster.add(await roster.enter(this.#plugins));
      this.#rosters.add(roster);
    });
  }

  leave(roster: Roster): Promise<void> {
    return this.#move(() => {
      this.#rosters.delete(roster);
      return roster.leave_all();
    });
  }

  async stop(): Promise<void> {
    await this.changes.pending;
    await Promise.allSettled(this.#retiring.values());
    // Until they have started, they may not even be plugins.
    if (this.#started) await tear_down_all(this.#plugins);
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
    for (const roster of this.#rosters) roster.check([plugin]);
    if (this.#rosters.size === 0) check_names([...this.#agent_tools, ...all.flatMap(static_actions)]);
    await plugin.options();

    const entered = new Map<Roster, EnteredPlugin[]>();
    if (this.#started) await set_up_all([plugin]);
    try {
      for (const roster of this.#rosters) entered.set(roster, await roster.enter([plugin]));
    } catch (error) {
      await tear_down_all([plugin, ...[...entered.values()].flat()]).catch(ignore);
      throw error;
    }
    this.#plugins.splice(index, 0, plugin);
    for (const [roster, plugins] of entered) roster.add(plugins, index);
  }

  #remove(plugin: RegisteredPlugin): { left: Promise<void>; in_step_only: boolean } {
    this.#plugins.splice(this.#plugins.indexOf(plugin), 1);
    const stays = [...this.#rosters].flatMap((roster) => {
      const entered = roster.find(plugin);
      if (!entered) return [];
      roster.remove(entered);
      return [{ entered, unused: roster.unused(entered) }];
    });
    const leave_each = stays.map(({ entered, unused }) => async () => {
      await unused;
      await entered.tear_down();
    });
    const left = run_all([...leave_each, () => plugin.tear_down()]);
    const logged = left.catch((error) => this.#home.log("error", message_of(error), undefined, plugin.name));
    this.#retiring.set(plugin.name, logged);
    void logged.then(() => this.#retiring.get(plugin.name) === logged && this.#retiring.delete(plugin.name));
    return { left, in_step_only: stays.some(({ entered, unused }) => unused && !entered.activity.busy) };
  }

  /**
   * Makes a change once the steps that use a plugin's earlier version have ended: the two share their storage, so they
   * never run at once. Later steps are held back for a moment to let that happen, but never for a step that goes on.
   */
  async #change_after(
    name: string,
    steps: () => Promise<unknown> | undefined,
    task: () => Promise<void>,
  ): Promise<void> {
    const deadline = Date.now() + this.#home.timeout_ms;
    const ended = async (ms: number) => (await within(ms, steps(), () => false)) !== false;
    const attempt = async () => (await ended(HOLD_STEPS_MS)) && task().then(() => true);
    while (!(await this.change(attempt))) {
      if (Date.now() < deadline && (await ended(deadline - Date.now()))) continue;
      throw new DowncityError("PLUGIN_BUSY", `A step still uses plugin "${name}". Try again when that step has ended.`);
    }
  }
}

import type { LanguageModel } from "@downcity/model";
import { type CommandInfo, plugins_of, type ToolInfo } from "@downcity/plugin-api";
import { AgentLog, logger_for } from "@downcity/records";
import { run_all } from "@downcity/support";
import { refuse_unknown } from "@downcity/workspace/checks";
import { DowncityError, type WorkspaceLike } from "@downcity/workspace/protocol";
import { ModelNames } from "../model/names.ts";
import { type AgentPlugins, PluginRegistry } from "../plugins/registry.ts";
import { offer, tool_info } from "../tools/compose.ts";
import type { DirectCall } from "../tools/direct.ts";
import { hosts } from "./host.ts";
import { type AgentOptions, read_options } from "./options.ts";
import { type AgentSessions, agent_sessions, type InWorkspace } from "./sessions.ts";
import { Workspaces } from "./workspaces.ts";

/** An identity, a model, tools and plugins. It works in any number of Workspaces, entering each on first use. */
export class Agent {
  readonly id: string;
  readonly name: string;
  readonly description: string | undefined;
  readonly instruction: string | undefined;
  readonly model: LanguageModel | undefined;
  readonly sessions: AgentSessions;
  readonly plugins: AgentPlugins;
  readonly #workspaces: Workspaces;
  readonly #registry: PluginRegistry;
  readonly #log: AgentLog;
  readonly #life = new AbortController();
  #disposed: Promise<void> | undefined;

  constructor(options: AgentOptions) {
    const settings = read_options(options);
    const { id, plugins = [] } = settings;
    const { signal } = this.#life;
    this.id = id;
    this.name = settings.name ?? id;
    this.description = settings.description;
    this.instruction = settings.instruction;
    this.model = settings.model;

    const log = new AgentLog(settings);
    const logger_of = (plugin: string) => logger_for(log.write, plugin);
    const services = { agent_id: id, timeout_ms: settings.plugin_timeout_ms, signal, logger_for: logger_of };
    const registry = new PluginRegistry(plugins_of(plugins), offer("agent", id, settings.tools), services);
    const models = new ModelNames();
    models.add(settings.models);
    this.#log = log;
    this.#registry = registry;
    this.plugins = registry;
    this.#workspaces = new Workspaces({ settings, registry, models, log }, signal);
    hosts.set(this, this.#workspaces);
    this.sessions = agent_sessions(this.#workspaces);
  }

  /**
   * Enters now rather than on first use, which starts the Workspace's scheduled jobs. An instance that another Agent has
   * entered is refused with `WORKSPACE_ALREADY_ENTERED`: use its `sibling()`.
   */
  async enter(workspace: WorkspaceLike): Promise<void> {
    await this.#workspaces.enter(workspace);
  }

  /** Stops the Workspace's turns, and frees its processes and plugin state. A new instance can then take its id. */
  leave(workspace: WorkspaceLike): Promise<void> {
    return this.#workspaces.leave(workspace);
  }

  /** The Workspace's, the Agent's and the plugins' tools. Each one's `source` says which. */
  async list_tools(options: InWorkspace): Promise<ToolInfo[]> {
    return [...(await this.#toolset("list_tools()", options)).tools.values()].map(tool_info);
  }

  /** The plugins' commands, which `session.command()` runs. */
  async list_commands(options: InWorkspace): Promise<CommandInfo[]> {
    const { plugins } = await this.#toolset("list_commands()", options);
    return plugins.flatMap(({ name: plugin, actions }) =>
      Object.entries(actions.commands).map(([name, { description, argument_hint, mode }]) => ({
        name,
        description,
        plugin,
        ...(argument_hint && { argument_hint }),
        ...(mode && { mode }),
      })),
    );
  }

  /** Runs a tool without a model. Returns its whole output as JSON, and throws on failure. */
  async call_tool<Output = unknown>(call: InWorkspace & DirectCall): Promise<Output> {
    const entered = await this.#workspaces.enter(call?.workspace);
    refuse_unknown("call_tool()", call, [
      "workspace",
      "name",
      "input",
      "caller",
      "user",
      "signal",
      "on_output",
      "stdio",
      "on_show",
      "on_approval",
      "on_question",
    ]);
    return entered.call_tool(call) as Promise<Output>;
  }

  /** Leaves every Workspace and then stops the plugins. A step that fails skips no other, and is thrown at the end. */
  dispose(): Promise<void> {
    if (this.#disposed) return this.#disposed.catch(() => undefined);
    const reason = new DowncityError("AGENT_DISPOSED", `Agent "${this.id}" was disposed. Make a new one.`);
    this.#life.abort(reason);
    this.#disposed = run_all([
      () => this.#workspaces.leave_all(reason),
      () => this.#registry.stop(),
      () => this.#log.flush(),
    ]);
    return this.#disposed;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.dispose();
  }

  async #toolset(method: string, options: InWorkspace) {
    const { plugins } = await this.#workspaces.enter(options?.workspace);
    refuse_unknown(method, options, ["workspace"]);
    await this.#registry.changes.pending;
    return plugins.toolset;
  }
}

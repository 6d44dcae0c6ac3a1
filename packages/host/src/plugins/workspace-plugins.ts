import { HOOK_NAMES, rule_of } from "@downcity/plugin-api";
import { ignore } from "@downcity/support";
import { DowncityError } from "@downcity/workspace/protocol";
import {
  type ComposedTool,
  check_command_names,
  check_names,
  compile_tools,
  type OfferedTool,
} from "../tools/compose.ts";
import { Toolset } from "../tools/toolset.ts";
import { static_actions, static_commands } from "./check.ts";
import {
  EnteredPlugin,
  enter_plugins,
  find_actions,
  leave_plugins,
  type RegisteredPlugin,
  type WorkspaceServices,
} from "./lifecycle.ts";

/** The plugins that are in one Workspace, and the toolset that they make with its other tools. */
export class WorkspacePlugins {
  toolset: Toolset<EnteredPlugin>;
  readonly #services: WorkspaceServices;
  readonly #offered: readonly OfferedTool[];
  #own_tools: ComposedTool[] | undefined;
  #entering: readonly EnteredPlugin[] = [];
  /** Earlier toolsets that steps still run on. */
  readonly #outgoing = new Set<Toolset<EnteredPlugin>>();

  /** `offered` are the Workspace's and the Agent's tools. */
  constructor(services: WorkspaceServices, offered: readonly OfferedTool[]) {
    this.#services = services;
    this.#offered = offered;
    this.toolset = new Toolset<EnteredPlugin>([], [], services);
  }

  /** Finds the clashes that these plugins would bring, as far as that takes no hook. */
  check(plugins: readonly RegisteredPlugin[]): void {
    check_names([...this.#names(), ...plugins.flatMap((plugin) => static_actions(plugin.definition))]);
    check_command_names([
      ...this.toolset.plugins.map(commands_of),
      ...plugins.map(({ definition }) => static_commands(definition)),
    ]);
  }

  /** Enters the plugins, or none of them. Their tools appear with `add`. */
  async enter(plugins: readonly RegisteredPlugin[]): Promise<EnteredPlugin[]> {
    this.#own_tools ??= await compile_tools(this.#offered, this.#services.redactor);
    const entered = plugins.map((plugin) => new EnteredPlugin(plugin));
    this.#entering = entered;
    try {
      await enter_plugins(entered, this.#services);
      check_names([...this.#names(), ...entered.flatMap((plugin) => plugin.actions.offered)]);
      check_command_names([...this.toolset.plugins, ...entered].map(commands_of));
    } catch (error) {
      await this.leave(entered).catch(ignore);
      throw error;
    }
    return entered;
  }

  /** What a plugin's `call_tool` reaches. While it enters, that is the plugins before it, if no later one could object. */
  toolset_for(plugin: EnteredPlugin): Toolset<EnteredPlugin> {
    const index = this.#entering.indexOf(plugin);
    if (this.toolset.plugins.includes(plugin)) return this.toolset;
    // A plugin that is being removed still has its own hooks see its calls, which keeps an isolated one within its grants.
    if (index === -1) return new Toolset(this.#own_tools ?? [], [...this.toolset.plugins, plugin], this.#services);
    const has_tool_hooks = ({ definition }: EnteredPlugin) =>
      HOOK_NAMES.some((name) => rule_of(name).context === "call" && definition[name]);
    const guard = this.#entering.slice(index + 1).find(has_tool_hooks);
    if (!guard)
      return new Toolset(
        this.#own_tools ?? [],
        [...this.toolset.plugins, ...this.#entering.slice(0, index)],
        this.#services,
      );
    const fault = `Plugin "${plugin.name}" called a tool before plugin "${guard.name}", which has tool hooks, had entered`;
    throw new DowncityError("TOOL_DENIED", `${fault}. List it after that one, or make the call later.`);
  }

  add(entered: readonly EnteredPlugin[], index = this.toolset.plugins.length): void {
    this.#entering = [];
    this.#swap(this.toolset.plugins.toSpliced(index, 0, ...entered));
  }

  find(plugin: RegisteredPlugin): EnteredPlugin | undefined {
    return this.toolset.plugins.find((entered) => entered.registered === plugin);
  }

  /** Later steps run without the plugin. It has yet to leave: call `leave` once `unused` resolves. */
  remove(plugin: EnteredPlugin): void {
    this.#swap(this.toolset.plugins.filter((other) => other !== plugin));
  }

  /** Undefined if no step or call can reach the removed plugin any more. */
  unused(plugin: EnteredPlugin): Promise<unknown> | undefined {
    const holders = [...this.#outgoing].filter((toolset) => toolset.plugins.includes(plugin));
    return holders.length > 0 ? Promise.all(holders.map((toolset) => toolset.users.idle())) : undefined;
  }

  async refresh(plugin: EnteredPlugin): Promise<void> {
    if (!this.toolset.plugins.includes(plugin)) return;
    const actions = await find_actions(plugin, this.#services);
    check_names([...this.#names(plugin), ...actions.offered]);
    check_command_names(
      this.toolset.plugins.map((each) => commands_of(each === plugin ? { name: each.name, actions } : each)),
    );
    plugin.actions = actions;
    this.#swap(this.toolset.plugins);
  }

  /** Resolves when no step or call runs here. */
  async idle(): Promise<void> {
    await Promise.all([this.toolset, ...this.#outgoing].map((toolset) => toolset.users.idle()));
  }

  leave(plugins: readonly EnteredPlugin[]): Promise<void> {
    return leave_plugins(plugins, this.#services);
  }

  async leave_all(): Promise<void> {
    const { plugins } = this.toolset;
    this.#swap([]);
    await this.leave(plugins);
  }

  #names(except?: EnteredPlugin): OfferedTool[] {
    return [
      ...this.#offered,
      ...this.toolset.plugins.flatMap((plugin) => (plugin === except ? [] : plugin.actions.offered)),
    ];
  }

  #swap(plugins: readonly EnteredPlugin[]): void {
    const old = this.toolset;
    this.toolset = new Toolset(this.#own_tools ?? [], plugins, this.#services);
    this.#services.on_change();
    if (!old.users.busy) return;
    this.#outgoing.add(old);
    void old.users.idle().then(() => this.#outgoing.delete(old));
  }
}

const commands_of = ({ name, actions }: Pick<EnteredPlugin, "name" | "actions">) => ({
  name,
  commands: actions.commands,
});

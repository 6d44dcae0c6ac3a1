import type { Awaitable, InputOf, OutputOf, Schema, StandardSchema } from "@downcity/workspace/protocol";
import type { Action, Actions, ActionsOf } from "./action.ts";
import type { Commands, CommandsOf } from "./command.ts";
import type { AgentContext, EnterContext, WorkspaceContext } from "./context.ts";
import type { Hooks } from "./hooks.ts";

/** The major version of this contract. A host refuses a plugin built for another. */
export const PLUGIN_API_VERSION = 1;

interface Lifecycle<Options, State> {
  /** Letters, digits, `_` and `-`. It prefixes the actions and names the plugin's storage. */
  name: string;
  /** For people. The model does not see it. */
  description?: string;
  /** The names of plugins that the Agent must have too, in any order. A missing one fails with `PLUGIN_MISSING`. */
  requires?: readonly string[];
  /** What it needs in an isolate, such as `files:read` or `fetch:example.com`. There it is refused unless all are allowed. */
  grants?: readonly string[];
  /** Once per Agent, before the first Workspace is entered. A throw undoes the set-up so far. */
  start?(context: AgentContext<Options>): unknown;
  /** Once per Agent, after every Workspace was left. Not called if `start` threw. */
  stop?(context: AgentContext<Options>): unknown;
  /** Once per entered Workspace. The result is that Workspace's `state`. A throw undoes the set-up so far. */
  enter_workspace?(context: EnterContext<Options>): Awaitable<State>;
  /** After the plugin's calls under way have finished. Not called if `enter_workspace` threw. */
  leave_workspace?(context: WorkspaceContext<Options, NoInfer<State>>): unknown;
  /**
   * For a bridge or a webhook. It starts once the Workspace is entered, and only in a host that runs jobs, such as
   * `downcity serve`. It must end when `signal` aborts. A throw is logged.
   */
  background?(context: WorkspaceContext<Options, NoInfer<State>>): unknown;
}

/**
 * What `define_plugin` takes. Set-up follows the order of the plugins, and tear-down the reverse. Each step has 30
 * seconds, or the Agent's `plugin_timeout_ms`. A set-up that fails names its plugin, tears down the plugins before it,
 * and can be tried again.
 */
export interface PluginDefinition<OptionsSchema, State, Inputs, Options = NoInfer<OutputOf<OptionsSchema>>>
  extends Lifecycle<Options, State>,
    Hooks<Options, NoInfer<State>> {
  /** A zod or other Standard Schema. The user's options are checked against it before the plugin starts. */
  options?: OptionsSchema;
  /** By name, or a function that finds them. Two tools with one final name fail with `TOOL_NAME_COLLISION`. */
  actions?:
    | Actions<Inputs, Options, NoInfer<State>>
    | ActionsOf<WorkspaceContext<Options, NoInfer<State>>, Options, NoInfer<State>>;
  /** By the name that the user types after a slash. Two of one name fail with `COMMAND_NAME_COLLISION`. */
  commands?:
    | Commands<Options, NoInfer<State>>
    | CommandsOf<WorkspaceContext<Options, NoInfer<State>>, Options, NoInfer<State>>;
}

/** A plugin as the host sees it: plain data and functions, so that one from any copy of this package works. */
export interface Plugin extends Lifecycle<unknown, unknown>, Hooks {
  api_version: number;
  options?: StandardSchema;
  /** What the user passed. The host validates it against `options`. */
  given_options?: unknown;
  actions?: Record<string, Action<Schema>> | ActionsOf<WorkspaceContext, unknown, unknown>;
  commands?: Commands | CommandsOf<WorkspaceContext, unknown, unknown>;
}

/** Plugins that go together. A list of plugins may hold one in a plugin's place, and a module may export one. */
export type Preset = readonly (Plugin | Preset)[];

/** Use it as it is, or call it with options. */
export type PluginFactory<Given> = Plugin &
  (object extends Given ? (options?: Given) => Plugin : (options: Given) => Plugin);

/**
 * The type of `state` in a member that is written above `enter_workspace`. TypeScript shows this name in its error.
 * @internal
 */
// biome-ignore lint/suspicious/noEmptyInterface: any state must fit it, and only an interface keeps its name in errors.
export interface NoState_WriteEnterWorkspaceAbove {}

/**
 * Makes a plugin, and infers the types of its options, state and inputs. Use the result as it is, or call it with
 * options.
 */
export function define_plugin<
  OptionsSchema extends StandardSchema = StandardSchema<Record<string, never>>,
  State = NoState_WriteEnterWorkspaceAbove | void,
  Inputs = Record<never, never>,
>(definition: PluginDefinition<OptionsSchema, State, Inputs>): PluginFactory<InputOf<OptionsSchema>> {
  const plugin = { ...definition, name: definition.name, api_version: PLUGIN_API_VERSION };
  const factory = (given_options?: unknown) => ({ ...plugin, given_options });
  // A function's own `name` cannot be assigned, only redefined. It must not stand in for a missing one either.
  return Object.defineProperties(factory, Object.getOwnPropertyDescriptors(plugin)) as never;
}

/**
 * The same plugin under another name, for when two collide. The new name prefixes its commands as well as its tools.
 */
export function rename_plugin(plugin: Plugin, name: string): Plugin {
  const { commands } = plugin;
  if (!commands) return { ...plugin, name };
  const prefixed = (all: Commands = {}) =>
    Object.fromEntries(Object.entries(all).map(([own, command]) => [`${name}_${own}`, command]));
  if (typeof commands !== "function") return { ...plugin, name, commands: prefixed(commands) };
  return { ...plugin, name, commands: async (context) => prefixed(await commands.call(plugin, context)) };
}

/** The plugins of a preset, in order. */
export function plugins_of(preset: Preset): Plugin[] {
  return preset.flatMap((each) => (Array.isArray(each) ? plugins_of(each) : [each as Plugin]));
}

import type { Awaitable, InputOf, OutputOf, Schema, StandardSchema } from "@downcity/workspace/protocol";
import type { Action, Actions, ActionsOf } from "./action.ts";
import type { AgentContext, EnterContext, WorkspaceContext } from "./context.ts";
import type { Hooks } from "./hooks.ts";

/** The major version of this contract. A host refuses a plugin built for another. */
export const PLUGIN_API_VERSION = 1;

/** Set-up follows the order of the plugins and tear-down the reverse. Each step has 30 seconds by default. */
interface Lifecycle<Options, State> {
  /** Letters, digits, `_` and `-`. It prefixes the actions and names the plugin's storage. */
  name: string;
  description?: string;
  /** Once per Agent, before the first Workspace is entered. A throw undoes the set-up so far. */
  start?(context: AgentContext<Options>): unknown;
  /** Once per Agent, after every Workspace was left. Not called if `start` threw. */
  stop?(context: AgentContext<Options>): unknown;
  /** Once per entered Workspace. The result is that Workspace's `state`. A throw undoes the set-up so far. */
  enter_workspace?(context: EnterContext<Options>): Awaitable<State>;
  /** After the plugin's calls under way have finished. Not called if `enter_workspace` threw. */
  leave_workspace?(context: WorkspaceContext<Options, NoInfer<State>>): unknown;
}

export interface PluginDefinition<OptionsSchema, State, Inputs, Options = NoInfer<OutputOf<OptionsSchema>>>
  extends Lifecycle<Options, State>,
    Hooks<Options, NoInfer<State>> {
  options?: OptionsSchema;
  actions?:
    | Actions<Inputs, Options, NoInfer<State>>
    | ActionsOf<WorkspaceContext<Options, NoInfer<State>>, Options, NoInfer<State>>;
}

/** A plugin as the host sees it: plain data and functions, so that one from any copy of this package works. */
export interface Plugin extends Lifecycle<unknown, unknown>, Hooks {
  api_version: number;
  options?: StandardSchema;
  /** What the user passed. The host validates it against `options`. */
  given_options?: unknown;
  actions?: Record<string, Action<Schema>> | ActionsOf<WorkspaceContext, unknown, unknown>;
}

/** Use it as it is, or call it with options. */
export type PluginFactory<Given> = Plugin &
  (object extends Given ? (options?: Given) => Plugin : (options: Given) => Plugin);

/** Its name is the remedy, which TypeScript shows: it infers a definition from the top down. */
// biome-ignore lint/suspicious/noEmptyInterface: any state must fit it, and only an interface keeps its name in errors.
export interface NoState_WriteEnterWorkspaceAbove {}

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

/** The same plugin under another name, which renames its tools: the remedy for a collision. */
export function rename_plugin(plugin: Plugin, name: string): Plugin {
  return { ...plugin, name };
}

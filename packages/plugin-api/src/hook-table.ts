// Every hook, for whatever runs one: the host, or an isolate. A hook's contract is written on its type.
import type { Plugin } from "./plugin.ts";

export type HookName = Exclude<keyof Plugin, "name" | "description" | "options" | "api_version" | "given_options">;

/** A hook as a function, also where a plugin may give its result in place of one. */
export type HookFunction<Name extends HookName> = Extract<Plugin[Name], (...args: never) => unknown>;

export interface HookRule {
  /**
   * - `set_up`: in the order of the plugins, each within the time limit. A failure ends it.
   * - `tear_down`: in reverse, each within the time limit. A failure skips no other plugin.
   * - `series`: in order, and awaited. A failure ends it.
   * - `observe`: in order, and not awaited. A failure is logged.
   */
  readonly flow: "set_up" | "tear_down" | "series" | "observe";
  /** Which context is its last argument. */
  readonly context: "agent" | "workspace" | "step" | "call";
  /** A plugin may give the result itself in place of a function. */
  readonly may_be_value?: true;
  /** The keys that its result may have, if that is an object. */
  readonly keys?: readonly string[];
  /** The hook that takes back a set-up which succeeded after it was given up. */
  readonly undo?: "stop" | "leave_workspace";
  /** What an isolated plugin needs in its `allow` to have the hook. Without one, a new hook is refused there. */
  readonly grant?: string;
}

export const HOOKS = {
  start: { flow: "set_up", context: "agent", undo: "stop" },
  stop: { flow: "tear_down", context: "agent" },
  enter_workspace: { flow: "set_up", context: "workspace", undo: "leave_workspace" },
  leave_workspace: { flow: "tear_down", context: "workspace" },
  actions: { flow: "set_up", context: "workspace", may_be_value: true },
  instruction: { flow: "series", context: "step", may_be_value: true, grant: "instruction" },
  tool_input: { flow: "series", context: "call", grant: "tool_hooks" },
  before_tool: { flow: "series", context: "call", keys: ["decision", "reason", "narrow"], grant: "tool_hooks" },
  after_tool: { flow: "series", context: "call", grant: "tool_hooks" },
  before_step: {
    flow: "series",
    context: "step",
    keys: ["instruction", "reminder", "tools", "model_settings"],
    grant: "before_step",
  },
  on_event: { flow: "observe", context: "step", grant: "on_event" },
} as const satisfies Record<HookName, HookRule>;

export const HOOK_NAMES = Object.keys(HOOKS) as HookName[];
export const rule_of = (name: HookName): HookRule => HOOKS[name];

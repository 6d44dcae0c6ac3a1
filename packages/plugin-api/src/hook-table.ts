// Every hook, for whatever runs one: the host, or an isolate. A hook's contract is written on its type.
import type { Plugin } from "./plugin.ts";

type Described = "name" | "description" | "options" | "requires" | "grants" | "api_version" | "given_options";
/** @internal */
export type HookName = Exclude<keyof Plugin, Described>;

/** A hook as a function, also where a plugin may give its result in place of one. @internal */
export type HookFunction<Name extends HookName> = Extract<Plugin[Name], (...args: never) => unknown>;

/** @internal */
export interface HookRule {
  /**
   * - `set_up`: in the order of the plugins, each within the time limit. A failure ends it.
   * - `tear_down`: in reverse, each within the time limit. A failure skips no other plugin.
   * - `series`: in order, and awaited. A failure ends it.
   * - `observe`: in order, and not awaited. A failure is logged.
   */
  readonly flow: "set_up" | "tear_down" | "series" | "observe";
  /** Which context is its last argument. */
  readonly context: "agent" | "workspace" | "session" | "step" | "model" | "call";
  /** A plugin may give the result itself in place of a function. */
  readonly may_be_value?: true;
  /** Its result is nothing, or an object with only these keys. Those marked `text` must hold text. */
  readonly keys?: Readonly<Record<string, "text" | "any">>;
  /** Text as its result stands for an object with that text under this key. */
  readonly shorthand?: string;
  /** The hook that takes back a set-up which succeeded after it was given up. */
  readonly undo?: "stop" | "leave_workspace";
  /** What an isolated plugin must be allowed, to have the hook. */
  readonly grant?: string;
}

/** @internal */
export const HOOKS = {
  start: { flow: "set_up", context: "agent", undo: "stop" },
  stop: { flow: "tear_down", context: "agent" },
  enter_workspace: { flow: "set_up", context: "workspace", undo: "leave_workspace" },
  leave_workspace: { flow: "tear_down", context: "workspace" },
  actions: { flow: "set_up", context: "workspace", may_be_value: true },
  commands: { flow: "set_up", context: "workspace", may_be_value: true, grant: "commands" },
  background: { flow: "observe", context: "workspace", grant: "background" },
  before_prompt: { flow: "series", context: "session", keys: { query: "any", reject: "text" }, grant: "before_prompt" },
  instruction: { flow: "series", context: "step", may_be_value: true, grant: "instruction" },
  before_step: {
    flow: "series",
    context: "step",
    keys: { instruction: "text", reminder: "text", tools: "any", model_settings: "any", model: "any" },
    grant: "before_step",
  },
  wrap_model: { flow: "series", context: "model", grant: "wrap_model" },
  on_model_error: { flow: "series", context: "model", keys: { model: "any" }, grant: "on_model_error" },
  tool_input: { flow: "series", context: "call", grant: "tool_hooks" },
  before_tool: {
    flow: "series",
    context: "call",
    keys: { decision: "text", reason: "text", narrow: "any", always: "any" },
    shorthand: "decision",
    grant: "tool_hooks",
  },
  around_tool: { flow: "series", context: "call", grant: "tool_hooks" },
  after_tool: { flow: "series", context: "call", grant: "tool_hooks" },
  after_step: { flow: "series", context: "step", keys: { continue: "text", stop: "text" }, grant: "after_step" },
  after_turn: { flow: "series", context: "step", grant: "after_turn" },
  before_compact: {
    flow: "series",
    context: "session",
    keys: { summary: "text", instruction: "text" },
    grant: "before_compact",
  },
  on_event: { flow: "observe", context: "step", grant: "on_event" },
} as const satisfies Record<HookName, HookRule>;

/** @internal */
export const HOOK_NAMES = Object.keys(HOOKS) as HookName[];
/** @internal */
export const rule_of = (name: HookName): HookRule => HOOKS[name];

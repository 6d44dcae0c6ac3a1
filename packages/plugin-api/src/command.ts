import type { Awaitable } from "@downcity/workspace/protocol";
import type { SessionContext } from "./context.ts";
import type { Query } from "./session.ts";

export interface CommandOutput {
  /** For the user. It is not stored, and the model never sees it. */
  text?: string;
  /** For the model. It is sent as a prompt, through `before_prompt`. */
  prompt?: Query;
}

/** What the user runs by typing `/name`, in any front end. */
export interface Command<Options = unknown, State = unknown> {
  description: string;
  /** Shown after the name where commands are listed, such as "[on|off]". */
  argument_hint?: string;
  /**
   * Runs at once, even during a turn. `args` is the text after the name. A throw goes to the caller: a
   * `DowncityError` as it is, and any other as `PLUGIN_FAILED`.
   *
   * If the process ends while the command waits for an answer, the answer has it run again from its start, with the
   * answers so far. So ask first, and act afterwards. Only then are `args` stored. Once it has asked, the same goes
   * for a wait for its child's question: give the child and its prompt fixed ids, so that it finds them again.
   */
  run(args: string, context: SessionContext<Options, State>): Awaitable<CommandOutput | undefined | void>;
}

export type Commands<Options = unknown, State = unknown> = Record<string, Command<Options, State>>;

/** Commands found at run time: asked whenever an `actions` function would be. */
export type CommandsOf<Context, Options, State> = {
  find(context: Context): Awaitable<Commands<Options, State>>;
}["find"];

export interface CommandInfo {
  name: string;
  description: string;
  argument_hint?: string;
  plugin: string;
}

/** Splits what a user typed. Undefined unless it starts with the name of one of these commands. */
export function parse_command(
  typed: string,
  commands: readonly { name: string }[],
): { name: string; args: string } | undefined {
  const [, name, args = ""] = /^\/(\S+)(.*)$/s.exec(typed.trim()) ?? [];
  return name !== undefined && commands.some((each) => each.name === name) ? { name, args: args.trim() } : undefined;
}

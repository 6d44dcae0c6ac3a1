import type { Awaitable } from "@downcity/workspace/protocol";
import type { SessionContext } from "./context.ts";
import type { Shown } from "./events.ts";
import type { Query } from "./session.ts";

export interface CommandOutput {
  /** For the user. It is not stored, and the model never sees it. */
  text?: string;
  /** For the model. It is sent as a prompt, through `before_prompt`. */
  prompt?: Query;
}

/** Marks a command as one of a plugin's modes, which front ends offer as one list. */
export interface CommandMode {
  /** The text of the status that the plugin shows while a session is in this mode. */
  status: string;
  /** A session is in this mode while it shows no other's status. */
  is_default?: boolean | undefined;
}

/**
 * What the user runs by typing `/name`, in any front end. From code, `agent.list_commands({ workspace })` lists
 * commands and `session.command({ name, args })` runs one.
 */
export interface Command<Options = unknown, State = unknown> {
  description: string;
  /** Shown after the name where commands are listed, such as "[on|off]". */
  argument_hint?: string;
  mode?: CommandMode;
  /**
   * Runs at once, even during a turn. `args` is the text after the name. Neither it nor the user's answers pass
   * `before_prompt`. A throw goes to the caller: a `DowncityError` as it is, and any other as `PLUGIN_FAILED`.
   *
   * If the process ends while the command waits for an answer, the command runs again from its start when the answer
   * comes, and gets its earlier answers at once. So ask first, and act afterwards. Once it has begun a tool call that
   * can change something, it never runs again, and its later questions and approvals end with the process. `args` is
   * stored only if the command asks. A command that has asked also runs again if the process ends while its child
   * session waits for an answer. Give the child and its prompt fixed ids, so that the command finds them again.
   */
  run(args: string, context: SessionContext<Options, State>): Awaitable<CommandOutput | undefined | void>;
}

export type Commands<Options = unknown, State = unknown> = Record<string, Command<Options, State>>;

/** Finds commands at run time. It is called whenever an `actions` function would be. */
export type CommandsOf<Context, Options, State> = {
  find(context: Context): Awaitable<Commands<Options, State>>;
}["find"];

export interface CommandInfo {
  name: string;
  description: string;
  argument_hint?: string;
  mode?: CommandMode;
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

/**
 * The modes of the first plugin that has any, the one that a session is in, and the status that says so.
 * @internal
 */
export function modes_of(commands: readonly CommandInfo[], shown: readonly Shown[]) {
  const owner = commands.find(({ mode }) => mode)?.plugin;
  const modes = commands.filter(({ mode, plugin }) => mode && plugin === owner);
  const named_by = ({ markdown }: Shown) => modes.find(({ mode }) => mode?.status === markdown);
  const status = shown.find((each) => each.place === "status" && each.plugin === owner && named_by(each));
  return { modes, status, current: status ? named_by(status) : modes.find(({ mode }) => mode?.is_default) };
}

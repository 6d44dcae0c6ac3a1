// What the built-in tools take. The API reference describes the tools from these types.
import type { Widening } from "./sandbox.ts";

/** A Workspace's own tools by name, each with its input. */
export interface BuiltInTools {
  /** [Reads](#readinput) a file. */
  read: ReadInput;
  /** [Creates or replaces](#writeinput) a file. */
  write: WriteInput;
  /** [Replaces text](#editinput) in a file. */
  edit: EditInput;
  /** [Searches](#grepinput) inside files. */
  grep: GrepInput;
  /** [Lists files](#findinput) by glob. */
  find: FindInput;
  /** [Runs](#shellexecinput) one command. Needs a Shell. */
  shell_exec: ShellExecInput;
  /** [Keeps a command running](#shellsessioninput). Needs a sandbox that can. */
  shell_session: ShellSessionInput;
}

/**
 * `read` returns numbered lines, or a PNG, JPEG, GIF or WebP image. Of a PDF it gives the text, and of a Jupyter
 * notebook the cells. A result that does not fit ends with a note that gives the next `offset`, and for a very long
 * line the next `column`.
 *
 * All file tools also reach the sandbox's temp folder, at the path that commands see (`/tmp` on Linux). A path in a
 * folder that only the host has there is refused.
 */
export interface ReadInput {
  file_path: string;
  /** The first line to show. Default: 1. */
  offset?: number;
  /** How many lines to show. Default: 2,000. */
  limit?: number;
  /** The byte of the first line to start at. Default: 1. */
  column?: number;
}

/**
 * `write` returns `{ file_path, created, bytes, diff }`. `diff` is a unified diff for callers and front ends. The model
 * gets only a confirmation.
 *
 * - A session's model may overwrite only a file that it has read or written, and that has not changed since. Otherwise
 *   the call fails with `FILE_NOT_READ`. Programs and plugins need not read first.
 * - The file keeps its permissions, byte order mark, UTF-16 encoding and CRLF line endings. A file in another encoding,
 *   such as Latin-1, is refused, because `read` cannot show its letters.
 * - The write is atomic. So a file with several hard links is refused with `FILE_HARD_LINKED`, as it would be parted
 *   from the others.
 * - Workspaces that change one file take turns, across processes too. Commands and editors do not take that lock.
 */
export interface WriteInput {
  file_path: string;
  content: string;
}

/**
 * `edit` returns `{ file_path, replacements, diff }`, and writes the file as `write` does. Every byte that is not
 * replaced stays as it is.
 *
 * In a file that is not UTF-8, such as Latin-1 or GBK, only ASCII text can be edited. UTF-16 cannot be edited.
 */
export interface EditInput {
  file_path: string;
  /**
   * Applied in order, each to the result of the one before. If one fails, nothing is written, and the error shows the
   * nearest text or the lines that matched.
   */
  edits: Edit[];
}

export interface Edit {
  /**
   * Must occur once. LF matches CRLF, and if nothing else matches, spaces at the ends of lines are ignored. It never
   * matches a part of a secret.
   */
  old_text: string;
  /** Its lines get the ending of the line that they go into. */
  new_text: string;
  /** Replaces every occurrence. */
  replace_all?: boolean;
}

/**
 * `grep` returns rows of `path:line:text`, in path order. A result that does not fit ends with a note that gives the
 * next `offset`.
 *
 * It runs the bundled ripgrep, without your ripgrep config. It honours `.gitignore` and `.ignore`, even outside a
 * repository. It includes dotfiles, skips `.git` and follows no symlinks.
 */
export interface GrepInput {
  /** A regular expression that matches within one line. */
  query: string;
  /** The file or folder to search, even an ignored one. Default: the project. */
  path?: string;
  /** Searches only the files that match, as `pattern` does in `find`. */
  glob?: string;
  /** Takes `query` as plain text. */
  literal?: boolean;
  ignore_case?: boolean;
  /** How many lines to show before and after each match. */
  context?: number;
  /** Shows only the paths. */
  files_only?: boolean;
  /** How many matches to show. Default: 100. */
  limit?: number;
  /** How many matches to skip. */
  offset?: number;
}

/** `find` returns one path a line, in order. It skips the same files as `grep`. */
export interface FindInput {
  /**
   * A glob. `*.ts` has no slash, so it matches at any depth. `./*.ts` matches directly in `path`, `src/*.{ts,tsx}`
   * starts at `path`, `**` stands for any folders, and `!*.md` matches everything else.
   */
  pattern: string;
  /** The folder to search, even an ignored one. Default: the project. */
  path?: string | undefined;
  /** How many paths to show. Default: 200. */
  limit?: number;
  /** How many paths to skip. */
  offset?: number;
}

/**
 * `shell_exec` returns `{ exit_code, stdout, stderr, timed_out }`. A non-zero exit is a result, not an error.
 *
 * - The shell is bash where there is one, and otherwise `sh`. There is no terminal, and stdin is empty.
 * - Commands run concurrently and start clean: no `cd`, variable or trap carries over.
 * - A background job outlives a command that ends by itself, but its later output is dropped.
 * - A timeout or a stop ends the whole process tree, daemons included: SIGTERM, then SIGKILL half a second later. The
 *   model gets the output so far.
 *
 * The model reads one text: the lines of both streams in the order in which they arrived, without colour codes, and
 * with only the last state of a line that was drawn again. If the command failed, a note such as `[Exit code 1]` ends
 * it. Lines that are printed to both streams at almost the same moment may swap places, which `2>&1` prevents.
 */
export interface ShellExecInput {
  cmd: string;
  /** A folder in the project. Default: its root. */
  workdir?: string;
  /** Default: the Shell's `timeout_ms`. A timeout gives exit code 124. */
  timeout_ms?: number;
  /** Opens more to this command, if the user approves. */
  allow?: Widening;
}

/**
 * `shell_session` keeps a server or a REPL running. Each call returns the output that is new since the last one.
 * `start`, `send` and `read` return at a pause in the output, or after `wait_ms`.
 */
export interface ShellSessionInput {
  /**
   * `start` runs `cmd` and returns a `session_id`. `send` writes to the command's stdin, `read` waits for its output,
   * and `stop` ends its process tree. `list` shows every session.
   */
  action: "start" | "send" | "read" | "list" | "stop";
  /** For `start`. */
  cmd?: string;
  /** For `start`. */
  workdir?: string;
  /**
   * For `start`. Each can be opened at 127.0.0.1 on the host until the session ends. If one is taken, the command does
   * not run. On macOS this needs `network: true`.
   */
  ports?: number[];
  /**
   * For `start`. Gives the command a terminal of 120 by 30 characters. `stdout` is then its screen, after the lines
   * that have scrolled away since the last call (at most 2,000).
   */
  terminal?: boolean;
  /** For `start`. Opens more to this command, if the user approves. */
  allow?: Widening;
  /** For `send`, `read` and `stop`. */
  session_id?: string;
  /** For `send`. It is written as it is, with no newline added. */
  input?: string;
  /**
   * For `send`. Pressed after `input`: `Enter`, `Tab`, `Space`, `Escape`, `Backspace`, `Delete`, `Up`, `Down`, `Left`,
   * `Right`, `Home`, `End`, `PageUp`, `PageDown`, and `Ctrl-C` and the like.
   */
  keys?: string[];
  /** For `send`. Then gives the command end-of-file. */
  close_input?: boolean;
  /** Waits for this text instead of a pause. If it does not come, the result has `timed_out`. */
  wait_for?: string;
  /** The longest wait. Default: 1,000, or 30,000 with `wait_for`. */
  wait_ms?: number;
}

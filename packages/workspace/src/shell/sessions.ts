import { abortable } from "../async.ts";
import { DowncityError, message_of } from "../protocol/errors.ts";
import type { SandboxCommand, SandboxProcess } from "../protocol/sandbox.ts";
import type { OutputChunk } from "../protocol/tool.ts";
import type { ShellSessionInput } from "../protocol/tool-inputs.ts";
import type { WorkspaceToolContext } from "../protocol/workspace.ts";
import type { Connections } from "./connections.ts";
import type { Launcher, ShellLimits } from "./launcher.ts";
import { Output } from "./output.ts";
import { as_on_screen, without_sequences } from "./screen.ts";

export interface SessionStatus {
  session_id: string;
  running: boolean;
  /** Set once the command has ended. */
  exit_code?: number;
  /** Why the sandbox lost the command. */
  error?: string;
  /** Where the user can open its ports. */
  urls?: string[];
}

export type ListedSession = SessionStatus & { cmd: string };

export interface SessionReport extends SessionStatus {
  /** With a terminal, its screen. */
  stdout: string;
  stderr: string;
  /** The wait ended, and the text of `wait_for` had not come. */
  timed_out?: true;
}

export type SessionCommand = Pick<SandboxCommand, "cmd" | "allow" | "terminal" | "ports"> & {
  workdir: string | undefined;
};

type Wait = Pick<ShellSessionInput, "wait_for" | "wait_ms">;

interface Session {
  cmd: string;
  status: SessionStatus;
  output: Output;
  child: SandboxProcess;
  has_terminal: boolean;
  connections: Connections;
  ended: Promise<void>;
}

const WAIT_MS = 1000;
const WAIT_FOR_MS = 30_000;
const PAUSE_MS = 150;
const LISTED_CMD_LENGTH = 200;
/** For the colour codes in the text that is waited for. */
const CODES_LENGTH = 200;

/** Long-running commands. One that has ended stays until its last output is read, or its place is needed. */
export class Sessions {
  readonly #launcher: Launcher;
  readonly #limits: ShellLimits;
  readonly #sessions = new Map<string, Session>();
  #starting = 0;
  #count = 0;

  constructor(launcher: Launcher, limits: ShellLimits) {
    this.#launcher = launcher;
    this.#limits = limits;
  }

  async start(command: SessionCommand, wait: Wait, context: WorkspaceToolContext): Promise<SessionReport> {
    this.#make_room();
    const { cmd, ports, terminal: has_terminal = false } = command;
    const { env, signal } = context;
    const output = new Output(this.#limits.max_output_bytes);
    const { on_data } = output;
    const connections = this.#launcher.connections_of({ cmd, on_data });
    using _questions = connections.allow_questions(context.user);
    this.#starting++;
    const child = await this.#launcher
      .start({ ...command, env, signal, interactive: true, on_data, connections })
      .finally(() => this.#starting--);
    const status: SessionStatus = { session_id: `s${++this.#count}`, running: true };
    if (ports?.length) status.urls = ports.map((port) => `http://127.0.0.1:${port}`);
    const ended = child.exited.then(
      (exit_code) => void Object.assign(status, { running: false, exit_code }),
      (error) => void Object.assign(status, { running: false, error: message_of(error) }),
    );
    const listed = cmd.slice(0, LISTED_CMD_LENGTH).toWellFormed();
    const session = { cmd: listed, status, output, child, has_terminal, connections, ended };
    this.#sessions.set(status.session_id, session);
    try {
      return await this.#collect(session, wait, context);
    } catch (error) {
      // Nobody was told the id, so nobody would stop it.
      this.#sessions.delete(status.session_id);
      await child.kill();
      throw error;
    }
  }

  async send(id: string, input: string, close_input: boolean, wait: Wait, context: WorkspaceToolContext) {
    const session = this.#get(id);
    this.#launcher.check_size("input", input);
    using _questions = session.connections.allow_questions(context.user);
    if (session.status.running) {
      await session.child.write(input);
      if (close_input) await session.child.close_input?.();
    }
    return await this.#collect(session, wait, context);
  }

  async read(id: string, wait: Wait, context: WorkspaceToolContext): Promise<SessionReport> {
    const session = this.#get(id);
    using _questions = session.connections.allow_questions(context.user);
    return await this.#collect(session, wait, context);
  }

  async stop(id: string, context: WorkspaceToolContext): Promise<SessionReport> {
    const session = this.#get(id);
    await session.child.kill();
    await session.ended;
    return this.#collect(session, {}, context);
  }

  list(): ListedSession[] {
    return [...this.#sessions.values()].map(({ status, cmd }) => ({ ...status, cmd }));
  }

  async #collect(session: Session, { wait_ms, wait_for }: Wait, context: WorkspaceToolContext): Promise<SessionReport> {
    const { status, output, child, has_terminal, connections, ended } = session;
    const enough = Promise.withResolvers<true>();
    const recent = { stdout: "", stderr: "" };
    let pause: NodeJS.Timeout | undefined;
    output.listen((chunk: OutputChunk) => {
      if (wait_for) {
        const text = recent[chunk.stream] + chunk.text;
        if (text.includes(wait_for) || as_on_screen(text).includes(wait_for)) enough.resolve(true);
        recent[chunk.stream] = text.slice(-wait_for.length - CODES_LENGTH);
      } else {
        clearTimeout(pause);
        pause = setTimeout(enough.resolve, PAUSE_MS, true);
      }
      context.report(has_terminal ? { ...chunk, text: without_sequences(chunk.text) } : chunk);
    });
    try {
      const longest = wait_ms ?? (wait_for ? WAIT_FOR_MS : WAIT_MS);
      // A question lapses with the call, so a pause in the output does not end the call while one is open.
      const is_enough = enough.promise.then(() => connections.answered).then(() => true);
      const came = await connections.within(longest, abortable(Promise.race([ended, is_enough]), context.signal));
      const now = { ...status };
      if (!now.running) this.#sessions.delete(now.session_id);
      const { stdout, stderr } = output.take(now.running);
      const screen = has_terminal ? await child.screen?.() : undefined;
      return { ...now, stdout: screen ?? stdout, stderr, ...(wait_for && now.running && !came && { timed_out: true }) };
    } finally {
      enough.resolve(true);
      output.listen(undefined);
      clearTimeout(pause);
    }
  }

  #get(id: string): Session {
    const session = this.#sessions.get(id);
    if (session) return session;
    const ids = [...this.#sessions.keys()].join(", ") || "none";
    throw new DowncityError("SHELL_SESSION_NOT_FOUND", `There is no shell session "${id}". Those there are: ${ids}.`);
  }

  #make_room(): void {
    const { max_sessions } = this.#limits;
    if (this.#sessions.size + this.#starting < max_sessions) return;
    for (const [id, { status }] of this.#sessions) {
      if (!status.running) return void this.#sessions.delete(id);
    }
    throw new DowncityError(
      "SHELL_SESSION_LIMIT",
      `${max_sessions} shell sessions are running, which is the Shell's max_sessions. Stop one first.`,
    );
  }
}

import { abortable, within } from "../async.ts";
import { DowncityError, message_of } from "../protocol/errors.ts";
import type { SandboxProcess } from "../protocol/sandbox.ts";
import type { OutputChunk, ToolContext } from "../protocol/tool.ts";
import type { Launcher, ShellLimits } from "./launcher.ts";
import { Output } from "./output.ts";

export interface SessionStatus {
  session_id: string;
  running: boolean;
  exit_code?: number;
  /** Why the sandbox lost the command. */
  error?: string;
}

export type SessionReport = SessionStatus & { stdout: string; stderr: string };

export interface Wait {
  /** The longest wait. */
  wait_ms?: number;
  /** Wait for this text, rather than for a pause in the output. */
  wait_for?: string;
}

interface Session {
  cmd: string;
  status: SessionStatus;
  output: Output;
  child: SandboxProcess;
  ended: Promise<void>;
}

const WAIT_MS = 1000;
const WAIT_FOR_MS = 30_000;
const PAUSE_MS = 150;
const LISTED_CMD_LENGTH = 200;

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

  async start(cmd: string, workdir: string | undefined, wait: Wait, context: ToolContext): Promise<SessionReport> {
    this.#make_room();
    const { env, signal } = context;
    const output = new Output(this.#limits.max_output_bytes);
    this.#starting++;
    const child = await this.#launcher
      .start({ cmd, workdir, env, signal, interactive: true, on_data: output.on_data })
      .finally(() => this.#starting--);
    const status: SessionStatus = { session_id: `s${++this.#count}`, running: true };
    const ended = child.exited.then(
      (exit_code) => void Object.assign(status, { running: false, exit_code }),
      (error) => void Object.assign(status, { running: false, error: message_of(error) }),
    );
    const session = { cmd: cmd.slice(0, LISTED_CMD_LENGTH).toWellFormed(), status, output, child, ended };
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

  async send(id: string, input: string, close_input: boolean, wait: Wait, context: ToolContext) {
    const session = this.#get(id);
    this.#launcher.check_size("input", input);
    if (session.status.running) {
      await session.child.write(input);
      if (close_input) await session.child.close_input?.();
    }
    return this.#collect(session, wait, context);
  }

  async read(id: string, wait: Wait, context: ToolContext): Promise<SessionReport> {
    return this.#collect(this.#get(id), wait, context);
  }

  async stop(id: string, context: ToolContext): Promise<SessionReport> {
    const session = this.#get(id);
    await session.child.kill();
    await session.ended;
    return this.#collect(session, {}, context);
  }

  list(): (SessionStatus & { cmd: string })[] {
    return [...this.#sessions.values()].map(({ status, cmd }) => ({ ...status, cmd }));
  }

  async #collect(session: Session, { wait_ms, wait_for }: Wait, context: ToolContext): Promise<SessionReport> {
    const { status, output, ended } = session;
    const enough = Promise.withResolvers<void>();
    const recent = { stdout: "", stderr: "" };
    let pause: NodeJS.Timeout | undefined;
    output.listen((chunk: OutputChunk) => {
      if (wait_for) {
        const text = recent[chunk.stream] + chunk.text;
        if (text.includes(wait_for)) enough.resolve();
        recent[chunk.stream] = text.slice(-wait_for.length);
      } else {
        clearTimeout(pause);
        pause = setTimeout(enough.resolve, PAUSE_MS);
      }
      context.report(chunk);
    });
    try {
      const longest = wait_ms ?? (wait_for ? WAIT_FOR_MS : WAIT_MS);
      await within(longest, abortable(Promise.race([ended, enough.promise]), context.signal));
      if (!status.running) this.#sessions.delete(status.session_id);
      return { ...status, ...output.take(status.running) };
    } finally {
      enough.resolve();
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

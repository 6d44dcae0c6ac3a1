import { randomInt } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { within } from "../../async.ts";
import type { SandboxCommand, SandboxProcess } from "../../protocol/sandbox.ts";
import { Control } from "./control.ts";
import type { Enclosure } from "./enclosure.ts";
import { sandbox_lost } from "./errors.ts";
import { WorkerPool } from "./pool.ts";
import { CONTROL_SCRIPT, sweep_script } from "./scripts.ts";

/** Between SIGTERM and SIGKILL. */
const GRACE_MS = 500;
const KILLING_MS = 5000;
const SETTLING_MS = 2000;
const POLL_MS = 10;
const STARTING_MS = 30_000;

/** Runs commands in one enclosure, until either ends. */
export class Supervisor {
  readonly #enclosure: Enclosure;
  readonly #control: Control;
  readonly #pool: WorkerPool;
  readonly #tag_prefix = String(randomInt(1e8, 1e9));
  #count = 0;
  #git_bin: string | undefined;
  #closing: Promise<void> | undefined;
  #reason: Error | undefined;
  #on_close: (() => void) | undefined;

  private constructor(enclosure: Enclosure) {
    this.#enclosure = enclosure;
    this.#control = new Control(enclosure.control);
    this.#pool = new WorkerPool(
      () => enclosure.open_channel((script) => this.#control.run(script)),
      enclosure.shares_processes ?? false,
    );
  }

  /** `git_bin` holds the wrapper of git, which commands get only if there is a git to wrap. */
  static async start(enclosure: Enclosure, git_bin: string | undefined, on_close: () => void): Promise<Supervisor> {
    const supervisor = new Supervisor(enclosure);
    const control = supervisor.#control;
    const sweep = enclosure.shares_processes ? sweep_script(supervisor.#tag_prefix) : "";
    const tools =
      'for tool in cat grep sleep; do command -v $tool >/dev/null || { echo "$tool: not found"; exit; }; done';
    try {
      const found = await control.run(`${tools}; command -v git${CONTROL_SCRIPT}${sweep}`);
      if (found.includes("/git")) supervisor.#git_bin = git_bin;
    } catch {
      await enclosure.destroy();
      throw enclosure.explain(control.output.trim());
    }
    supervisor.#on_close = on_close;
    control.ended.then(() => supervisor.close(sandbox_lost())).catch(() => {});
    return supervisor;
  }

  get closed(): boolean {
    return this.#reason !== undefined;
  }

  /** Rejects only if the command did not start. */
  async spawn(command: SandboxCommand): Promise<SandboxProcess> {
    const worker = await this.#pool.take();
    if (this.#reason) throw this.#reason;
    const tag = `${this.#tag_prefix}${++this.#count}`;
    const env = { ...this.#enclosure.env, ...command.env };
    const keeps_input = command.interactive || command.input !== undefined;
    const run = worker.run({ ...command, env, keeps_input, tag, bin: this.#git_bin }, command.on_data);
    const pid = await within(STARTING_MS, run.started);
    // With no answer, the command may still start later, so the whole enclosure is closed.
    if (pid === undefined) await this.close(sandbox_lost());
    if (pid === undefined || pid < 2) {
      worker.close();
      this.#pool.drop_idle();
      throw sandbox_lost();
    }
    this.#track(pid);
    // Not before the start, as a shell may read ahead while it reads its command.
    if (command.input) worker.feed(command.input);
    let ended = false;
    let killing: Promise<void> | undefined;
    const kill = () => (killing ??= this.#kill(run.exited, tag, pid));
    const exited = run.exited
      .catch(async (error) => {
        const reason = this.#reason ?? error;
        this.#pool.drop_idle();
        await kill();
        throw reason;
      })
      .finally(() => {
        ended = true;
        this.#track("");
      });
    exited.catch(() => {});
    return {
      exited,
      write: async (text) => void (ended || worker.write(text)),
      close_input: async () => void (command.interactive && worker.close_input()),
      kill: async () => (ended ? killing : kill()),
    };
  }

  /** Runs a line of script in the control shell, and returns its output. */
  run(script: string): Promise<string> {
    return this.#control.run(script);
  }

  /** Whether any process that a command started is alive. If the enclosure cannot say, one may be. */
  has_processes(): Promise<boolean> {
    const script = `signal_tree 0 '${this.#tag_prefix}[0-9]*'; for group in $groups; do kill -0 -"$group" && echo alive; done`;
    return this.#control.run(script).then(
      (reply) => reply.includes("alive"),
      () => true,
    );
  }

  /** Closes the supervisor if its control shell no longer answers. */
  async check(): Promise<void> {
    await this.#control.run(":", KILLING_MS).catch(() => this.close(sandbox_lost()));
  }

  close(reason: Error): Promise<void> {
    this.#closing ??= this.#close(reason);
    return this.#closing;
  }

  async #close(reason: Error): Promise<void> {
    this.#reason = reason;
    try {
      if (this.#enclosure.shares_processes) await this.#control.finish();
      await this.#enclosure.destroy();
    } finally {
      // Only now: a command that is still alive would take the end of its input as its cue to go on.
      this.#pool.close(reason);
      this.#control.destroy();
      this.#on_close?.();
    }
  }

  #track(pid: number | ""): void {
    if (this.#enclosure.shares_processes && !this.closed) this.#control.run(`track ${pid}`).catch(() => {});
  }

  async #kill(exited: Promise<number>, tag: string, pid: number): Promise<void> {
    const signal_tree = async (signal: string) =>
      (await this.#control.run(`signal_tree ${signal} ${tag} ${pid}`, KILLING_MS)).includes("alive");
    const repeat = async (signal: string, ms: number) => {
      const deadline = performance.now() + ms;
      while (await signal_tree(signal)) {
        if (performance.now() > deadline) return false;
        await sleep(POLL_MS);
      }
      return true;
    };
    try {
      if (this.closed) throw sandbox_lost();
      await signal_tree("TERM");
      if (!(await repeat("0", GRACE_MS)) && !(await repeat("KILL", KILLING_MS))) throw sandbox_lost();
      const settled = await within(SETTLING_MS, Promise.allSettled([exited]));
      if (!settled) throw sandbox_lost();
    } catch {
      // What cannot be ended by itself ends with the enclosure.
      await this.close(sandbox_lost()).catch(() => {});
    }
  }
}

import { DowncityError, is_downcity_error, type SandboxCommand, type SandboxProcess } from "@downcity/workspace";
import { z } from "zod";
import type { Guest } from "../parent/guest.ts";
import type { IsolateLauncher } from "../parent/launcher.ts";
import type { Handlers } from "../wire/peer.ts";
import type { RunRequest } from "../wire/shell.ts";
import { isolate_limits, type VmLimits } from "./limits.ts";
import { KILLED, run_script, STREAM } from "./script.ts";

const RESULT = z.object({ exit_code: z.int(), reusable: z.boolean() });
const SCRIPT_ID = z.object({ id: z.int() });
const TIMED_OUT = 124;
/** How long a killed command has to hand over the output it has so far. */
const KILL_GRACE_MS = 500;

/** An isolate that holds the bash interpreter, and runs one command at a time. */
export class Runner {
  #guest!: Guest;
  #on_data: SandboxCommand["on_data"] | undefined;
  readonly #limits: VmLimits;
  readonly #scripts = new Map<number, AbortController>();

  private constructor(limits: VmLimits) {
    this.#limits = limits;
  }

  static async start(launcher: IsolateLauncher, files: Handlers, limits: VmLimits): Promise<Runner> {
    const runner = new Runner(limits);
    const scripts = runner.#scripts;
    runner.#guest = await launcher.start("shell", isolate_limits(limits), {
      ...files,
      output: (stream: unknown, bytes) => bytes && runner.#on_data?.(STREAM.parse(stream), bytes),
      async run_script(params: unknown, stdin) {
        const { id } = SCRIPT_ID.parse(params);
        const { signal } = scripts.set(id, new AbortController()).get(id) as AbortController;
        return run_script({ launcher, files, limits, request: params, stdin, signal }).finally(() =>
          scripts.delete(id),
        );
      },
      stop_script: (params: unknown) => scripts.get(SCRIPT_ID.parse(params).id)?.abort(),
    });
    void runner.#guest.ended.then(() => runner.#stop_scripts());
    return runner;
  }

  get alive(): boolean {
    return this.#guest.alive;
  }

  end(): void {
    this.#guest.end();
  }

  run(request: Omit<RunRequest, "max_file_bytes">, on_data: SandboxCommand["on_data"]): SandboxProcess {
    const { max_command_ms, max_file_bytes } = this.#limits;
    const say = (text: string) => on_data("stderr", Buffer.from(`sandbox: ${text}\n`));
    let running = true;
    let killed_as: number | undefined;

    const kill = async (exit_code: number) => {
      if (!running) return;
      killed_as ??= exit_code;
      this.#guest.notify("abort");
      const grace = setTimeout(() => this.end(), KILL_GRACE_MS);
      await exited.catch(() => {});
      clearTimeout(grace);
    };
    const deadline = setTimeout(() => {
      say(`The command ran for the sandbox's max_command_ms of ${max_command_ms} and was ended.`);
      void kill(TIMED_OUT);
    }, max_command_ms);

    const finish = async () => {
      this.#on_data = on_data;
      try {
        const { exit_code, reusable } = RESULT.parse(await this.#guest.call("run", { ...request, max_file_bytes }));
        if (!reusable || killed_as !== undefined) this.end();
        return killed_as ?? exit_code & 0xff;
      } catch (error) {
        this.end();
        if (killed_as !== undefined || is_downcity_error(error, "ISOLATE_STOPPED")) return killed_as ?? KILLED;
        if (!is_downcity_error(error, "ISOLATE_OUT_OF_MEMORY")) throw error;
        say(error.message);
        return KILLED;
      } finally {
        running = false;
        clearTimeout(deadline);
        this.#on_data = undefined;
        this.#stop_scripts();
      }
    };
    const exited = finish();

    const write = async () => {
      throw new DowncityError(
        "INVALID_TOOL_INPUT",
        "The vm sandbox has no live stdin. Pipe the text into the command.",
      );
    };
    return { exited, write, kill: () => kill(KILLED) };
  }

  #stop_scripts(): void {
    for (const script of this.#scripts.values()) script.abort();
  }
}

import { Readable } from "node:stream";
import { DowncityError } from "../../protocol/errors.ts";
import type { SandboxCommand } from "../../protocol/sandbox.ts";
import type { Channel } from "./enclosure.ts";
import { sandbox_lost } from "./errors.ts";
import { MarkerReader, make_nonce } from "./markers.ts";
import { type CommandScript, command_script, next_word, worker_script } from "./scripts.ts";

type Stream = "stdout" | "stderr";

export interface WorkerEvents {
  /** The worker can take a command, once this call has returned. */
  ready(): void;
  /** The worker is gone for good. */
  closed(): void;
}

export interface WorkerRun {
  /** The command's process id, or 0 if it never started. */
  readonly started: Promise<number>;
  readonly exited: Promise<number>;
}

interface Job {
  on_data: SandboxCommand["on_data"];
  started: PromiseWithResolvers<number>;
  exited: PromiseWithResolvers<number>;
  /** The streams on which the exit has been signalled. */
  finished: Set<Stream>;
}

const MOST_UNREAD_INPUT = 16 << 20;

/**
 * A shell in the enclosure that runs one command at a time, with `worker_script`. Output that belongs to no running
 * command is dropped.
 */
export class ShellWorker {
  readonly #channel: Channel;
  readonly #events: WorkerEvents;
  readonly #nonce = make_nonce();
  readonly #ready = new Set<Stream>();
  #job: Job | undefined;
  #feeding: Readable | undefined;
  #reusable = true;
  #closed = false;

  constructor(channel: Channel, shares_processes: boolean, events: WorkerEvents) {
    this.#channel = channel;
    this.#events = events;
    const reader = (stream: Stream) =>
      new MarkerReader(
        this.#nonce,
        (bytes) => this.#on_bytes(stream, bytes),
        (text) => this.#on_marker(stream, text),
      );
    const readers = { stdout: reader("stdout"), stderr: reader("stderr") };
    channel.input.on("error", () => {});
    channel.read(
      (stream, bytes) => readers[stream].push(bytes),
      () => this.close(),
    );
    channel.input.write(worker_script(this.#nonce, shares_processes));
  }

  run(script: CommandScript, on_data: SandboxCommand["on_data"]): WorkerRun {
    const job: Job = {
      on_data,
      started: Promise.withResolvers(),
      exited: Promise.withResolvers(),
      finished: new Set(),
    };
    job.exited.promise.catch(() => {});
    this.#job = job;
    // Input that the command leaves unread must never be taken for script.
    this.#reusable = !script.keeps_input;
    if (this.#closed) this.#fail(sandbox_lost());
    else this.#channel.input.write(command_script(this.#nonce, script));
    return { started: job.started.promise, exited: job.exited.promise };
  }

  write(text: string): void {
    const { input } = this.#channel;
    if (this.#reusable || !input.writable) {
      throw new DowncityError("INVALID_TOOL_INPUT", "The command's input is closed. Start it again to send more.");
    }
    if (input.writableLength > MOST_UNREAD_INPUT) {
      throw new DowncityError("INVALID_TOOL_INPUT", "The command is not reading its input. Wait for it, or stop it.");
    }
    input.write(text);
  }

  /** Gives the running command all of `input`, no faster than it reads, and then end-of-file. */
  feed(input: AsyncIterable<Uint8Array>): void {
    if (this.#closed) return;
    this.#feeding = Readable.from(input, { objectMode: false });
    // No end-of-file after a failure, or the command would take half of its input for the whole.
    this.#feeding.on("error", (error) => this.#fail(error)).pipe(this.#channel.input);
  }

  close_input(): void {
    this.#channel.input.end();
  }

  close(reason: Error = sandbox_lost()): void {
    if (this.#closed) return;
    this.#closed = true;
    this.#fail(reason);
    this.#feeding?.destroy();
    this.#channel.destroy();
    this.#events.closed();
  }

  #fail(reason: Error): void {
    this.#job?.started.resolve(0);
    this.#job?.exited.reject(reason);
    this.#job = undefined;
  }

  #on_bytes(stream: Stream, bytes: Uint8Array): void {
    if (this.#job && !this.#job.finished.has(stream)) this.#job.on_data(stream, bytes);
  }

  #on_marker(stream: Stream, text: string): void {
    if (this.#closed) return;
    if (text === "ready") {
      this.#on_ready(stream);
      return;
    }
    const job = this.#job;
    const [, kind, digits] = /^(start|exit) (\d{1,9})$/.exec(text) ?? [];
    if (kind === "start") job?.started.resolve(Number(digits));
    if (kind !== "exit") return;
    if (!job) {
      // The waiting shell was killed.
      this.close();
    } else if (job.finished.add(stream).size === 2) {
      this.#job = undefined;
      job.started.resolve(0);
      job.exited.resolve(Number(digits));
    }
  }

  #on_ready(stream: Stream): void {
    if (this.#ready.add(stream).size < 2) return;
    this.#ready.clear();
    if (this.#job || !this.#reusable || this.#channel.input.writableLength > 0) {
      this.close();
      return;
    }
    this.#events.ready();
    if (!this.#closed) this.#channel.input.write(`${next_word(this.#nonce)}\n`);
  }
}

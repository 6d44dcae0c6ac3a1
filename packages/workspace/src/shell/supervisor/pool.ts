import { DowncityError } from "../../protocol/errors.ts";
import type { Channel } from "./enclosure.ts";
import { ShellWorker } from "./worker.ts";

const MOST_IDLE = 4;
const MOST_OPENING = 4;
/** How long a worker whose command has just ended may take to be ready, before a new one is opened. */
const TURNAROUND_MS = 5;
const OPENING_MS = 30_000;

/** Hands out workers, and opens more when all are busy. */
export class WorkerPool {
  readonly #open_channel: () => Promise<Channel>;
  readonly #shares_processes: boolean;
  readonly #workers = new Set<ShellWorker>();
  readonly #idle = new Set<ShellWorker>();
  readonly #waiting: PromiseWithResolvers<ShellWorker>[] = [];
  #opening = 0;
  #timer: NodeJS.Timeout | undefined;
  #closed: Error | undefined;

  constructor(open_channel: () => Promise<Channel>, shares_processes: boolean) {
    this.#shares_processes = shares_processes;
    this.#open_channel = open_channel;
  }

  async take(): Promise<ShellWorker> {
    if (this.#closed) throw this.#closed;
    for (const worker of this.#idle) {
      this.#idle.delete(worker);
      return worker;
    }
    const waiter = Promise.withResolvers<ShellWorker>();
    this.#waiting.push(waiter);
    // With two, one starts its next shell while the other runs a command.
    if (this.#workers.size < 2) this.#grow();
    else this.#timer ??= setTimeout(() => this.#grow(), TURNAROUND_MS);
    return waiter.promise;
  }

  /** Closes the idle workers after one has failed, since the cause may have broken them too. */
  drop_idle(): void {
    for (const worker of this.#idle) worker.close();
  }

  close(reason: Error): void {
    this.#closed ??= reason;
    clearTimeout(this.#timer);
    for (const waiter of this.#waiting.splice(0)) waiter.reject(reason);
    for (const worker of this.#workers) worker.close(reason);
  }

  #grow(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    while (this.#opening < Math.min(this.#waiting.length, MOST_OPENING)) {
      this.#opening++;
      this.#open()
        .catch((error) => this.#waiting.shift()?.reject(error))
        .finally(() => {
          this.#opening--;
          this.#grow();
        });
    }
  }

  async #open(): Promise<void> {
    const channel = await this.#open_channel();
    const opened = Promise.withResolvers<void>();
    const worker = new ShellWorker(channel, this.#shares_processes, {
      ready: () => {
        opened.resolve();
        this.#offer(worker);
      },
      closed: () => {
        const message = "The sandbox could not start another shell. Stop some commands, or raise its limits.";
        opened.reject(new DowncityError("SANDBOX_LOST", message));
        this.#workers.delete(worker);
        this.#idle.delete(worker);
      },
    });
    this.#workers.add(worker);
    if (this.#closed) worker.close();
    const timer = setTimeout(() => worker.close(), OPENING_MS);
    await opened.promise.finally(() => clearTimeout(timer));
  }

  #offer(worker: ShellWorker): void {
    const waiter = this.#waiting.shift();
    if (this.#waiting.length === 0) {
      clearTimeout(this.#timer);
      this.#timer = undefined;
    }
    if (waiter) waiter.resolve(worker);
    else if (this.#idle.size < MOST_IDLE) this.#idle.add(worker);
    else worker.close();
  }
}

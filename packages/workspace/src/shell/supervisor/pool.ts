import { DowncityError } from "../../protocol/errors.ts";
import type { Channel } from "./enclosure.ts";
import { Lane } from "./lane.ts";

const MOST_IDLE = 4;
const MOST_OPENING = 4;
/** How long a lane whose command has just ended may take to be ready, before a new one is worth its price. */
const TURNAROUND_MS = 5;
const OPENING_MS = 30_000;

/** Hands out lanes, and opens more when all are busy. */
export class LanePool {
  readonly #open_channel: () => Promise<Channel>;
  readonly #shares_processes: boolean;
  readonly #lanes = new Set<Lane>();
  readonly #idle = new Set<Lane>();
  readonly #waiting: PromiseWithResolvers<Lane>[] = [];
  #opening = 0;
  #timer: NodeJS.Timeout | undefined;
  #closed: Error | undefined;

  constructor(open_channel: () => Promise<Channel>, shares_processes: boolean) {
    this.#shares_processes = shares_processes;
    this.#open_channel = open_channel;
  }

  async take(): Promise<Lane> {
    if (this.#closed) throw this.#closed;
    for (const lane of this.#idle) {
      this.#idle.delete(lane);
      return lane;
    }
    const waiter = Promise.withResolvers<Lane>();
    this.#waiting.push(waiter);
    // With two, one starts its next shell while the other runs a command.
    if (this.#lanes.size < 2) this.#grow();
    else this.#timer ??= setTimeout(() => this.#grow(), TURNAROUND_MS);
    return waiter.promise;
  }

  /** Whatever harmed one lane may have harmed those that wait. */
  drop_idle(): void {
    for (const lane of this.#idle) lane.close();
  }

  close(reason: Error): void {
    this.#closed ??= reason;
    clearTimeout(this.#timer);
    for (const waiter of this.#waiting.splice(0)) waiter.reject(reason);
    for (const lane of this.#lanes) lane.close(reason);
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
    const lane = new Lane(channel, this.#shares_processes, {
      ready: () => {
        opened.resolve();
        this.#offer(lane);
      },
      closed: () => {
        const message = "The sandbox could not start another shell. Stop some commands, or raise its limits.";
        opened.reject(new DowncityError("SANDBOX_LOST", message));
        this.#lanes.delete(lane);
        this.#idle.delete(lane);
      },
    });
    this.#lanes.add(lane);
    if (this.#closed) lane.close();
    const timer = setTimeout(() => lane.close(), OPENING_MS);
    await opened.promise.finally(() => clearTimeout(timer));
  }

  #offer(lane: Lane): void {
    const waiter = this.#waiting.shift();
    if (this.#waiting.length === 0) {
      clearTimeout(this.#timer);
      this.#timer = undefined;
    }
    if (waiter) waiter.resolve(lane);
    else if (this.#idle.size < MOST_IDLE) this.#idle.add(lane);
    else lane.close();
  }
}

/** Beyond this many, read-only calls wait too. */
const MAX_AT_ONCE = 16;

interface Waiting {
  read_only: boolean;
  start(): Promise<unknown>;
}

/** Long enough for the script to act on a result. It may replace the global. */
const set_timeout = setTimeout;
const pause = () => new Promise((resolve) => set_timeout(resolve));

/** Runs a script's calls as the host runs a reply's: read-only neighbours together, the others one by one, in order. */
export class CallQueue {
  readonly #waiting: Waiting[] = [];
  readonly #running = new Map<Waiting, Promise<void>>();

  run<Result>(read_only: boolean, call: () => Promise<Result>): Promise<Result> {
    const { promise, resolve, reject } = Promise.withResolvers<Result>();
    // A failure may end the script, and then the calls behind it must not start.
    const fail = (error: unknown) => {
      reject(error);
      return pause();
    };
    this.#waiting.push({ read_only, start: () => call().then(resolve, fail) });
    this.#advance();
    return promise;
  }

  /** Resolves once no call is left, also of those that the script did not await. */
  async drained(): Promise<void> {
    do {
      await Promise.all(this.#running.values());
      await pause();
    } while (this.#running.size > 0);
  }

  drop_waiting(): void {
    this.#waiting.length = 0;
  }

  #advance(): void {
    for (let next = this.#waiting[0]; next && this.#has_room_for(next); next = this.#waiting[0]) {
      const call = next;
      this.#waiting.shift();
      const ended = call.start().then(() => {
        this.#running.delete(call);
        this.#advance();
      });
      this.#running.set(call, ended);
    }
  }

  #has_room_for(call: Waiting): boolean {
    const together = [call, ...this.#running.keys()];
    return together.length === 1 || (together.length <= MAX_AT_ONCE && together.every(({ read_only }) => read_only));
  }
}

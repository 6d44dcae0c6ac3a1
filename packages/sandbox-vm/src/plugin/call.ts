import type { CallContext } from "@downcity/plugin-api";
import { DowncityError } from "@downcity/workspace";
import { Countdown } from "../parent/countdown.ts";
import type { Guest } from "../parent/guest.ts";
import type { Invocation } from "../wire/plugin.ts";

/** Functions of the host that the isolate may run while one call lasts, such as `next`. They check their own argument. */
export type Lent = Record<string, (value: unknown) => unknown>;

/** One run of an isolated plugin's code: an action, a command or a hook. */
export class Call {
  readonly invocation: Invocation;
  readonly context: Partial<CallContext> | undefined;
  lent: Lent = {};
  /** The bytes that it has given to `report`. */
  reported = 0;
  readonly #guest: Guest;
  readonly #on_end: () => void;
  /** Set while a request with a time limit is running. */
  #limit: Countdown | undefined;
  #waits = 0;
  #ended = false;

  constructor(guest: Guest, invocation: Invocation, context: Partial<CallContext> | undefined, on_end: () => void) {
    this.#guest = guest;
    this.invocation = invocation;
    this.context = context;
    this.#on_end = on_end;
    if (invocation.signal === "live") context?.signal?.addEventListener("abort", this.#abort);
  }

  /** Runs the plugin's code. If that takes over `timeout_ms` the isolate is ended, since the code may ignore an abort. */
  async run(method: string, params: object, timeout_ms: number | undefined): Promise<unknown> {
    if (timeout_ms !== undefined) this.#limit = new Countdown(timeout_ms, () => this.#guest.end(timed_out(timeout_ms)));
    this.#update_timer();
    try {
      const reply = await this.#guest.call(method, { ...params, ...this.invocation });
      return (reply as { value?: unknown } | undefined)?.value;
    } finally {
      this.#limit?.pause();
      this.#limit = undefined;
    }
  }

  /** Asks the isolate for more of what `run` began, with no time limit. */
  ask(method: string, params: object = {}): Promise<unknown> {
    return this.#guest.call(method, { ...params, call: this.invocation.call });
  }

  /** Stops the call's clock until `work` has settled. */
  async wait<Result>(work: Promise<Result>): Promise<Result> {
    this.#waits++;
    this.#update_timer();
    try {
      return await work;
    } finally {
      this.#waits--;
      this.#update_timer();
    }
  }

  end(): void {
    if (this.#ended) return;
    this.#ended = true;
    this.context?.signal?.removeEventListener("abort", this.#abort);
    this.#on_end();
  }

  readonly #abort = () => this.#guest.notify("abort", this.invocation.call);

  #update_timer(): void {
    if (this.#waits > 0) this.#limit?.pause();
    else this.#limit?.resume();
  }
}

export function timed_out(timeout_ms: number): DowncityError {
  const message = `A call took over ${timeout_ms} ms, so its isolate was stopped. Raise timeout_ms if it needs longer.`;
  return new DowncityError("ISOLATE_TIMEOUT", message);
}

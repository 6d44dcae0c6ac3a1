import type { CallContext } from "@downcity/plugin-api";
import { DowncityError } from "@downcity/workspace";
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
  /** What is left of its time limit, while a timed request is under way. */
  #limit: { left_ms: number; error: () => Error } | undefined;
  #timer: { handle: NodeJS.Timeout; since: number } | undefined;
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
    if (timeout_ms !== undefined) this.#limit = { left_ms: timeout_ms, error: () => timed_out(timeout_ms) };
    this.#update_timer();
    try {
      const reply = await this.#guest.call(method, { ...params, ...this.invocation });
      return (reply as { value?: unknown } | undefined)?.value;
    } finally {
      this.#limit = undefined;
      this.#update_timer();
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
    const limit = this.#limit;
    if (this.#timer) {
      clearTimeout(this.#timer.handle);
      if (limit) limit.left_ms -= performance.now() - this.#timer.since;
      this.#timer = undefined;
    }
    if (!limit || this.#waits > 0) return;
    const handle = setTimeout(() => this.#guest.end(limit.error()), Math.max(limit.left_ms, 0));
    this.#timer = { handle, since: performance.now() };
  }
}

export function timed_out(timeout_ms: number): DowncityError {
  const message = `A call took over ${timeout_ms} ms, so its isolate was stopped. Raise timeout_ms if it needs longer.`;
  return new DowncityError("ISOLATE_TIMEOUT", message);
}

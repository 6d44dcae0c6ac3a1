import { ignore, in_background } from "@downcity/support";
import type { Limits } from "../options.ts";

/** Holds what clients may come back for: up to `max_resumable` values, for `resume_ms` or until the server closes. */
export class ResumeCache<Value> {
  readonly #entries = new Map<string, { value: Value; timer: ReturnType<typeof setTimeout> }>();
  readonly #limits: Limits;
  readonly #closed: AbortSignal;
  readonly #on_drop: (value: Value) => void;

  constructor(limits: Limits, closed: AbortSignal, on_drop: (value: Value) => void = ignore) {
    this.#limits = limits;
    this.#closed = closed;
    this.#on_drop = on_drop;
    closed.addEventListener("abort", () => this.#entries.keys().forEach(this.#drop));
  }

  get(key: string): Value | undefined {
    return this.#entries.get(key)?.value;
  }

  /** Keeps the value from now on, in place of any other. */
  set(key: string, value: Value): void {
    this.take(key);
    this.#entries.set(key, { value, timer: in_background(setTimeout(() => this.#drop(key), this.#limits.resume_ms)) });
    const [oldest = key] = this.#entries.keys();
    if (this.#closed.aborted || this.#entries.size > this.#limits.max_resumable) this.#drop(oldest);
  }

  /** Stops keeping the value, without dropping it. */
  take(key: string): Value | undefined {
    const entry = this.#entries.get(key);
    clearTimeout(entry?.timer);
    this.#entries.delete(key);
    return entry?.value;
  }

  readonly #drop = (key: string): void => this.#on_drop(this.take(key) as Value);
}

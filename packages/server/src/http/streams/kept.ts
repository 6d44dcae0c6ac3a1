import { in_background } from "@downcity/support";
import type { Limits } from "../options.ts";

/** What is held for clients that may come back: for a while, and only so many. */
export class Kept<Value> {
  readonly #entries = new Map<string, { value: Value; timer: ReturnType<typeof setTimeout> }>();
  readonly #limits: Limits;
  readonly #on_drop: ((value: Value) => void) | undefined;

  constructor(limits: Limits, on_drop?: (value: Value) => void) {
    this.#limits = limits;
    this.#on_drop = on_drop;
  }

  get(key: string): Value | undefined {
    return this.#entries.get(key)?.value;
  }

  /** Keeps the value from now on, in place of any other. */
  set(key: string, value: Value): void {
    this.take(key);
    this.#entries.set(key, { value, timer: in_background(setTimeout(() => this.#drop(key), this.#limits.resume_ms)) });
    const [oldest = key] = this.#entries.keys();
    if (this.#entries.size > this.#limits.max_resumable) this.#drop(oldest);
  }

  /** Stops keeping the value, without dropping it. */
  take(key: string): Value | undefined {
    const entry = this.#entries.get(key);
    clearTimeout(entry?.timer);
    this.#entries.delete(key);
    return entry?.value;
  }

  clear(): void {
    for (const key of this.#entries.keys()) this.#drop(key);
  }

  #drop(key: string): void {
    const value = this.take(key) as Value;
    this.#on_drop?.(value);
  }
}

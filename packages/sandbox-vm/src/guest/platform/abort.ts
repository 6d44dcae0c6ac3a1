import { guarded } from "./timers.ts";

type Listener = (event: { type: "abort"; target: AbortSignal }) => void;

const FIRE = Symbol("fire");

export class AbortSignal {
  aborted = false;
  reason: unknown;
  onabort: Listener | null = null;
  readonly #listeners = new Set<Listener>();

  static abort(reason?: unknown): AbortSignal {
    return new AbortSignal()[FIRE](reason);
  }

  static timeout(ms: number): AbortSignal {
    const signal = new AbortSignal();
    setTimeout(() => signal[FIRE](new DOMException("The operation timed out.", "TimeoutError")), ms).unref();
    return signal;
  }

  static any(sources: Iterable<AbortSignal>): AbortSignal {
    const signal = new AbortSignal();
    for (const source of sources) {
      if (source.aborted) return signal[FIRE](source.reason);
      source.addEventListener("abort", () => signal[FIRE](source.reason));
    }
    return signal;
  }

  addEventListener(type: string, listener: Listener): void {
    if (type === "abort") this.#listeners.add(listener);
  }

  removeEventListener(_type: string, listener: Listener): void {
    this.#listeners.delete(listener);
  }

  throwIfAborted(): void {
    if (this.aborted) throw this.reason;
  }

  [FIRE](reason: unknown = new DOMException("This operation was aborted", "AbortError")): this {
    if (this.aborted) return this;
    this.aborted = true;
    this.reason = reason;
    for (const listener of [this.onabort, ...this.#listeners])
      guarded(() => listener?.({ type: "abort", target: this }));
    this.#listeners.clear();
    return this;
  }
}

export class AbortController {
  readonly signal = new AbortSignal();

  abort(reason?: unknown): void {
    this.signal[FIRE](reason);
  }
}

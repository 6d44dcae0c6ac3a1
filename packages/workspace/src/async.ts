// Timeouts, aborts and queues, for Downcity's own packages. This loads nothing from Node.
import { type Awaitable, MAX_TIMER_MS } from "./protocol/index.ts";

/** Settles as `work` does, but rejects with the signal's reason `grace_ms` after an abort that `work` ignores. */
export function abortable<T>(work: Promise<T>, signal: AbortSignal | undefined, grace_ms = 0): Promise<T> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    let timer: ReturnType<typeof setTimeout> | undefined;
    const abort = () => {
      if (grace_ms === 0) reject(signal.reason);
      else timer = setTimeout(() => reject(signal.reason), grace_ms);
    };
    signal.addEventListener("abort", abort);
    const clean_up = () => {
      signal.removeEventListener("abort", abort);
      clearTimeout(timer);
    };
    if (signal.aborted) abort();
    work.then(resolve, reject).then(clean_up);
  });
}

/** Settles as `work` does, or once `ms` have passed, as `on_timeout` does. Without that, it resolves to undefined. */
export async function within<T, Late = undefined>(
  ms: number,
  work: Awaitable<T>,
  on_timeout = () => undefined as Late,
): Promise<T | Late> {
  let timer: ReturnType<typeof setTimeout> | undefined;
  const late = new Promise((resolve) => {
    timer = setTimeout(resolve, Math.min(ms, MAX_TIMER_MS));
  });
  try {
    return await Promise.race([work, late.then(on_timeout)]);
  } finally {
    clearTimeout(timer);
  }
}

/** Runs tasks one at a time, in the order given. */
export class Queue {
  #tail: Promise<void> | undefined;

  /** Resolves when the tasks given so far have ended. Undefined if there are none. */
  get pending(): Promise<void> | undefined {
    return this.#tail;
  }

  run<T>(task: () => Awaitable<T>): Promise<T> {
    const result = (this.#tail ?? Promise.resolve()).then(task);
    const clear = () => {
      if (this.#tail === tail) this.#tail = undefined;
    };
    const tail = result.then(clear, clear);
    this.#tail = tail;
    return result;
  }
}

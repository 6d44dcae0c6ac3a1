import { type Awaitable, MAX_TIMER_MS } from "@downcity/workspace/protocol";

/** Settles as `work` does, but rejects with the signal's reason `grace_ms` after an abort that `work` ignores. */
export function abortable<T>(work: Promise<T>, signal: AbortSignal, grace_ms = 0): Promise<T> {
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

/** Settles as `work` does, or as `on_timeout` does once `ms` have passed. */
export async function within<T>(ms: number, work: Awaitable<T>, on_timeout: () => T): Promise<T> {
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

export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  let timer: ReturnType<typeof setTimeout>;
  const slept = new Promise<void>((resolve) => {
    timer = setTimeout(resolve, ms);
  });
  return signal ? abortable(slept, signal).finally(() => clearTimeout(timer)) : slept;
}

/** Lets timers and I/O run. */
export function next_tick(): Promise<void> {
  return new Promise((resolve) => (globalThis.setImmediate ?? setTimeout)(resolve));
}

/** For timers that must not keep the process alive. */
export function in_background<Timer extends { unref?(): unknown }>(timer: Timer): Timer {
  timer.unref?.();
  return timer;
}

export function ignore(): void {}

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

/** Counts work under way, so that tear-down can wait for it. */
export class Activity {
  /** Called each time that the last piece of work ends. */
  on_idle: (() => void) | undefined;
  #count = 0;
  #idle: PromiseWithResolvers<void> | undefined;

  get busy(): boolean {
    return this.#count > 0;
  }

  begin(): void {
    this.#count++;
  }

  end(): void {
    if (--this.#count > 0) return;
    this.#idle?.resolve();
    this.#idle = undefined;
    this.on_idle?.();
  }

  track<T>(work: PromiseLike<T>): PromiseLike<T> {
    const end = () => this.end();
    this.begin();
    work.then(end, end);
    return work;
  }

  idle(): Promise<void> {
    if (!this.busy) return Promise.resolve();
    this.#idle ??= Promise.withResolvers();
    return this.#idle.promise;
  }
}

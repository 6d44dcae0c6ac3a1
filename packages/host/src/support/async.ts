import { type Awaitable, MAX_TIMER_MS } from "@downcity/workspace/protocol";

export { MAX_TIMER_MS };

export function is_promise<T>(value: Awaitable<T>): value is PromiseLike<T> {
  return typeof (value as PromiseLike<T> | undefined)?.then === "function";
}

const stop_listeners = new WeakMap<AbortSignal, Set<() => void>>();

/** A controller whose signal `on_abort` can wait on many times over, without the cost of an event listener each time. */
export function busy_controller(): AbortController {
  const controller = new AbortController();
  const { signal } = controller;
  const listeners = new Set<() => void>();
  stop_listeners.set(signal, listeners);
  const abort = (reason: unknown) => {
    if (signal.aborted) return;
    controller.abort(reason);
    for (const listener of listeners) listener();
  };
  return { signal, abort };
}

/** Returns the function that takes the listener off again. */
export function on_abort(signal: AbortSignal, listener: () => void): () => void {
  const listeners = stop_listeners.get(signal)?.add(listener);
  if (listeners) return () => listeners.delete(listener);
  signal.addEventListener("abort", listener);
  return () => signal.removeEventListener("abort", listener);
}

/** Settles as `work` does, but rejects with the signal's reason `grace_ms` after an abort that `work` ignores. */
export function abortable<T>(work: Promise<T>, signal: AbortSignal, grace_ms = 0): Promise<T> {
  return new Promise((resolve, reject) => {
    let timer: ReturnType<typeof setTimeout> | undefined;
    const abort = () => {
      if (grace_ms === 0) reject(signal.reason);
      else timer = setTimeout(() => reject(signal.reason), grace_ms);
    };
    const stop_listening = on_abort(signal, abort);
    const clean_up = () => {
      stop_listening();
      if (timer) clearTimeout(timer);
    };
    if (signal.aborted) abort();
    work.then(
      (value) => {
        clean_up();
        resolve(value);
      },
      (error) => {
        clean_up();
        reject(error);
      },
    );
  });
}

/** Settles as `work` does, or as `on_timeout` does once `ms` have passed. */
export async function within<T>(ms: number, work: Awaitable<T>, on_timeout: () => T): Promise<T> {
  if (!is_promise(work)) return work;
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

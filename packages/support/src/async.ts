import { abortable } from "@downcity/workspace/async";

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

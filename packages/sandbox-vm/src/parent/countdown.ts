/** A time limit that can be paused. It starts with `resume`. */
export class Countdown {
  #left_ms: number;
  #running: { since: number; timer: NodeJS.Timeout } | undefined;
  readonly #on_end: () => void;

  constructor(ms: number, on_end: () => void) {
    this.#left_ms = ms;
    this.#on_end = on_end;
  }

  resume(): void {
    this.#running ??= { since: performance.now(), timer: setTimeout(this.#on_end, Math.max(this.#left_ms, 0)) };
  }

  pause(): void {
    if (!this.#running) return;
    clearTimeout(this.#running.timer);
    this.#left_ms -= performance.now() - this.#running.since;
    this.#running = undefined;
  }
}

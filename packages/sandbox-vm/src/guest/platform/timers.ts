import { hooks, native } from "./native.ts";

type Callback = (...args: unknown[]) => void;

const timers = new Map<number, Timer>();
let last_id = 0;
let alarm_at = Infinity;

class Timer {
  readonly id = ++last_id;
  readonly run: () => void;
  readonly delay: number;
  readonly repeats: boolean;
  due = 0;
  held = true;

  constructor(run: () => void, delay: unknown, repeats: boolean) {
    this.run = run;
    this.delay = Math.max(Number(delay) || 0, 0);
    this.repeats = repeats;
    this.refresh();
  }

  refresh(): this {
    this.due = Date.now() + this.delay;
    timers.set(this.id, this);
    arm(this.due);
    return this;
  }

  ref(): this {
    this.held = true;
    return this;
  }

  unref(): this {
    this.held = false;
    return this;
  }

  [Symbol.toPrimitive](): number {
    return this.id;
  }
}

function arm(due: number): void {
  if (due >= alarm_at) return;
  alarm_at = due;
  native("wake_after", due - Date.now());
}

/** Enough turns of the microtask queue for the promise chains that one timer starts to run before the next timer. */
async function settle(): Promise<void> {
  for (let turn = 0; turn < 50; turn++) await undefined;
}

async function fire(): Promise<void> {
  const now = Date.now();
  const due = [...timers.values()].filter((timer) => timer.due <= now).sort((a, b) => a.due - b.due);
  for (const timer of due) {
    if (!timers.delete(timer.id)) continue;
    if (timer.repeats) timer.refresh();
    guarded(timer.run);
    await settle();
  }
  alarm_at = Infinity;
  arm(timers.values().reduce((first, timer) => Math.min(first, timer.due), Infinity));
}

/** Runs a callback that has no caller to throw to. */
export function guarded(run: () => void): void {
  try {
    run();
  } catch (error) {
    hooks.unhandled?.(error);
  }
}

/** Whether a timer is set that would keep Node running. */
export function has_timers(): boolean {
  return timers.values().some((timer) => timer.held);
}

hooks.wake = () => void fire();

const clear = (timer: unknown) => void timers.delete(Number(timer));

export const timer_globals = {
  setTimeout: (run: Callback, ms?: number, ...args: unknown[]) => new Timer(() => run(...args), ms, false),
  setInterval: (run: Callback, ms?: number, ...args: unknown[]) => new Timer(() => run(...args), ms, true),
  setImmediate: (run: Callback, ...args: unknown[]) => new Timer(() => run(...args), 0, false),
  clearTimeout: clear,
  clearInterval: clear,
  clearImmediate: clear,
  queueMicrotask: (run: () => void) => void Promise.resolve().then(() => guarded(run)),
};

// Moves this process's clock by the recorded pauses, and tells the server the time with each request.
import { setTimeout as sleep } from "node:timers/promises";

/** Timers this long, such as the one by which pi-coding keeps its cache warm, run on the recording's time. */
const LONG_TIMER_MS = 60_000;
const CALM_MS = 250;

export function install_clock() {
  const real = { now: Date.now, fetch, setTimeout, clearTimeout };
  const timers = new Map();
  let [seconds, next_seconds, requests] = [0, 0, 0];

  Date.now = () => real.now() + Math.round(seconds * 1000);
  globalThis.setTimeout = (callback, ms, ...args) => {
    const timer = real.setTimeout(callback, ms, ...args);
    if (ms >= LONG_TIMER_MS) timers.set(timer, { due: seconds + ms / 1000, run: () => callback(...args) });
    return timer;
  };
  globalThis.clearTimeout = (timer) => {
    timers.delete(timer);
    real.clearTimeout(timer);
  };
  globalThis.fetch = async (url, options) => {
    const headers = new Headers(options.headers);
    headers.set("x-replay-seconds", seconds);
    requests++;
    const response = await real.fetch(url, { ...options, headers }).finally(() => requests--);
    next_seconds = Number(response.headers.get("x-replay-next-seconds") ?? next_seconds);
    return response;
  };

  return {
    /** Within a turn, the pause before a step passes while the tools of the step before it run. */
    tool_ended() {
      seconds = Math.max(seconds, next_seconds);
    },
    /** Between turns. */
    async wait_until(end) {
      for (;;) {
        const [timer, first] = [...timers].sort(([, a], [, b]) => a.due - b.due)[0] ?? [];
        if (!first || first.due > end) break;
        seconds = Math.max(seconds, first.due);
        clearTimeout(timer);
        first.run();
        do await sleep(CALM_MS);
        while (requests > 0);
        await sleep(CALM_MS);
      }
      seconds = end;
    },
    restart() {
      [seconds, next_seconds] = [0, 0];
      timers.clear();
    },
  };
}

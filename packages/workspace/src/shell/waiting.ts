import { MAX_TIMER_MS } from "../protocol/timers.ts";

/** Settles as `work` does, or rejects with the signal's reason if that comes first. */
export function unless_aborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort, { once: true });
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

/** Resolves to what `work` gives, or to undefined after `ms`. */
export async function within<T>(ms: number, work: Promise<T>, signal?: AbortSignal): Promise<T | undefined> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<undefined>((resolve) => {
    timer = setTimeout(resolve, Math.min(ms, MAX_TIMER_MS), undefined);
  });
  try {
    return await unless_aborted(Promise.race([work, late]), signal);
  } finally {
    clearTimeout(timer);
  }
}

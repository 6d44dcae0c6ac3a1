import { sleep } from "@downcity/support";
import { DowncityError, type StorageKey, type StorageScope } from "@downcity/workspace/protocol";

const TIMEOUT_MS = 60_000;

/** Runs a short task while no other process holds `key`, an empty log that serves as a mutex. */
export async function with_lock<T>(scope: StorageScope, key: StorageKey, task: () => Promise<T>): Promise<T> {
  const deadline = Date.now() + TIMEOUT_MS;
  let lease = await scope.lease(key);
  for (let wait_ms = 2; !lease; wait_ms = Math.min(wait_ms * 2, 50)) {
    if (Date.now() > deadline) {
      const message = `Another process has held ${key.join("/")} for a minute. End that process, or try again.`;
      throw new DowncityError("STORAGE_BUSY", message);
    }
    await sleep(wait_ms * Math.random());
    lease = await scope.lease(key);
  }
  try {
    return await task();
  } finally {
    await lease.release();
  }
}

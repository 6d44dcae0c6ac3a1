import { sleep } from "@downcity/support";
import type { DowncityError, StorageScope } from "@downcity/workspace/protocol";
import { inbox_key, running_key, session_key } from "../keys.ts";
import { LOCK_POLL_MS, LOCK_TRIES, log_locked } from "./controller.ts";
import { listeners_key, live_key } from "./live/format.ts";

interface ClosingLog {
  readonly scope: StorageScope;
  readonly id: string;
  readonly what: string;
  readonly shared: boolean;
  /** Ends the work on the log, wherever that can be reached. It is called again if the lease is still held. */
  close(): Promise<void>;
  not_found(): Promise<DowncityError>;
}

/** Runs a task that moves or removes a log. The lease is taken without reading it, so that a damaged one can go too. */
export async function with_log_closed(log: ClosingLog, task: () => Promise<void>): Promise<void> {
  const { scope, id } = log;
  for (let tries = 0; tries < LOCK_TRIES; tries++) {
    await log.close();
    const lease = await scope.lease(session_key(id));
    if (!lease) {
      await sleep(LOCK_POLL_MS);
      continue;
    }
    try {
      // Taking the lease of a log that is gone has made it again, empty.
      await (lease.offset === 0 ? scope.remove(session_key(id)) : task());
      const companions = log.shared ? [inbox_key, running_key, live_key, listeners_key] : [];
      await Promise.all(companions.map((key) => scope.remove(key(id))));
    } finally {
      await lease.release();
    }
    if (lease.offset === 0) throw await log.not_found();
    return;
  }
  throw log_locked(log.what);
}

import { is_downcity_error, message_of } from "@downcity/workspace/protocol";
import { in_background } from "../support/async.ts";
import { RUNNING, running_key, session_key } from "./keys.ts";
import type { SessionStore } from "./store.ts";

const SWEEP_MS = 2000;

/** With shared storage: carries on the turns of hosts that died, even those that nobody is waiting for. */
export function start_rescuing(store: SessionStore): () => Promise<void> {
  let sweeping: Promise<void> | undefined;
  const timer = setInterval(() => {
    sweeping ??= sweep(store).finally(() => {
      sweeping = undefined;
    });
  }, SWEEP_MS);
  in_background(timer);
  return async () => {
    clearInterval(timer);
    await sweeping;
  };
}

async function sweep(store: SessionStore): Promise<void> {
  const { scope, host } = store;
  const log = (error: unknown) => host.logger.debug(`A turn could not be taken over: ${message_of(error)}`);
  const rescue = async (id: string) => {
    // Trying the lease costs far less than reading a log whose writer turns out to live.
    const lease = await scope.lease(session_key(id));
    if (!lease) return;
    await lease.release();
    await store.custody(id).rescue();
  };
  const running = await scope.list(RUNNING).catch((error) => void log(error));
  for (const { name: id } of running ?? []) {
    if (host.signal.aborted) return;
    await rescue(id)
      .catch((error) =>
        is_downcity_error(error) && error.code.startsWith("SESSION_") ? scope.remove(running_key(id)) : log(error),
      )
      .catch(log);
  }
}

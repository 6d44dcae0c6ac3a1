import type { Logger } from "@downcity/plugin-api";
import { in_background } from "@downcity/support";
import { is_downcity_error, message_of, type StorageScope } from "@downcity/workspace/protocol";
import { RUNNING, running_key, session_key } from "../keys.ts";

export interface Rescuer {
  readonly scope: StorageScope;
  readonly logger: Logger;
  readonly signal: AbortSignal;
  /** Becomes the writer of a session that seems to have none, and carries its work on. */
  rescue(id: string): Promise<void>;
}

const SWEEP_MS = 2000;

/** With shared storage: carries on the work of hosts that died, even work that nobody is waiting for. */
export function start_rescuing(rescuer: Rescuer): () => Promise<void> {
  let sweeping: Promise<void> | undefined;
  const timer = setInterval(() => {
    sweeping ??= sweep(rescuer).finally(() => {
      sweeping = undefined;
    });
  }, SWEEP_MS);
  in_background(timer);
  return async () => {
    clearInterval(timer);
    await sweeping;
  };
}

async function sweep({ scope, logger, signal, rescue }: Rescuer): Promise<void> {
  const log = (error: unknown) => logger.debug(`A session could not be taken over: ${message_of(error)}`);
  const check = async (id: string) => {
    // Trying the lease costs far less than reading a log whose writer turns out to live.
    const lease = await scope.lease(session_key(id));
    if (!lease) return;
    await lease.release();
    await rescue(id);
  };
  const running = await scope.list(RUNNING).catch((error) => void log(error));
  for (const { name: id } of running ?? []) {
    if (signal.aborted) return;
    await check(id)
      .catch((error) =>
        is_downcity_error(error) && error.code.startsWith("SESSION_") ? scope.remove(running_key(id)) : log(error),
      )
      .catch(log);
  }
}

import { existsSync } from "node:fs";
import { DowncityError } from "../../protocol/errors.ts";
import type { SandboxCommand, SandboxContext, SandboxInstance, SandboxProcess } from "../../protocol/sandbox.ts";
import { remove_folder } from "../remove.ts";
import type { Backend } from "./enclosure.ts";
import { sandbox_closed, sandbox_lost } from "./errors.ts";
import { Generation } from "./generation.ts";
import { writable_roots } from "./grants.ts";
import { recover } from "./protection.ts";
import { make_scratch, type Scratch } from "./scratch.ts";

const MOST_ATTEMPTS = 3;
const MOST_LAUNCHES = 10;

/**
 * Makes a sandbox instance of anything that can start a POSIX `sh`. Read-only commands have an enclosure and a temp
 * folder of their own. Each enclosure starts with its first command.
 */
export function supervise(context: SandboxContext, backend: Backend): SandboxInstance {
  const [writing, reading] = [keep_enclosure(context, backend, false), keep_enclosure(context, backend, true)];
  return {
    spawn: (command) => (command.read_only ? reading : writing).spawn(command),
    async close() {
      const closed = await Promise.allSettled([writing.close(), reading.close()]);
      for (const result of closed) if (result.status === "rejected") throw result.reason;
    },
  };
}

/** Runs commands in one enclosure, and replaces it when it has died or no longer matches the policy. */
function keep_enclosure(context: SandboxContext, backend: Backend, read_only: boolean): SandboxInstance {
  const lifetime = new AbortController();
  const alive = new Set<Generation>();
  let current: Generation | undefined;
  let starting: Promise<void> | undefined;
  let scratch: Scratch | undefined;
  let closing: Promise<void> | undefined;

  /** A command that never started is tried again: first on another worker, then in a new enclosure. */
  async function spawn(command: SandboxCommand): Promise<SandboxProcess> {
    for (let attempt = 1; ; attempt++) {
      const generation = await current_generation();
      try {
        scratch?.git.update();
        return await generation.spawn(command);
      } catch (error) {
        if (attempt === MOST_ATTEMPTS) throw error;
        await (attempt === 1 ? generation.supervisor.check() : generation.supervisor.close(sandbox_lost()));
      }
    }
  }

  async function close(): Promise<void> {
    lifetime.abort(sandbox_closed());
    await starting?.catch(() => {});
    const closed = await Promise.allSettled([...alive].map((each) => each.supervisor.close(sandbox_closed())));
    if (scratch) await remove_folder(scratch.root);
    for (const result of closed) if (result.status === "rejected") throw result.reason;
  }

  async function current_generation(): Promise<Generation> {
    for (let launches = 0; launches <= MOST_LAUNCHES; launches++) {
      lifetime.signal.throwIfAborted();
      if (current?.can_enforce(context.policy())) return current;
      starting ??= start().finally(() => {
        starting = undefined;
      });
      await starting;
    }
    throw new DowncityError(
      "SANDBOX_RESTARTED",
      "Protected files, such as git's config, change faster than the sandbox can start. Try again once they rest.",
    );
  }

  async function start(): Promise<void> {
    await current?.closing;
    current = undefined;
    recover(context);
    // The system clears old temp files, even those of a host that is still running.
    if (!scratch || !existsSync(scratch.empty) || !existsSync(scratch.temp)) {
      if (scratch) await remove_folder(scratch.root);
      scratch = await make_scratch(context, writable_roots(context, backend.grants));
    }
    const launch = { policy: context.policy(), scratch, signal: lifetime.signal, read_only };
    const generation: Generation = await Generation.start(context, backend, launch, () => alive.delete(generation));
    alive.add(generation);
    current = generation;
  }

  return { spawn, close: () => (closing ??= close()) };
}

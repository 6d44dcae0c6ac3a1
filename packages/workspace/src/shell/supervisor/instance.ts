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

/** Makes a sandbox instance of anything that can start a POSIX `sh`. Its enclosure starts with the first command. */
export function supervise(context: SandboxContext, backend: Backend): SandboxInstance {
  return new SupervisedInstance(context, backend);
}

class SupervisedInstance implements SandboxInstance {
  readonly #context: SandboxContext;
  readonly #backend: Backend;
  readonly #lifetime = new AbortController();
  readonly #alive = new Set<Generation>();
  #current: Generation | undefined;
  #starting: Promise<void> | undefined;
  #scratch: Scratch | undefined;
  #closing: Promise<void> | undefined;

  constructor(context: SandboxContext, backend: Backend) {
    this.#context = context;
    this.#backend = backend;
  }

  /** A command that never started is tried again: first on another worker, then in a new enclosure. */
  async spawn(command: SandboxCommand): Promise<SandboxProcess> {
    for (let attempt = 1; ; attempt++) {
      const generation = await this.#current_generation();
      try {
        this.#scratch?.git.update();
        return await generation.spawn(command);
      } catch (error) {
        if (attempt === MOST_ATTEMPTS) throw error;
        await (attempt === 1 ? generation.supervisor.check() : generation.supervisor.close(sandbox_lost()));
      }
    }
  }

  close(): Promise<void> {
    this.#closing ??= this.#close();
    return this.#closing;
  }

  async #close(): Promise<void> {
    this.#lifetime.abort(sandbox_closed());
    await this.#starting?.catch(() => {});
    const closed = await Promise.allSettled([...this.#alive].map((each) => each.supervisor.close(sandbox_closed())));
    if (this.#scratch) await remove_folder(this.#scratch.root);
    for (const result of closed) if (result.status === "rejected") throw result.reason;
  }

  async #current_generation(): Promise<Generation> {
    for (let launches = 0; launches <= MOST_LAUNCHES; launches++) {
      this.#lifetime.signal.throwIfAborted();
      if (this.#current?.can_enforce(this.#context.policy())) return this.#current;
      this.#starting ??= this.#start().finally(() => {
        this.#starting = undefined;
      });
      await this.#starting;
    }
    throw new DowncityError(
      "SANDBOX_RESTARTED",
      "Protected files, such as git's config, change faster than the sandbox can start. Try again once they rest.",
    );
  }

  async #start(): Promise<void> {
    const context = this.#context;
    await this.#current?.closing;
    this.#current = undefined;
    recover(context);
    // The system clears old temp files, even those of a host that is still running.
    if (!this.#scratch || !existsSync(this.#scratch.empty) || !existsSync(this.#scratch.temp)) {
      if (this.#scratch) await remove_folder(this.#scratch.root);
      this.#scratch = await make_scratch(context, writable_roots(context, this.#backend.grants));
    }
    const launch = { policy: context.policy(), scratch: this.#scratch, signal: this.#lifetime.signal };
    const generation: Generation = await Generation.start(context, this.#backend, launch, () =>
      this.#alive.delete(generation),
    );
    this.#alive.add(generation);
    this.#current = generation;
  }
}

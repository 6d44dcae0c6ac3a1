import { existsSync } from "node:fs";
import { Queue } from "../../async.ts";
import { DowncityError, is_downcity_error } from "../../protocol/errors.ts";
import type {
  SandboxCommand,
  SandboxContext,
  SandboxInstance,
  SandboxProcess,
  Widening,
} from "../../protocol/sandbox.ts";
import { remove_folder } from "../remove.ts";
import { widened_network } from "../widening.ts";
import type { Backend, Launch } from "./enclosure.ts";
import { sandbox_closed, sandbox_lost } from "./errors.ts";
import { Generation } from "./generation.ts";
import { resolve_grants, writable_roots } from "./grants.ts";
import { recover } from "./protection.ts";
import { Relay } from "./relay.ts";
import { make_scratch, type Scratch } from "./scratch.ts";

const MOST_ATTEMPTS = 3;
const MOST_LAUNCHES = 10;
/** Another enclosure would refuse the command too. */
const REFUSALS = ["PORT_IN_USE", "SANDBOX_UNAVAILABLE"];

/** What an enclosure's commands may reach. */
interface Reach extends Pick<Launch, "read_only" | "grants" | "network"> {
  /** The temp folder, where it is another enclosure's. */
  readonly temp?: string;
}

type ManagedEnclosure = ReturnType<typeof manage_enclosure>;

/**
 * Makes a sandbox instance of anything that can start a POSIX `sh`. Read-only commands have an enclosure and a temp
 * folder of their own. Each enclosure starts with its first command.
 */
export function supervise(context: SandboxContext, backend: Backend): SandboxInstance {
  const { grants, network = false } = backend;
  const writing = manage_enclosure(context, backend, { read_only: false, grants, network });
  const reading = manage_enclosure(context, backend, { read_only: true, grants, network });
  const all = new Set([writing, reading]);

  /**
   * Runs the command in its own enclosure, which ends with it. Only the temp folder is shared, so other commands cannot
   * reach its shells.
   */
  async function spawn_widened(
    command: SandboxCommand,
    allow: Widening,
    usual: ManagedEnclosure,
  ): Promise<SandboxProcess> {
    const { write } = resolve_grants(context, { write_paths: allow.write }, "allow.write");
    const widened = manage_enclosure(context, backend, {
      read_only: usual === reading,
      grants: { ...grants, write: [...grants.write, ...write] },
      network: widened_network(network, allow.network),
      temp: (await usual.scratch()).temp,
    });
    all.add(widened);
    const close = () => widened.close().finally(() => all.delete(widened));
    const child = await widened.spawn(command).catch((error) => close().then(() => Promise.reject(error)));
    const exited = child.exited.finally(close);
    exited.catch(() => {});
    return { ...child, exited, kill: () => child.kill().then(close) };
  }

  return {
    spawn(command) {
      const usual = command.read_only ? reading : writing;
      return command.allow ? spawn_widened(command, command.allow, usual) : usual.spawn(command);
    },
    async temp_folder() {
      const { temp } = await writing.scratch();
      return { path: backend.temp_path ?? temp, host_path: temp };
    },
    async close() {
      const closed = await Promise.allSettled([...all].map((each) => each.close()));
      for (const result of closed) if (result.status === "rejected") throw result.reason;
    },
  };
}

/** Runs commands in one enclosure, and replaces it when it has died or no longer matches the policy. */
function manage_enclosure(context: SandboxContext, backend: Backend, { temp, ...reach }: Reach) {
  const lifetime = new AbortController();
  const alive = new Set<Generation>();
  const scratch_queue = new Queue();
  let current: { generation: Generation; relay: Relay | undefined } | undefined;
  let starting: Promise<void> | undefined;
  let scratch: Scratch | undefined;
  let closing: Promise<void> | undefined;

  /** A command that never started is tried again: first on another worker, then in a new enclosure. */
  async function spawn(command: SandboxCommand): Promise<SandboxProcess> {
    for (let attempt = 1; ; attempt++) {
      const { generation, relay } = await current_generation();
      try {
        scratch?.git.update();
        return await (relay?.spawn(command, (relayed) => generation.spawn(relayed)) ?? generation.spawn(command));
      } catch (error) {
        if (attempt === MOST_ATTEMPTS || REFUSALS.some((code) => is_downcity_error(error, code))) throw error;
        await (attempt === 1 ? generation.supervisor.check() : generation.supervisor.close(sandbox_lost()));
      }
    }
  }

  async function close(): Promise<void> {
    lifetime.abort(sandbox_closed());
    await starting?.catch(() => {});
    const closed = await Promise.allSettled([...alive].map((each) => each.supervisor.close(sandbox_closed())));
    await scratch_queue.pending;
    if (scratch) await remove_folder(scratch.root);
    for (const result of closed) if (result.status === "rejected") throw result.reason;
  }

  async function current_generation() {
    for (let launches = 0; launches <= MOST_LAUNCHES; launches++) {
      lifetime.signal.throwIfAborted();
      if (current?.generation.can_enforce(context.policy())) return current;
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

  /** Makes the scratch folder, and makes it again if the system has cleared old temp files meanwhile. */
  async function ensure_scratch(): Promise<Scratch> {
    lifetime.signal.throwIfAborted();
    if (scratch && existsSync(scratch.empty) && existsSync(scratch.temp)) return scratch;
    if (scratch) await remove_folder(scratch.root);
    scratch = { ...(await make_scratch(context, writable_roots(context, reach.grants))), ...(temp && { temp }) };
    return scratch;
  }

  async function start(): Promise<void> {
    await current?.generation.closing;
    current = undefined;
    recover(context);
    const scratch = await scratch_queue.run(ensure_scratch);
    const relay = backend.relays && new Relay(backend.relays, scratch, reach.network);
    const listen_on_loopback = async () => (relay as Relay).listen_on_loopback();
    const launch = { ...reach, policy: context.policy(), scratch, signal: lifetime.signal, listen_on_loopback };
    let generation: Generation | undefined;
    const on_close = () => {
      relay?.close();
      if (generation) alive.delete(generation);
    };
    try {
      generation = await Generation.start(context, backend, launch, on_close);
      alive.add(generation);
      await relay?.start(generation.supervisor.run.bind(generation.supervisor));
    } catch (error) {
      await generation?.supervisor.close(sandbox_lost());
      on_close();
      throw error;
    }
    current = { generation, relay };
  }

  return { spawn, scratch: () => scratch_queue.run(ensure_scratch), close: () => (closing ??= close()) };
}

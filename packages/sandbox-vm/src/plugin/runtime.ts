import type { AgentContext, CallContext, EnterContext } from "@downcity/plugin-api";
import { Queue, within } from "@downcity/workspace/async";
import type { Guest } from "../parent/guest.ts";
import { IsolateLauncher } from "../parent/launcher.ts";
import type { ScopeInfo } from "../wire/plugin.ts";
import { type Call, type Lent, timed_out } from "./call.ts";
import type { Grants } from "./grants.ts";
import type { PluginLimits } from "./options.ts";
import type { Scope } from "./services/context.ts";
import { Services } from "./services.ts";
import { MANIFEST, type Manifest, read } from "./shapes.ts";

interface Source {
  path: string;
  code: string;
  options: unknown;
  grants: Grants;
  limits: PluginLimits;
}

/** One isolate, from its start until it fails. */
interface Instance {
  guest: Guest;
  services: Services;
  manifest: Manifest;
  set_up: Map<Scope, Promise<unknown>>;
}

/** A plugin that was loaded but not started frees its process after this long. */
const UNSTARTED_MS = 30_000;

/** Keeps one plugin's isolate. After a failure, the next call gets a new one, on which the set-up runs again. */
export class Runtime {
  readonly grants: Grants;
  readonly limits: PluginLimits;
  readonly #source: Source;
  readonly #starts = new Map<AgentContext, Scope>();
  #launcher = new IsolateLauncher();
  #instance: Promise<Instance> | undefined;
  #unstarted: NodeJS.Timeout | undefined;
  #last_id = 0;

  constructor(source: Source) {
    this.#source = source;
    this.grants = source.grants;
    this.limits = source.limits;
  }

  async describe(): Promise<Manifest> {
    const { manifest } = await this.#current();
    this.#unstarted = setTimeout(() => this.close(), UNSTARTED_MS).unref();
    return manifest;
  }

  async start(context: AgentContext): Promise<void> {
    clearTimeout(this.#unstarted);
    const scope = { id: ++this.#last_id, context, queue: new Queue() };
    this.#starts.set(context, scope);
    await this.#ready(scope).catch(async (error) => {
      await this.#remove_start(context);
      throw error;
    });
  }

  async stop(context: AgentContext): Promise<void> {
    await this.leave(this.#starts.get(context) as Scope).finally(() => this.#remove_start(context));
  }

  async enter(context: EnterContext): Promise<Scope> {
    const scope = { id: ++this.#last_id, context, queue: new Queue() };
    await this.#ready(scope);
    return scope;
  }

  /** Runs `stop` or `leave_workspace`, unless the isolate that held the scope's state has failed. */
  async leave(scope: Scope): Promise<void> {
    const instance = await this.#instance?.catch(() => undefined);
    if (!instance?.guest.alive || !instance.set_up.delete(scope)) return;
    await this.#send(instance, "tear_down", {}, scope).finally(() => instance.services.close_scope(scope));
  }

  /** Runs some of the plugin's code. `context` is that of the action, command or hook, if this is one. */
  async invoke(
    method: string,
    params: object,
    scope?: Scope,
    context?: Partial<CallContext>,
    { lent = {}, timed = true }: { lent?: Lent; timed?: boolean } = {},
  ): Promise<unknown> {
    const call = Object.assign(await this.begin(scope, context), { lent });
    return call.run(method, params, timed ? this.limits.timeout_ms : undefined).finally(() => call.end());
  }

  /** A call that lasts until its `end`. */
  async begin(scope: Scope | undefined, context: Partial<CallContext> | undefined): Promise<Call> {
    const { services } = await this.#ready(scope);
    if (context?.caller) context.signal?.throwIfAborted();
    return services.begin_call(scope, context);
  }

  /** The scope of the plugin's `start` on the Agent that a context belongs to. */
  agent_scope({ agent_id, plugin_name }: AgentContext): Scope | undefined {
    const matches = ({ context }: Scope) => context.agent_id === agent_id && context.plugin_name === plugin_name;
    return [...this.#starts.values()].findLast(matches);
  }

  async close(): Promise<void> {
    const launcher = this.#launcher;
    this.#launcher = new IsolateLauncher();
    this.#instance = undefined;
    await launcher.close();
  }

  async #remove_start(context: AgentContext): Promise<void> {
    this.#starts.delete(context);
    if (this.#starts.size === 0) await this.close();
  }

  async #ready(scope: Scope | undefined): Promise<Instance> {
    const instance = await this.#current();
    if (!scope) return instance;
    const start = scope.context.workspace_id === undefined ? undefined : this.agent_scope(scope.context);
    if (start) await this.#set_up(instance, start);
    await this.#set_up(instance, scope);
    return instance;
  }

  #set_up(instance: Instance, scope: Scope): Promise<unknown> {
    const known = instance.set_up.get(scope);
    if (known) return known;
    const { agent_id, plugin_name, workspace_id, workspace_path = "", shell } = scope.context;
    const workspace = workspace_id === undefined ? undefined : { workspace_id, workspace_path, has_shell: !!shell };
    const info: ScopeInfo = { scope: scope.id, agent_id, plugin_name, workspace };
    instance.services.open_scope(scope);
    const done = this.#send(instance, "set_up", info, scope).catch((error) => {
      instance.set_up.delete(scope);
      instance.services.close_scope(scope);
      throw error;
    });
    instance.set_up.set(scope, done);
    return done;
  }

  #current(): Promise<Instance> {
    if (this.#instance) return this.#instance;
    const instance = this.#boot(() => {
      if (this.#instance === instance) this.#instance = undefined;
    });
    this.#instance = instance;
    return instance;
  }

  async #boot(on_end: () => void): Promise<Instance> {
    const { path, code, options, grants, limits } = this.#source;
    const services = new Services(grants, limits);
    let guest: Guest | undefined;
    try {
      const { memory_mb, busy_ms, max_message_bytes } = limits;
      guest = await this.#launcher.start("plugin", { memory_mb, busy_ms, max_message_bytes }, services.handlers);
      services.attach(guest);
      void guest.ended.then(on_end);
      const { timeout_ms } = limits;
      const loaded = await within(timeout_ms, guest.call("load", { path, code, options }), () => {
        throw timed_out(timeout_ms);
      });
      const manifest = read(MANIFEST, loaded, "a definition");
      services.plugin_name = manifest.name;
      return { guest, services, manifest, set_up: new Map() };
    } catch (error) {
      guest?.end();
      on_end();
      throw error;
    }
  }

  /** Runs a set-up or a tear-down, whose context is the scope's own. */
  #send({ services }: Instance, method: string, params: object, scope: Scope): Promise<unknown> {
    const call = services.begin_call(scope, undefined);
    return call.run(method, params, this.limits.timeout_ms).finally(() => call.end());
  }
}

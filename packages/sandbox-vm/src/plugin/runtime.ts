import type { AgentContext, CallContext, EnterContext } from "@downcity/plugin-api";
import { DowncityError } from "@downcity/workspace";
import type { Guest } from "../machine/guest.ts";
import { Machine } from "../machine/machine.ts";
import type { Invocation, ScopeInfo } from "../wire/plugin.ts";
import type { Grants } from "./grants.ts";
import type { PluginLimits } from "./options.ts";
import { Services } from "./services.ts";
import { MANIFEST, type Manifest, read } from "./shapes.ts";

/** A start on an Agent, or a stay in a Workspace. The host holds a stay as the plugin's `state`. */
export interface Scope {
  readonly id: number;
  readonly context: AgentContext & Partial<EnterContext>;
}

interface Source {
  path: string;
  code: string;
  options: unknown;
  grants: Grants;
  limits: PluginLimits;
}

/** One isolate, from its start until it fails. */
interface Life {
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
  #machine = new Machine();
  #life: Promise<Life> | undefined;
  #unstarted: NodeJS.Timeout | undefined;
  #last_id = 0;

  constructor(source: Source) {
    this.#source = source;
    this.grants = source.grants;
    this.limits = source.limits;
  }

  async describe(): Promise<Manifest> {
    const { manifest } = await this.#living();
    this.#unstarted = setTimeout(() => this.close(), UNSTARTED_MS).unref();
    return manifest;
  }

  async start(context: AgentContext): Promise<void> {
    clearTimeout(this.#unstarted);
    const scope = { id: ++this.#last_id, context };
    this.#starts.set(context, scope);
    await this.#ready(scope).catch(async (error) => {
      await this.#forget(context);
      throw error;
    });
  }

  async stop(context: AgentContext): Promise<void> {
    await this.leave(this.#starts.get(context) as Scope).finally(() => this.#forget(context));
  }

  async enter(context: EnterContext): Promise<Scope> {
    const scope = { id: ++this.#last_id, context };
    await this.#ready(scope);
    return scope;
  }

  /** Tears down, unless the state went with a failed isolate. */
  async leave(scope: Scope): Promise<void> {
    const life = await this.#life?.catch(() => undefined);
    if (!life?.guest.alive || !life.set_up.delete(scope)) return;
    await this.#send(life, "tear_down", {}, scope).finally(() => life.services.close_scope(scope));
  }

  /** Runs some of the plugin's code. `context` is that of the action or hook, if this is one. */
  async invoke(method: string, params: object, scope?: Scope, context?: Partial<CallContext>): Promise<unknown> {
    return this.#send(await this.#ready(scope), method, params, scope, context);
  }

  async close(): Promise<void> {
    const machine = this.#machine;
    this.#machine = new Machine();
    this.#life = undefined;
    await machine.close();
  }

  async #forget(context: AgentContext): Promise<void> {
    this.#starts.delete(context);
    if (this.#starts.size === 0) await this.close();
  }

  async #ready(scope: Scope | undefined): Promise<Life> {
    const life = await this.#living();
    if (!scope) return life;
    const { agent_id, plugin_name, workspace_id } = scope.context;
    const is_its_start = ({ context }: Scope) => context.agent_id === agent_id && context.plugin_name === plugin_name;
    const start = workspace_id === undefined ? undefined : [...this.#starts.values()].findLast(is_its_start);
    if (start) await this.#set_up(life, start);
    await this.#set_up(life, scope);
    return life;
  }

  #set_up(life: Life, scope: Scope): Promise<unknown> {
    const known = life.set_up.get(scope);
    if (known) return known;
    const { agent_id, plugin_name, workspace_id, workspace_path = "", shell } = scope.context;
    const workspace = workspace_id === undefined ? undefined : { workspace_id, workspace_path, has_shell: !!shell };
    const info: ScopeInfo = { scope: scope.id, agent_id, plugin_name, workspace };
    life.services.open_scope(scope);
    const done = this.#send(life, "set_up", info, scope).catch((error) => {
      life.set_up.delete(scope);
      life.services.close_scope(scope);
      throw error;
    });
    life.set_up.set(scope, done);
    return done;
  }

  #living(): Promise<Life> {
    if (this.#life) return this.#life;
    const life = this.#boot(() => {
      if (this.#life === life) this.#life = undefined;
    });
    this.#life = life;
    return life;
  }

  async #boot(on_end: () => void): Promise<Life> {
    const { path, code, options, grants, limits } = this.#source;
    const services = new Services(grants, limits);
    let guest: Guest | undefined;
    try {
      const { memory_mb, busy_ms, max_message_bytes } = limits;
      guest = await this.#machine.start("plugin", { memory_mb, busy_ms, max_message_bytes }, services.handlers);
      services.attach(guest);
      void guest.ended.then(on_end);
      const manifest = await this.#in_time(guest, guest.call("load", { path, code, options }));
      return { guest, services, manifest: read(MANIFEST, manifest, "a definition"), set_up: new Map() };
    } catch (error) {
      guest?.end();
      on_end();
      throw error;
    }
  }

  async #send(life: Life, method: string, params: object, scope?: Scope, context?: Partial<CallContext>) {
    const { guest, services } = life;
    const call = ++this.#last_id;
    const env = this.grants.has("env") ? (context ?? scope?.context)?.env : undefined;
    const invocation: Invocation = {
      call,
      scope: scope?.id,
      env,
      caller: context?.caller,
      session_id: context?.session_id,
    };
    const abort = () => guest.notify("abort", call);
    const signal = context?.caller && context.signal;
    signal?.throwIfAborted();
    signal?.addEventListener("abort", abort);
    const end_call = services.begin_call(call, context);
    try {
      const reply = await this.#in_time(guest, guest.call(method, { ...params, ...invocation }));
      return (reply as { value?: unknown } | undefined)?.value;
    } finally {
      end_call();
      signal?.removeEventListener("abort", abort);
    }
  }

  /** Only the end of the isolate stops code that does not want to stop. */
  #in_time(guest: Guest, work: Promise<unknown>): Promise<unknown> {
    const { timeout_ms } = this.limits;
    const message = `A call took over ${timeout_ms} ms, so its isolate was stopped. Raise timeout_ms if it needs longer.`;
    const timer = setTimeout(() => guest.end(new DowncityError("ISOLATE_TIMEOUT", message)), timeout_ms);
    return work.finally(() => clearTimeout(timer));
  }
}

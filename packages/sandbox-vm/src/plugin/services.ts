import type { CallContext } from "@downcity/plugin-api";
import { DowncityError } from "@downcity/workspace";
import { z } from "zod";
import type { Guest } from "../parent/guest.ts";
import type { Handlers } from "../wire/peer.ts";
import { type Invocation, PLAIN_MEMBERS } from "../wire/plugin.ts";
import { Call } from "./call.ts";
import { HeldContexts } from "./contexts.ts";
import { FETCH_REQUEST, Fetcher } from "./fetch.ts";
import type { Grants } from "./grants.ts";
import { limit_context } from "./limit.ts";
import type { PluginLimits } from "./options.ts";
import { type Scope, type Service, type Use, WORKSPACE_SERVICES } from "./services/context.ts";
import { SESSION_SERVICES } from "./services/sessions.ts";
import { STORAGE_SERVICES } from "./services/storage.ts";
import { USER_SERVICES } from "./services/user.ts";
import { read } from "./shapes.ts";

const SERVICES = new Map<string, Service>(
  Object.entries({ ...WORKSPACE_SERVICES, ...STORAGE_SERVICES, ...SESSION_SERVICES, ...USER_SERVICES }),
);
const USE = z.object({
  scope: z.int(),
  call: z.int(),
  context: z.int().optional(),
  method: z.string().max(64),
  args: z.unknown(),
});
const BORROW = z.object({ call: z.int(), name: z.string().max(64), value: z.unknown().optional() });
const LOG = z.object({
  scope: z.int().optional(),
  level: z.enum(["debug", "info", "warn", "error"]),
  message: z.string(),
  data: z.record(z.string(), z.unknown()).optional().catch(undefined),
});
const REPORT = z.object({ call: z.int(), stream: z.enum(["stdout", "stderr"]), text: z.string() });
const LOG_WINDOW_MS = 60_000;
/** What a line of the log, or an event, takes besides its text. */
const ENTRY_BYTES = 128;

/** Answers the requests that one isolate makes through its contexts, which it names by number, and checks their grants. */
export class Services {
  readonly handlers: Handlers = {
    use: (params: unknown, bytes) => this.#use(read(USE, params, "a request"), bytes),
    borrow: (params: unknown) => this.#borrow(read(BORROW, params, "a request")),
    fetch: (params: unknown, bytes) => this.#fetch(read(FETCH_REQUEST, params, "a request"), bytes),
    log: (params: unknown) => this.#log(LOG.parse(params)),
    report: (params: unknown) => this.#report(REPORT.parse(params)),
    cancel: (key: unknown) => this.#cancels.get(String(key))?.(),
  };
  /** For errors that belong to no context. It is not known while the module loads. */
  plugin_name = "(loading)";
  readonly #grants: Grants;
  readonly #limits: PluginLimits;
  readonly #scopes = new Map<number, Scope>();
  readonly #calls = new Map<number, Call>();
  readonly #contexts = new HeldContexts();
  readonly #fetcher: Fetcher;
  readonly #cancels = new Map<string, () => void>();
  #guest!: Guest;
  #last_call = 0;
  #logged = { since: 0, bytes: 0 };

  constructor(grants: Grants, limits: PluginLimits) {
    this.#grants = grants;
    this.#limits = limits;
    this.#fetcher = new Fetcher(grants, limits);
  }

  attach(guest: Guest): void {
    this.#guest = guest;
    void guest.ended.then(() => {
      for (const cancel of this.#cancels.values()) cancel();
    });
  }

  open_scope(scope: Scope): void {
    this.#scopes.set(scope.id, scope);
    const { signal } = scope.context;
    const abort = () => this.#guest.notify("abort_scope", scope.id);
    signal.addEventListener("abort", abort);
    this.#on_cancel(`scope ${scope.id}`, () => signal.removeEventListener("abort", abort));
  }

  close_scope(scope: Scope): void {
    this.#scopes.delete(scope.id);
    this.#cancels.get(`scope ${scope.id}`)?.();
  }

  /** `context` is that of an action, a command or a hook. Without one, the call has its scope's own. */
  begin_call(scope: Scope | undefined, context: Partial<CallContext> | undefined): Call {
    const id = ++this.#last_call;
    const held = scope && context && this.#contexts.add(context as CallContext, scope);
    const signal = context?.signal ?? scope?.context.signal;
    const own_signal = signal === scope?.context.signal ? undefined : "live";
    const members = PLAIN_MEMBERS.map((key) => [key, Object(context)[key]]);
    const invocation: Invocation = {
      call: id,
      scope: scope?.id,
      context: held?.id,
      env: this.#grants.has("env") ? (context ?? scope?.context)?.env : undefined,
      metadata: this.#grants.has("metadata") ? context?.metadata : undefined,
      signal: signal?.aborted ? "aborted" : own_signal,
      members: Object.fromEntries(members),
    };
    const call = new Call(this.#guest, invocation, context, () => {
      this.#calls.delete(id);
      if (held) this.#contexts.release(held);
    });
    this.#calls.set(id, call);
    return call;
  }

  async #use(request: z.output<typeof USE>, bytes: Uint8Array | undefined): Promise<unknown> {
    const { method, args } = request;
    const service = SERVICES.get(method);
    if (!service) throw new DowncityError("ISOLATE_BAD_MESSAGE", `A context has no ${method}.`);
    const held = this.#contexts.take(request.context ?? 0);
    try {
      const scope = this.#scopes.get(held?.scope.id ?? request.scope);
      if (scope?.context.workspace_id === undefined) throw ended(method, "Workspace was left");
      // A context that is no longer held falls back to the Workspace's, and works until the plugin leaves that.
      const context = held?.context ?? (scope.context as CallContext);
      if (service.needs_user && !context.ask) throw ended(method, "action or hook had ended");
      const named = this.#calls.get(request.call);
      const call = named?.invocation.context === held?.id ? named : undefined;
      const use: Use = {
        context,
        scope,
        bytes,
        has_entered: held !== undefined,
        is_live: call !== undefined,
        limited: limit_context(context, context.plugin_name, this.#grants),
        limits: this.#limits,
        guest: this.#guest,
        require_grant: (what, ...grants) => this.#grants.require(context.plugin_name, what, ...grants),
        wait: (work) => call?.wait(work) ?? work,
        on_cancel: (key, cancel) => this.#on_cancel(key, cancel),
      };
      return await service.run(read(service.args, args, `arguments for ${method}`), use);
    } finally {
      if (held) this.#contexts.release(held);
    }
  }

  /** The result is wrapped, so that `undefined` stays what it is. */
  async #borrow({ call: id, name, value }: z.output<typeof BORROW>): Promise<unknown> {
    const call = this.#calls.get(id);
    const lent = call && Object.hasOwn(call.lent, name) ? call.lent[name] : undefined;
    if (!call || !lent) throw ended(name === "next" ? "next()" : "A model", "hook had ended");
    return { value: await call.wait(Promise.try(lent, value)) };
  }

  #fetch(request: z.output<typeof FETCH_REQUEST>, body: Uint8Array | undefined): Promise<Uint8Array> {
    const stop = new AbortController();
    const end = this.#on_cancel(String(request.channel), () => stop.abort());
    const plugin = this.#scopes.values().next().value?.context.plugin_name ?? this.plugin_name;
    return this.#fetcher.fetch(plugin, request, body, stop.signal).finally(end);
  }

  #on_cancel(key: string, cancel: () => void): () => void {
    this.#cancels.get(key)?.();
    const once = () => void (this.#cancels.get(key) === once && this.#cancels.delete(key) && cancel());
    this.#cancels.set(key, once);
    return once;
  }

  #log({ scope, level, message, data }: z.output<typeof LOG>): void {
    // `console` has no scope, and goes to the Agent's log.
    const logger = (this.#scopes.get(scope as number) ?? this.#scopes.values().next().value)?.context.logger;
    const { max_log_bytes } = this.#limits;
    if (Date.now() - this.#logged.since > LOG_WINDOW_MS) this.#logged = { since: Date.now(), bytes: 0 };
    if (this.#logged.bytes > max_log_bytes) return;
    this.#logged.bytes += ENTRY_BYTES + Buffer.byteLength(JSON.stringify([message, data]));
    if (this.#logged.bytes <= max_log_bytes) logger?.[level](message, data);
    else
      logger?.warn(`It logged over max_log_bytes (${max_log_bytes}) in a minute. The rest of that minute is dropped.`);
  }

  #report({ call, stream, text }: z.output<typeof REPORT>): void {
    const live = this.#calls.get(call);
    if (!live) return;
    live.reported += ENTRY_BYTES + text.length;
    if (live.reported <= this.#limits.max_message_bytes) live.context?.report?.({ stream, text });
  }
}

function ended(what: string, when: string): DowncityError {
  return new DowncityError("CONTEXT_ENDED", `${what} was used after its ${when}. Await it before returning.`);
}

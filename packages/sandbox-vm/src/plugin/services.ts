import type { CallContext } from "@downcity/plugin-api";
import { DowncityError } from "@downcity/workspace";
import { z } from "zod";
import type { Guest } from "../parent/guest.ts";
import type { Handlers } from "../wire/peer.ts";
import type { Grants } from "./grants.ts";
import { limit_context } from "./limit.ts";
import type { PluginLimits } from "./options.ts";
import { type Scope, type Service, type Use, WORKSPACE_SERVICES } from "./services/context.ts";
import { SESSION_SERVICES } from "./services/sessions.ts";
import { STORAGE_SERVICES } from "./services/storage.ts";
import { read } from "./shapes.ts";

const SERVICES = new Map<string, Service>(
  Object.entries({ ...WORKSPACE_SERVICES, ...STORAGE_SERVICES, ...SESSION_SERVICES }),
);
const USE = z.object({ scope: z.int(), call: z.int().optional(), method: z.string().max(64), args: z.unknown() });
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
    log: (params: unknown) => this.#log(LOG.parse(params)),
    report: (params: unknown) => this.#report(REPORT.parse(params)),
    cancel: (key: unknown) => this.#cancels.get(String(key))?.(),
  };
  readonly #grants: Grants;
  readonly #limits: PluginLimits;
  readonly #scopes = new Map<number, Scope>();
  readonly #calls = new Map<number, { context: Partial<CallContext>; reported: number }>();
  readonly #cancels = new Map<string, () => void>();
  #guest!: Guest;
  #logged = { since: 0, bytes: 0 };

  constructor(grants: Grants, limits: PluginLimits) {
    this.#grants = grants;
    this.#limits = limits;
  }

  attach(guest: Guest): void {
    this.#guest = guest;
    void guest.ended.then(() => {
      for (const cancel of this.#cancels.values()) cancel();
    });
  }

  open_scope(scope: Scope): void {
    this.#scopes.set(scope.id, scope);
  }

  close_scope(scope: Scope): void {
    this.#scopes.delete(scope.id);
  }

  /** Returns the function that ends the call. */
  begin_call(call: number, context: Partial<CallContext> | undefined): () => void {
    if (context) this.#calls.set(call, { context, reported: 0 });
    return () => this.#calls.delete(call);
  }

  #use({ scope: id, call, method, args }: z.output<typeof USE>, bytes: Uint8Array | undefined): unknown {
    const service = SERVICES.get(method);
    const scope = this.#scopes.get(id);
    // A context that outlives its action falls back to the Workspace's, and works until the plugin leaves that.
    const context = (this.#calls.get(call as number)?.context ?? scope?.context) as CallContext | undefined;
    if (!service) throw new DowncityError("ISOLATE_BAD_MESSAGE", `A context has no ${method}.`);
    if (!scope || context?.workspace_id === undefined || (service.in_call && !context.caller)) {
      const message = `${method} was used after its ${service.in_call ? "action or hook had ended" : "Workspace was left"}.`;
      throw new DowncityError("CONTEXT_ENDED", `${message} Await it before returning.`);
    }
    const use: Use = {
      context,
      scope,
      bytes,
      limited: limit_context(context, context.plugin_name, this.#grants),
      limits: this.#limits,
      guest: this.#guest,
      require_grant: (what, grant) => this.#grants.require(context.plugin_name, what, grant),
      on_cancel: (key, cancel) => {
        this.#cancels.get(key)?.();
        const once = () => this.#cancels.get(key) === once && this.#cancels.delete(key) && cancel();
        this.#cancels.set(key, once);
        return once;
      },
    };
    return service.run(read(service.args, args, `arguments for ${method}`), use);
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
    if (live.reported <= this.#limits.max_message_bytes) live.context.report?.({ stream, text });
  }
}

import type { AgentContext, CallContext, EnterContext, OutputChunk, StandardSchema } from "@downcity/plugin-api";
import { DowncityError } from "@downcity/workspace";
import type { Queue } from "@downcity/workspace/async";
import { z } from "zod";
import type { Guest } from "../../parent/guest.ts";
import { type Grant, grants_for_unlimited } from "../grants.ts";
import type { limit_context } from "../limit.ts";
import type { PluginLimits } from "../options.ts";
import { type REMOTE_SCHEMA, read, remote_schema, VALIDATION } from "../shapes.ts";

/** An Agent that the plugin has started on, or a Workspace that it has entered. The latter is the proxy's `state`. */
export interface Scope {
  readonly id: number;
  readonly context: AgentContext & Partial<EnterContext>;
  /** Runs its uses of storage and jobs in turn, so that two writes cannot both pass the check of one quota. */
  readonly queue: Queue;
}

/** What a service is given for one request from the isolate. */
export interface Use {
  /** The host's own context, which no grant limits. */
  context: CallContext;
  limited: ReturnType<typeof limit_context>;
  scope: Scope;
  bytes: Uint8Array | undefined;
  /** False for the context of the plugin's set-up, during which its `before_tool` cannot limit its calls. */
  has_entered: boolean;
  /** The action or hook that was given the context still runs. */
  is_live: boolean;
  limits: PluginLimits;
  guest: Guest;
  require_grant(what: string, ...grants: Grant[]): void;
  /** For a wait for the user, a model or a tool, which does not count against `timeout_ms`. */
  wait<Result>(work: Promise<Result>): Promise<Result>;
  /** Runs `cancel` once: when the plugin asks, the isolate ends, `key` is reused or the returned function is called. */
  on_cancel(key: string, cancel: () => void): () => void;
}

export interface Service {
  args: z.ZodType;
  /** A Workspace's own context does not have the service. */
  needs_user?: boolean;
  run(args: unknown, use: Use): unknown;
}

export function service<Args extends z.ZodRawShape>(
  args: Args,
  run: (args: z.output<z.ZodObject<Args>>, use: Use) => unknown,
): Service {
  return { args: z.strictObject(args), run: run as Service["run"] };
}

export function with_user(services: Record<string, Service>): Record<string, Service> {
  return Object.fromEntries(Object.entries(services).map(([name, each]) => [name, { ...each, needs_user: true }]));
}

const text = z.string();
const flag = z.boolean().optional();

export const WORKSPACE_SERVICES: Record<string, Service> = {
  "files.read_text": service({ path: text }, ({ path }, { limited }) => limited.files.read_text(path)),
  "files.read_bytes": service({ path: text }, ({ path }, { limited }) => limited.files.read_bytes(path)),
  "files.list": service({ path: text }, ({ path }, { limited }) => limited.files.list(path)),
  "files.stat": service({ path: text, follow: flag }, ({ path, ...options }, { limited }) =>
    limited.files.stat(path, options),
  ),
  "files.find": service({ pattern: text, path: text.optional() }, ({ pattern, ...options }, { limited }) =>
    limited.files.find(pattern, options),
  ),
  "files.write": service({ path: text }, ({ path }, { limited, bytes }) => limited.files.write(path, bytes ?? "")),
  "files.make_directory": service({ path: text }, ({ path }, { limited }) => limited.files.make_directory(path)),
  "files.remove": service({ path: text, recursive: flag }, ({ path, ...options }, { limited }) =>
    limited.files.remove(path, options),
  ),
  "files.move": service({ from: text, to: text }, ({ from, to }, { limited }) => limited.files.move(from, to)),

  "shell.exec": service(
    {
      cmd: text,
      workdir: text.optional(),
      timeout_ms: z.number().optional(),
      env: z.record(text, text).optional(),
      read_only: flag,
      channel: z.int(),
      streams: z.boolean(),
    },
    ({ channel, streams, ...request }, { limited, guest, on_cancel }) => {
      const stop = new AbortController();
      const end = on_cancel(String(channel), () => stop.abort());
      const on_output = (value: OutputChunk) => guest.notify("channel", { channel, value });
      return limited.shell?.exec({ ...request, signal: stop.signal, ...(streams && { on_output }) }).finally(end);
    },
  ),

  call_tool: service({ name: text, input: z.unknown().optional() }, (call, use) => {
    const { context, scope, has_entered, is_live, require_grant, wait } = use;
    require_grant("call tools", "call_tool");
    // The plugin's `before_tool` cuts its calls down, and the host runs no hook of a plugin that is entering.
    if (!has_entered)
      require_grant(`call ${call.name} with the context of its set-up`, ...grants_for_unlimited(call.name));
    // The tools of a hook that has ended may be those of a later step, without this plugin and so without that hook.
    return wait((is_live ? context : (scope.context as EnterContext)).call_tool(call));
  }),

  list_tools: service({}, (_, { context, require_grant }) => {
    require_grant("list tools", "call_tool");
    return (context as Partial<CallContext>).list_tools?.() ?? [];
  }),

  refresh_actions: service({}, (_, { context }) => context.refresh_actions()),

  "schedule.list": service({}, (_, use) => schedule_of(use).list()),
  "schedule.remove": service({ id: text }, ({ id }, use) => schedule_of(use).remove(id)),
  "schedule.set": service(
    {
      id: text,
      action: text,
      input: z.unknown().optional(),
      at: z.union([z.number(), text.max(100)]).optional(),
      cron: text.max(200).optional(),
      time_zone: text.max(100).optional(),
      // So that a job from `list` can be set again.
      next_at: z.number().optional(),
    },
    (job, use) =>
      use.scope.queue.run(async () => {
        const others = (await schedule_of(use).list()).filter(({ id }) => id !== job.id);
        check_storage(Buffer.byteLength(JSON.stringify([...others, job])), use);
        return schedule_of(use).set(job);
      }),
  ),
};

function schedule_of({ context, require_grant }: Use) {
  require_grant("schedule jobs", "schedule");
  return context.schedule;
}

/** A schema whose values the isolate validates. */
export function schema_of({ json, channel }: z.output<typeof REMOTE_SCHEMA>, { guest }: Use): StandardSchema {
  const validate = async (value: unknown) =>
    read(VALIDATION, await guest.call("channel", { channel, value }), "a validation result");
  return remote_schema(json, validate);
}

/** A record takes this much of a session's log, besides its content. */
const RECORD_BYTES = 128;
const written = new WeakMap<Scope, WeakMap<object, number>>();

/** Counts what the plugin adds to a session's log, which only grows, against `max_storage_bytes`. */
export function count_in_session(content: unknown, use: Use): void {
  const { session } = use.context;
  if (!session) return;
  const sessions = written.get(use.scope) ?? new WeakMap<object, number>();
  const total = (sessions.get(session) ?? 0) + RECORD_BYTES + Buffer.byteLength(JSON.stringify(content));
  check_storage(total, use);
  written.set(use.scope, sessions.set(session, total));
}

export function check_storage(bytes: number, { context, limits }: Use): void {
  if (bytes <= limits.max_storage_bytes) return;
  const limit = `its max_storage_bytes of ${limits.max_storage_bytes}`;
  throw new DowncityError("STORAGE_FULL", `Isolated plugin "${context.plugin_name}" would pass ${limit}. Raise that.`);
}

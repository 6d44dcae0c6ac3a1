import type { AgentContext, CallContext, EnterContext, OutputChunk } from "@downcity/plugin-api";
import { DowncityError } from "@downcity/workspace";
import type { Queue } from "@downcity/workspace/async";
import { z } from "zod";
import type { Guest } from "../../parent/guest.ts";
import type { Grant } from "../grants.ts";
import type { limit_context } from "../limit.ts";
import type { PluginLimits } from "../options.ts";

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
  limits: PluginLimits;
  guest: Guest;
  require_grant(what: string, grant: Grant): void;
  /** Runs `cancel` once: when the plugin asks, the isolate ends, `key` is reused or the returned function is called. */
  on_cancel(key: string, cancel: () => void): () => void;
}

export interface Service {
  args: z.ZodType;
  /** The service can be used only while an action or a tool hook runs. */
  in_call?: boolean;
  run(args: unknown, use: Use): unknown;
}

export function service<Args extends z.ZodRawShape>(
  args: Args,
  run: (args: z.output<z.ZodObject<Args>>, use: Use) => unknown,
  in_call = false,
): Service {
  return { args: z.strictObject(args), run: run as Service["run"], in_call };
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

  call_tool: service(
    { name: text, input: z.unknown().optional() },
    async (call, { context, require_grant }) => {
      require_grant("call tools", "call_tool");
      return context.call_tool(call);
    },
    true,
  ),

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

export function check_storage(bytes: number, { context, limits }: Use): void {
  if (bytes <= limits.max_storage_bytes) return;
  const limit = `its max_storage_bytes of ${limits.max_storage_bytes}`;
  throw new DowncityError("STORAGE_FULL", `Isolated plugin "${context.plugin_name}" would pass ${limit}. Raise that.`);
}

import type { ErrorInfo, Turn } from "@downcity/plugin-api";
import { z } from "zod";
import { JSON_SCHEMA, read, remote_schema, VALIDATION } from "../shapes.ts";
import { type Service, service, type Use } from "./context.ts";

const text = z.string();
const session = text;
const channel = z.int();
const count = z.number().optional();

const PART = z.union([
  z.strictObject({ type: z.literal("text"), text }),
  // Base64 only: a provider would fetch a URL.
  z.strictObject({ type: z.literal("image"), data: z.base64(), media_type: text }),
  z.strictObject({ type: z.literal("file"), data: z.base64(), media_type: text, name: text.optional() }),
]);

/** An error's message is no enumerable property, so JSON would drop it. */
export function with_plain_error<Value extends object>(value: Value): Value {
  const { error } = value as { error?: ErrorInfo | string };
  return typeof error === "object" ? { ...value, error: { code: error.code, message: error.message } } : value;
}

/** Sends a turn's events and then its result to the isolate, and returns its id. */
function relay(turn: Turn | undefined, to: number, { guest }: Use): string | undefined {
  if (!turn) return undefined;
  void (async () => {
    for await (const event of turn) {
      if (!guest.alive) return;
      guest.notify("channel", { channel: to, value: { event: with_plain_error(event) } });
    }
    guest.notify("channel", { channel: to, value: { result: with_plain_error(await turn.finished) } });
  })();
  return turn.id;
}

const services: Record<string, Service> = {
  "sessions.create": service(
    { id: text.optional() },
    async (args, use) => (await use.limited.sessions.create(args)).id,
  ),
  "sessions.get": service({ session }, async (args, use) => (await open(args, use)).id),
  "sessions.list": service({ limit: z.int().positive().optional(), cursor: text.optional() }, (args, use) =>
    use.limited.sessions.list(args),
  ),

  "session.prompt": service(
    {
      session,
      channel,
      query: z.union([text, z.array(PART)]),
      id: text.optional(),
      limits: z.strictObject({ steps: count, tokens: count, ms: count }).optional(),
      output: z.object({ json: JSON_SCHEMA, channel }).optional(),
    },
    async (args, use) => {
      const { query, id, limits, output } = args;
      const validate = async (value: unknown) =>
        read(VALIDATION, await use.guest.call("channel", { channel: output?.channel, value }), "a validation result");
      const schema = output && remote_schema(output.json, validate);
      return relay(await (await open(args, use)).prompt({ query, id, limits, output: schema }), args.channel, use);
    },
  ),

  "session.subscribe": service({ session, channel }, async (args, use) => {
    const opened = await open(args, use);
    const unsubscribe = opened.subscribe((event) =>
      use.guest.notify("channel", { channel: args.channel, value: with_plain_error(event) }),
    );
    use.on_cancel(String(args.channel), unsubscribe);
  }),
};

for (const method of ["active_turn", "resume"] as const) {
  services[`session.${method}`] = service({ session, channel }, async (args, use) =>
    relay(await (await open(args, use))[method](), args.channel, use),
  );
}

// `respond` is left out, as a plugin could approve its own calls. So is `fork`, whose new id would escape the limits.
for (const method of ["messages", "approvals", "stop", "compact", "close"] as const) {
  services[`session.${method}`] = service({ session }, async (args, use) => (await open(args, use))[method]());
}

function open(args: { session: string }, { limited }: Use) {
  return limited.sessions.get(args.session);
}

export const SESSION_SERVICES = Object.fromEntries(
  Object.entries(services).map(([name, each]) => [name, { ...each, in_call: true }]),
);

import type { ErrorInfo, Metadata, Turn } from "@downcity/plugin-api";
import { z } from "zod";
import { MODEL_NAME, QUERY, REMOTE_SCHEMA } from "../shapes.ts";
import { count_in_session, type Service, schema_of, service, type Use } from "./context.ts";

const text = z.string();
const session = text;
const channel = z.int();
const count = z.number().optional();

/** An error's message is no enumerable property, so JSON would drop it. */
export function with_plain_error<Value extends object>(value: Value): Value {
  const { error, event } = value as { error?: ErrorInfo | string; event?: object };
  if (event) return { ...value, event: with_plain_error(event) };
  return typeof error === "object" ? { ...value, error: { code: error.code, message: error.message } } : value;
}

/** Sends a turn's events and then its result to the isolate, and returns its id. */
function relay(turn: Turn | undefined, to: number, { guest, wait }: Use): string | undefined {
  if (!turn) return undefined;
  const send = async () => {
    for await (const event of turn) {
      if (!guest.alive) return;
      guest.notify("channel", { channel: to, value: { event: with_plain_error(event) } });
    }
    guest.notify("channel", { channel: to, value: { result: with_plain_error(await turn.finished) } });
  };
  void wait(send());
  return turn.id;
}

function open(args: { session: string }, { limited }: Use) {
  return limited.sessions.get(args.session);
}

/** `limit_sessions` checks the grants, and the host checks an answer. */
export const SESSION_SERVICES: Record<string, Service> = {
  "sessions.create": service(
    {
      id: text.optional(),
      instruction: text.optional(),
      model: MODEL_NAME.optional(),
      tools: z.array(text).optional(),
      title: text.optional(),
      user: text.optional(),
      parent: session.optional(),
    },
    async (args, use) => (await use.limited.sessions.create(args)).id,
  ),
  "sessions.get": service({ session }, async (args, use) => (await open(args, use)).id),
  "sessions.list": service(
    {
      limit: z.int().positive().optional(),
      cursor: text.optional(),
      parent: session.optional(),
      user: text.optional(),
    },
    (args, use) => use.limited.sessions.list(args),
  ),

  "session.prompt": service(
    {
      session,
      channel,
      query: QUERY,
      id: text.optional(),
      limits: z.strictObject({ steps: count, tokens: count, ms: count, cost_usd: count }).optional(),
      output: REMOTE_SCHEMA.optional(),
      metadata: z.custom<Metadata>().optional(),
    },
    async (args, use) => {
      const { query, id, limits, metadata, output } = args;
      const options = { query, id, limits, metadata, output: output && schema_of(output, use) };
      return relay(await use.wait((await open(args, use)).prompt(options)), args.channel, use);
    },
  ),

  "session.command": service({ session, channel, name: text, args: text.optional() }, async (args, use) => {
    const result = await use.wait((await open(args, use)).command({ name: args.name, args: args.args }));
    return { text: result.text, turn_id: relay(result.turn, args.channel, use) };
  }),

  "session.compact": service({ session, instruction: text.optional() }, async (args, use) =>
    use.wait((await open(args, use)).compact({ instruction: args.instruction })),
  ),
  "session.set": service({ session, model: MODEL_NAME.optional(), title: text.optional() }, async (args, use) => {
    count_in_session(args, use);
    return (await open(args, use)).set({ model: args.model, title: args.title });
  }),

  "session.subscribe": service({ session, channel }, async (args, use) => {
    const { channel } = args;
    const subscribed = open(args, use).then((opened) =>
      opened.subscribe((event) => use.guest.notify("channel", { channel, value: with_plain_error(event) })),
    );
    const unsubscribe = async () => (await subscribed.catch(() => undefined))?.();
    const end = use.on_cancel(String(channel), unsubscribe);
    await subscribed.catch((error) => {
      end();
      throw error;
    });
  }),
};

for (const method of ["active_turn", "resume"] as const) {
  SESSION_SERVICES[`session.${method}`] = service({ session, channel }, async (args, use) =>
    relay(await (await open(args, use))[method](), args.channel, use),
  );
}

for (const method of ["respond", "answer"] as const) {
  const answer = z.record(text, z.unknown());
  SESSION_SERVICES[`session.${method}`] = service({ session, channel, answer }, async (args, use) =>
    relay(await use.wait((await open(args, use))[method](args.answer as never)), args.channel, use),
  );
}

for (const method of ["info", "context", "messages", "shown", "approvals", "questions", "fork"] as const) {
  SESSION_SERVICES[`session.${method}`] = service({ session }, async (args, use) => (await open(args, use))[method]());
}

for (const method of ["stop", "close"] as const) {
  SESSION_SERVICES[`session.${method}`] = service({ session }, async (args, use) =>
    use.wait((await open(args, use))[method]()),
  );
}

import {
  DowncityError,
  type PluginSessions,
  type PromptOptions,
  type Session,
  type SessionEvent,
  type Turn,
  type TurnResult,
} from "@downcity/plugin-api";
import { close_channel, open_channel, type Use } from "./channels.ts";
import { json_schema_of, validate_for_host } from "./schema.ts";

export function sessions_of(use: Use): PluginSessions {
  return {
    create: async (options) => session_of(use, await use("sessions.create", options)),
    get: async (session) => session_of(use, await use("sessions.get", { session })),
    list: (options) => use("sessions.list", options),
  };
}

function session_of(use: Use, session: string): Session {
  const call = <Result>(method: string, args?: object) => use<Result>(`session.${method}`, { ...args, session });
  const refuse = (what: string) => async () => {
    throw new DowncityError("NOT_GRANTED", `An isolated plugin can never ${what}. Run it without isolate if it must.`);
  };

  async function prompt({ query, output, signal, ...rest }: PromptOptions): Promise<Turn> {
    signal?.throwIfAborted();
    const parts = typeof query === "string" ? query : query.map((part) => ("data" in part ? as_base64(part) : part));
    const schema = output && {
      json: json_schema_of(output),
      channel: open_channel((value) => validate_for_host(output, value)),
    };
    const stop = () => void call("stop").catch(() => {});
    const release = () => {
      signal?.removeEventListener("abort", stop);
      if (schema) close_channel(schema.channel);
    };
    signal?.addEventListener("abort", stop);
    const turn = follow((channel) =>
      call("prompt", { ...rest, query: parts, output: schema, channel }),
    ) as Promise<Turn>;
    turn.then(({ finished }) => finished).then(release, release);
    return turn;
  }

  return {
    id: session,
    prompt: prompt as Session["prompt"],
    subscribe(listener) {
      const channel = open_channel(listener);
      call("subscribe", { channel }).catch(() => close_channel(channel));
      return () => close_channel(channel);
    },
    active_turn: () => follow((channel) => call("active_turn", { channel })),
    resume: () => follow((channel) => call("resume", { channel })),
    messages: () => call("messages"),
    approvals: () => call("approvals"),
    stop: () => call("stop"),
    compact: () => call("compact"),
    close: () => call("close"),
    fork: refuse("fork a session"),
    respond: refuse("answer an approval"),
    answer: refuse("answer a question"),
    questions: refuse("list questions"),
    command: refuse("run a command"),
    set: refuse("change a session's settings"),
    info: refuse("read a session's settings"),
    shown: refuse("read what is shown"),
  };
}

function as_base64<Part extends { data: string | Uint8Array }>(part: Part) {
  return { ...part, data: typeof part.data === "string" ? part.data : Buffer.from(part.data).toString("base64") };
}

/** The turn whose id `begin` returns. The host sends its events, and then its result, on the channel. */
async function follow(begin: (channel: number) => Promise<string | undefined>): Promise<Turn | undefined> {
  const events: SessionEvent[] = [];
  const finished = Promise.withResolvers<TurnResult>();
  let more = Promise.withResolvers<boolean>();
  const channel = open_channel(({ event, result }: { event?: SessionEvent; result: TurnResult }) => {
    more.resolve(event !== undefined);
    if (event) {
      events.push(event);
      more = Promise.withResolvers();
    } else {
      finished.resolve(result);
      close_channel(channel);
    }
  });
  let id: string | undefined;
  try {
    id = await begin(channel);
  } finally {
    if (id === undefined) close_channel(channel);
  }
  if (id === undefined) return undefined;
  return {
    id,
    finished: finished.promise,
    async *[Symbol.asyncIterator]() {
      for (let at = 0; at < events.length || (await more.promise); at++) yield events[at] as SessionEvent;
    },
  };
}

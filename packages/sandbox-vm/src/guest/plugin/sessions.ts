import type {
  PluginSessions,
  PromptOptions,
  Session,
  SessionEvent,
  SessionRef,
  Turn,
  TurnResult,
} from "@downcity/plugin-api";
import { with_base64 } from "../../wire/plugin.ts";
import { hooks } from "../platform/native.ts";
import { close_channel, open_channel, type Use } from "./channels.ts";
import { json_schema_of, validate_for_host } from "./schema.ts";

export function sessions_of(use: Use): PluginSessions {
  const by_id = ({ parent, ...rest }: { parent?: SessionRef } = {}) => ({
    ...rest,
    parent: typeof parent === "object" ? parent.id : parent,
  });
  return {
    create: async (options) => session_of(use, await use("sessions.create", by_id(options))),
    get: async (session) => session_of(use, await use("sessions.get", { session })),
    list: (options) => use("sessions.list", by_id(options)),
  };
}

export function session_of(use: Use, session: string): Session {
  const call = <Result>(method: string, args?: object) => use<Result>(`session.${method}`, { ...args, session });
  const settle = (method: string) => (answer: object) =>
    follow((channel) => call(method, { answer, channel })) as Promise<Turn>;

  async function prompt({ query, output, signal, ...rest }: PromptOptions): Promise<Turn> {
    signal?.throwIfAborted();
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
      call("prompt", { ...rest, query: with_base64(query), output: schema, channel }),
    ) as Promise<Turn>;
    turn.then(({ finished }) => finished).then(release, release);
    return turn;
  }

  return {
    id: session,
    prompt: prompt as Session["prompt"],
    subscribe(listener) {
      const channel = open_channel(listener);
      call("subscribe", { channel }).catch((error) => {
        close_channel(channel);
        hooks.unhandled?.(error);
      });
      return () => close_channel(channel);
    },
    active_turn: () => follow((channel) => call("active_turn", { channel })),
    resume: () => follow((channel) => call("resume", { channel })),
    messages: () => call("messages"),
    approvals: () => call("approvals"),
    stop: () => call("stop"),
    compact: (options) => call("compact", options),
    close: () => call("close"),
    fork: () => call("fork"),
    respond: settle("respond"),
    answer: settle("answer"),
    questions: () => call("questions"),
    async command(command) {
      let text: string | undefined;
      const turn = await follow(async (channel) => {
        const result = await call<{ text?: string; turn_id?: string }>("command", { ...command, channel });
        text = result.text;
        return result.turn_id;
      });
      return { ...(text !== undefined && { text }), ...(turn && { turn }) };
    },
    set: (settings) => call("set", settings),
    info: () => call("info"),
    context: () => call("context"),
    shown: () => call("shown"),
  };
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

import type { Blobs } from "@downcity/records";
import type { Resource, Route } from "../route.ts";
import type { Server } from "../server.ts";
import * as shapes from "../shapes.ts";
import type { Log } from "../streams/channels.ts";
import { send_view } from "../streams/views.ts";

/** An Agent's session or a Group's chat. */
interface OpenLog {
  readonly session: Record<"approvals" | "questions" | "shown", () => Promise<object[]>>;
  readonly controller: Log;
  /** Unique among the logs that the server has. */
  readonly key: string;
  /** Aborts when the log's streams must end. */
  readonly signal: AbortSignal;
  /** The events that stand for what is displayed now, and for the requests that wait. */
  current(): Promise<object[]>;
  /** Returns the function that reads the view for one watcher, starting from the last `limit` messages. */
  view_reader(limit: number): () => Promise<object>;
}

/** The routes that read and stream a log. Only their names and schemas depend on its kind. */
export function log_routes(server: Server, log: Pick<Resource<OpenLog>, "get">, kind: "session" | "chat"): Route[] {
  const { channels } = server;
  const by_kind = <A, B>(session: A, chat: B) => (kind === "session" ? session : chat);
  return [
    log.get("/messages", by_kind("get_messages", "get_group_messages"), {
      summary: "A page of the history, from its end.",
      query: shapes.history_range,
      result: shapes.history_of(by_kind(shapes.message, shapes.group_message)),
      run: ({ controller: { journal }, query }) => history_page(journal.blobs, journal.state.messages, query),
    }),
    log.get("/approvals", by_kind("list_approvals", "list_group_approvals"), {
      summary: "The calls that wait for an answer.",
      result: shapes.list_of(by_kind(shapes.approval, shapes.group_approval)),
      run: async ({ session }) => ({ items: await session.approvals() }),
    }),
    log.get("/questions", by_kind("list_questions", "list_group_questions"), {
      summary: "The plugins' questions that wait for an answer.",
      result: shapes.list_of(by_kind(shapes.question, shapes.question.extend(shapes.of_member))),
      run: async ({ session }) => ({ items: await session.questions() }),
    }),
    log.get("/shown", by_kind("list_shown", "list_group_shown"), {
      summary: "What plugins display now, in the order first shown.",
      result: shapes.list_of(by_kind(shapes.shown, shapes.shown.extend(shapes.of_member))),
      run: async ({ session }) => ({ items: await session.shown() }),
    }),
    log.get("/events", by_kind("stream_session", "stream_group_session"), {
      summary:
        "The session's events from now on, with those of any members. `reload` means that some were missed. It and `open` have `current`: the events of what waits and what is displayed.",
      events: by_kind(shapes.session_event, shapes.group_event),
      run: ({ key, controller, signal, request, current, access }) =>
        access.stream(signal, (stream) => channels.serve(key, controller, { stream, request, current })),
    }),
    log.get("/view", by_kind("stream_session_view", "stream_group_view"), {
      summary: "The session as it stands, with its last messages and the work under way, and then edits to that.",
      query: { limit: shapes.page_size },
      events: shapes.edits,
      run: ({ controller, signal, view_reader, query, access }) =>
        access.stream(signal, (stream) => send_view(stream, controller, view_reader(query.limit))),
    }),
  ];
}

export async function history_page(
  blobs: Blobs,
  messages: readonly unknown[],
  range: { limit: number; before?: number },
) {
  const end = Math.min(range.before ?? Infinity, messages.length);
  const start = Math.max(end - range.limit, 0);
  const total = messages.length;
  return { items: await blobs.load_all(messages.slice(start, end)), start, total };
}

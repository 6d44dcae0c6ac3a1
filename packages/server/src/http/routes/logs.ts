import type { z } from "zod";
import type { Resource, Route } from "../route.ts";
import type { Server } from "../server.ts";
import * as shapes from "../shapes.ts";
import type { Log } from "../streams/channels.ts";
import { send_view } from "../streams/views.ts";

/** An Agent's session or a Group's chat. */
export interface OpenLog {
  readonly session: { approvals(): Promise<object[]> };
  readonly controller: Log;
  /** Unique among the logs that the server has. */
  readonly key: string;
  /** Aborts when the log's streams must end. */
  readonly signal: AbortSignal;
  /** Returns the function that reads the view for one watcher, starting from the last `limit` messages. */
  view_reader(limit: number): () => Promise<object>;
}

/** How the OpenAPI description tells the two kinds of log apart. */
interface LogKind {
  names: Record<"messages" | "approvals" | "events" | "view", string>;
  schemas: Record<"message" | "approval" | "event", z.ZodType>;
}

/** The routes that read and stream a log. */
export function log_routes(server: Server, log: Pick<Resource<OpenLog>, "get">, { names, schemas }: LogKind): Route[] {
  const { streams, channels } = server;
  return [
    log.get("/messages", names.messages, {
      summary: "A page of the history, from its end.",
      query: shapes.history_range,
      result: shapes.history_of(schemas.message),
      run({ controller, query: { limit, before = Infinity } }) {
        const { messages } = controller.journal.state;
        const end = Math.min(before, messages.length);
        const start = Math.max(end - limit, 0);
        return { items: messages.slice(start, end), start, total: messages.length };
      },
    }),
    log.get("/approvals", names.approvals, {
      summary: "The calls that wait for an answer.",
      result: shapes.list_of(schemas.approval),
      run: async ({ session }) => ({ items: await session.approvals() }),
    }),
    log.get("/events", names.events, {
      summary: "The session's events from now on, with those of any members. `reload` means that some were missed.",
      events: schemas.event,
      run: ({ key, controller, signal, request }) =>
        streams.respond(signal, (stream) => channels.serve(key, controller, stream, request)),
    }),
    log.get("/view", names.view, {
      summary: "The session as it stands, with its last messages and the work under way, and then edits to that.",
      query: { limit: shapes.page_size },
      events: shapes.edits,
      run: ({ controller, signal, view_reader, query }) =>
        streams.respond(signal, (stream) => send_view(stream, controller, view_reader(query.limit))),
    }),
  ];
}

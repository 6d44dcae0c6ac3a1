import { z } from "zod";
import { enter, open_session } from "../agents.ts";
import { type Asked, type Route, route } from "../route.ts";
import { page_of, type Server } from "../server.ts";
import * as shapes from "../shapes.ts";

const SESSIONS = "/agents/{agent}/sessions";
export const SESSION = `${SESSIONS}/{session}`;
const query = shapes.in_workspace;
const result = z.object({ id: z.string() });

/** Sessions as things that are stored. */
export function session_routes({ settings }: Server): Route[] {
  const store = async (asked: Asked) => (await enter(settings, asked)).sessions;
  const change = (name: "archive" | "restore" | "remove", summary: string) =>
    route({
      ...(name === "remove" ? { method: "delete", path: SESSION } : { method: "post", path: `${SESSION}/${name}` }),
      name: `${name}_session`,
      summary,
      query,
      run: async (asked) => (await store(asked))[name](asked.param("session")),
    });
  return [
    route({
      method: "get",
      path: SESSIONS,
      name: "list_sessions",
      summary: "The sessions, most recently written first.",
      query: {
        ...shapes.list_range,
        archived: z.stringbool().optional().describe("`true` lists the archived ones instead."),
      },
      result: shapes.session_page,
      run: async (asked) => (await store(asked)).list(asked.query),
    }),
    route({
      method: "post",
      path: SESSIONS,
      name: "create_session",
      summary: "Creates a session.",
      query,
      body: { id: shapes.id.optional(), instruction: z.string().optional() },
      result,
      run: async (asked) => ({ id: (await (await store(asked)).create(asked.body)).id }),
    }),
    route({
      method: "get",
      path: SESSION,
      name: "get_session",
      summary: "Checks that a session exists.",
      query,
      result,
      run: async (asked) => ({ id: (await open_session(settings, asked)).session.id }),
    }),
    change("archive", "Closes a session, and takes it out of the list."),
    change("restore", "Puts an archived session back."),
    change("remove", "Deletes a session for good."),
    route({
      method: "get",
      path: `${SESSION}/messages`,
      name: "get_messages",
      summary: "A page of the history, from its end.",
      query: shapes.history_range,
      result: shapes.history_of(shapes.message),
      run: async (asked) =>
        page_of((await open_session(settings, asked)).controller.journal.state.messages, asked.query),
    }),
    route({
      method: "get",
      path: `${SESSION}/approvals`,
      name: "list_approvals",
      summary: "The calls that wait for an answer.",
      query,
      result: shapes.list_of(shapes.approval),
      run: async (asked) => ({ items: await (await open_session(settings, asked)).session.approvals() }),
    }),
    route({
      method: "post",
      path: `${SESSION}/fork`,
      name: "fork_session",
      summary: "A new session with the history up to a message, by default all of it.",
      query,
      body: { message_id: shapes.id.optional() },
      result,
      run: async (asked) => ({ id: (await (await open_session(settings, asked)).session.fork(asked.body)).id }),
    }),
    route({
      method: "post",
      path: `${SESSION}/close`,
      name: "close_session",
      summary: "Stops any turn, but leaves one that waits for approval waiting, and lets another process write.",
      query,
      async run(asked) {
        const { session, store } = await open_session(settings, asked);
        // The turn may be running on another host, which closing alone would not reach.
        if (store.shared && (await session.approvals()).length === 0) await session.stop();
        await session.close();
      },
    }),
  ];
}

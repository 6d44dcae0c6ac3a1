import { z } from "zod";
import { find_agent_and_workspace, find_text_model, open_session } from "../agents.ts";
import { type Route, resource } from "../route.ts";
import type { Server } from "../server.ts";
import * as shapes from "../shapes.ts";
import { send_turn } from "../streams/turns.ts";
import { log_routes } from "./logs.ts";

const SESSIONS = "/agents/{agent}/sessions";
const SESSION = `${SESSIONS}/{session}`;
const cap = z.number().optional();

/** The sessions of Agents. */
export function session_routes(server: Server): Route[] {
  const { settings, turns, streams } = server;
  const stored = resource(SESSIONS, shapes.in_workspace, (input) => find_agent_and_workspace(settings, input));
  const open = resource(SESSION, shapes.in_workspace, (input) => open_session(settings, input));
  // Each command that may call a model says which, since each may reach another host.
  const with_model = resource(SESSION, shapes.in_workspace, async (input) => {
    const opened = await open_session(settings, input);
    const { model } = input.body as { model?: string };
    if (model !== undefined) opened.session.set({ model: find_text_model(settings, model) });
    return opened;
  });
  return [
    stored.get("", "list_sessions", {
      summary: "The sessions, most recently written first.",
      query: {
        ...shapes.list_range,
        archived: z.stringbool().optional().describe("`true` lists the archived ones instead."),
      },
      result: shapes.session_page,
      run: ({ agent, workspace, query }) => agent.sessions.list({ ...query, workspace }),
    }),
    stored.post("", "create_session", {
      summary: "Creates a session.",
      body: { id: shapes.id.optional(), instruction: z.string().optional() },
      result: shapes.session,
      run: async ({ agent, workspace, body }) => ({ id: (await agent.sessions.create({ ...body, workspace })).id }),
    }),
    stored.post("/{session}/archive", "archive_session", {
      summary: "Closes a session, and takes it out of the list.",
      run: ({ agent, workspace, param }) => agent.sessions.archive(param("session"), { workspace }),
    }),
    stored.post("/{session}/restore", "restore_session", {
      summary: "Puts an archived session back.",
      run: ({ agent, workspace, param }) => agent.sessions.restore(param("session"), { workspace }),
    }),
    stored.delete("/{session}", "remove_session", {
      summary: "Deletes a session for good.",
      run: ({ agent, workspace, param }) => agent.sessions.remove(param("session"), { workspace }),
    }),
    open.get("", "get_session", {
      summary: "Checks that a session exists.",
      result: shapes.session,
      run: ({ session }) => ({ id: session.id }),
    }),
    ...log_routes(server, open, "session"),
    open.post("/fork", "fork_session", {
      summary: "A new session with the history up to a message, by default all of it.",
      body: { message_id: shapes.id.optional() },
      result: shapes.session,
      run: async ({ session, body }) => ({ id: (await session.fork(body)).id }),
    }),
    open.post("/close", "close_session", {
      summary: "Stops any turn, but leaves one that waits for approval waiting, and lets another process write.",
      async run({ session, store }) {
        // The turn may be running on another host, which closing alone would not reach.
        if (store.shared && (await session.approvals()).length === 0) await session.stop();
        await session.close();
      },
    }),
    open.post("/stop", "stop", {
      summary: "Stops one turn, by default all, and answers when it has ended.",
      body: { turn_id: shapes.id.optional() },
      run: ({ session, controller, body }) => (body.turn_id ? controller.stop([body.turn_id]) : session.stop()),
    }),
    open.get("/turn", "get_active_turn", {
      summary: "The turn under way, if any.",
      result: shapes.started,
      run: async (opened) => turns.track(opened, await opened.session.active_turn()),
    }),
    open.get("/turns/{turn}/events", "stream_turn", {
      summary: "A turn's events, from its first to `turn_finish`. After `reload` they start from the first again.",
      events: shapes.session_event,
      async run({ param, request, ...opened }) {
        const turn = await turns.find(opened, param("turn"));
        return streams.respond(opened.signal, (stream) => send_turn(turn, stream, request));
      },
    }),
    with_model.post("/prompt", "prompt", {
      summary: "Stores a prompt, and answers with the turn that takes it.",
      body: {
        ...shapes.prompt,
        ...shapes.text_model,
        output: z.looseObject({}).optional().describe("The JSON Schema of a structured answer."),
        limits: z.strictObject({ steps: cap, tokens: cap, ms: cap }).optional(),
      },
      result: shapes.started,
      run: async ({ body: { model: _, ...prompt }, ...opened }) =>
        turns.track(opened, await opened.session.prompt(prompt)),
    }),
    with_model.post("/respond", "respond", {
      summary: "Answers an approval. The same answer twice changes nothing.",
      body: { ...shapes.answer, ...shapes.text_model },
      result: shapes.started,
      run: async ({ body, ...opened }) => turns.track(opened, await opened.session.respond(body)),
    }),
    with_model.post("/resume", "resume", {
      summary: "Carries on a turn that was left unfinished, if there is one.",
      body: shapes.text_model,
      result: shapes.started,
      run: async (opened) => turns.track(opened, await opened.session.resume()),
    }),
    with_model.post("/compact", "compact", {
      summary: "Summarises the older history for the model.",
      body: shapes.text_model,
      run: ({ session }) => session.compact(),
    }),
    with_model.post("/set", "set_model", {
      summary: "Chooses the session's model on this host, from the next checkpoint.",
      body: { model: shapes.text_model.model.unwrap() },
      run: () => ({}),
    }),
  ];
}

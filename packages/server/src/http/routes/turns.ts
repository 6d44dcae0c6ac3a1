import { z } from "zod";
import { find_text_model, open_session } from "../agents.ts";
import { type Asked, type Route, route } from "../route.ts";
import { last_event_id, type Server } from "../server.ts";
import * as shapes from "../shapes.ts";
import { session_look } from "../streams/progress.ts";
import { source_of } from "../streams/source.ts";
import { send_turn } from "../streams/turns.ts";
import { send_view } from "../streams/views.ts";
import { SESSION } from "./sessions.ts";

const query = shapes.in_workspace;
const cap = z.number().optional();

/** What makes a session work, and what tells of that work. */
export function turn_routes({ settings, turns, channels, outlets }: Server): Route[] {
  const open = (asked: Asked) => open_session(settings, asked);
  const open_with_model = async (asked: Asked<Asked["query"], { model?: string | undefined }>) => {
    const opened = await open(asked);
    const { model } = asked.body;
    if (model !== undefined) opened.session.set({ model: find_text_model(settings, model) });
    return opened;
  };
  return [
    route({
      method: "post",
      path: `${SESSION}/prompt`,
      name: "prompt",
      summary: "Stores a prompt, and answers with the turn that takes it.",
      query,
      body: {
        ...shapes.prompt,
        ...shapes.text_model,
        output: z.looseObject({}).optional().describe("The JSON Schema of a structured answer."),
        limits: z.strictObject({ steps: cap, tokens: cap, ms: cap }).optional(),
      },
      result: shapes.started,
      async run(asked) {
        const opened = await open_with_model(asked);
        const { model: _, ...prompt } = asked.body;
        return turns.offer(opened, await opened.session.prompt(prompt));
      },
    }),
    route({
      method: "post",
      path: `${SESSION}/respond`,
      name: "respond",
      summary: "Answers an approval. The same answer twice changes nothing.",
      query,
      body: { ...shapes.answer, ...shapes.text_model },
      result: shapes.started,
      async run(asked) {
        const opened = await open_with_model(asked);
        return turns.offer(opened, await opened.session.respond(asked.body));
      },
    }),
    route({
      method: "post",
      path: `${SESSION}/resume`,
      name: "resume",
      summary: "Carries on a turn that was left unfinished, if there is one.",
      query,
      body: shapes.text_model,
      result: shapes.started,
      async run(asked) {
        const opened = await open_with_model(asked);
        return turns.offer(opened, await opened.session.resume());
      },
    }),
    route({
      method: "get",
      path: `${SESSION}/turn`,
      name: "get_active_turn",
      summary: "The turn under way, if any.",
      query,
      result: shapes.started,
      async run(asked) {
        const opened = await open(asked);
        return turns.offer(opened, await opened.session.active_turn());
      },
    }),
    route({
      method: "post",
      path: `${SESSION}/stop`,
      name: "stop",
      summary: "Stops one turn, by default all, and answers when it has ended.",
      query,
      body: { turn_id: shapes.id.optional() },
      async run(asked) {
        const { session, controller } = await open(asked);
        await (asked.body.turn_id === undefined ? session.stop() : controller.stop([asked.body.turn_id]));
      },
    }),
    route({
      method: "post",
      path: `${SESSION}/compact`,
      name: "compact",
      summary: "Summarises the older history for the model.",
      query,
      body: shapes.text_model,
      run: async (asked) => (await open_with_model(asked)).session.compact(),
    }),
    route({
      method: "post",
      path: `${SESSION}/set`,
      name: "set_model",
      summary: "Chooses the session's model on this host, from the next checkpoint.",
      query,
      body: { model: shapes.text_model.model.unwrap() },
      run: async (asked) => void (await open_with_model(asked)),
    }),
    route({
      method: "get",
      path: `${SESSION}/turns/{turn}/events`,
      name: "stream_turn",
      summary: "A turn's events, from its first to `turn_finish`. After `reload` they start from the first again.",
      query,
      events: shapes.session_event,
      async run(asked) {
        const opened = await open(asked);
        const turn = await turns.find(opened, asked.param("turn"));
        return outlets.respond(opened.store.host.signal, (outlet) =>
          send_turn(turn, outlet, last_event_id(asked.request)),
        );
      },
    }),
    route({
      method: "get",
      path: `${SESSION}/events`,
      name: "stream_session",
      summary: "The session's events from now on. `reload` means that some were missed.",
      query,
      events: shapes.session_event,
      async run(asked) {
        const { key, controller, store } = await open(asked);
        const last_id = last_event_id(asked.request);
        return outlets.respond(store.host.signal, (outlet) =>
          channels.serve(key, source_of(controller), outlet, last_id),
        );
      },
    }),
    route({
      method: "get",
      path: `${SESSION}/view`,
      name: "stream_session_view",
      summary: "The session as it stands, with its last messages and the reply under way, and then edits to that.",
      query: { ...query, limit: shapes.page_size },
      events: shapes.edits,
      async run(asked) {
        const { controller, store } = await open(asked);
        const look = session_look(controller, asked.query.limit);
        return outlets.respond(store.host.signal, (outlet) => send_view(outlet, source_of(controller), look));
      },
    }),
  ];
}

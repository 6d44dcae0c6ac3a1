import type { GroupSession } from "@downcity/group";
import { within } from "@downcity/support";
import { z } from "zod";
import { pick_workspace } from "../agents.ts";
import { chat_look } from "../groups/chat-view.ts";
import { type Asked, type Route, route } from "../route.ts";
import { last_event_id, page_of, type Server } from "../server.ts";
import * as shapes from "../shapes.ts";
import { source_of } from "../streams/source.ts";
import { send_view } from "../streams/views.ts";

const CHATS = "/groups/{group}/sessions";
const CHAT = `${CHATS}/{session}`;
const query = shapes.in_workspace;

const about = ({ id, kind, title }: GroupSession) => ({ id, kind, title });

/** The sessions of Groups. */
export function chat_routes({ groups, channels, outlets }: Server): Route[] {
  const place = async ({ param, query }: Asked) => {
    const { group, workspaces } = await groups.find(param("group"));
    return { sessions: group.sessions, workspace: pick_workspace(workspaces, query.workspace) };
  };
  const open = async ({ param, query }: Asked) => {
    const entry = await groups.find(param("group"));
    return { entry, session: await entry.open(param("session"), query.workspace) };
  };
  const command = async <Result>(asked: Asked, run: (session: GroupSession) => Promise<Result>) => {
    const { entry, session } = await open(asked);
    entry.check_usable();
    return run(session);
  };
  return [
    route({
      method: "get",
      path: CHATS,
      name: "list_group_sessions",
      summary: "The project chats in a Workspace, most recently written first.",
      query: shapes.list_range,
      result: shapes.session_page,
      async run(asked) {
        const { sessions, workspace } = await place(asked);
        return sessions.list({ ...asked.query, workspace, kind: "project" });
      },
    }),
    route({
      method: "post",
      path: CHATS,
      name: "create_group_session",
      summary: "Creates a project chat.",
      query,
      body: { id: shapes.id.optional() },
      result: shapes.group_session,
      async run(asked) {
        const { sessions, workspace } = await place(asked);
        return about(await sessions.create({ workspace, id: asked.body.id }));
      },
    }),
    route({
      method: "get",
      path: CHAT,
      name: "get_group_session",
      summary: "A project chat or, under the Group's id, the Group's own session, which is made on first use.",
      query,
      result: shapes.group_session,
      run: async (asked) => about((await open(asked)).session),
    }),
    route({
      method: "post",
      path: `${CHAT}/prompt`,
      name: "prompt_group",
      summary: "Stores a message.",
      query,
      body: shapes.prompt,
      result: shapes.group_message,
      run: (asked) => command(asked, (session) => session.prompt(asked.body)),
    }),
    route({
      method: "post",
      path: `${CHAT}/respond`,
      name: "respond_in_group",
      summary: "Answers a member's approval.",
      query,
      body: shapes.answer,
      run: (asked) => command(asked, (session) => session.respond(asked.body)),
    }),
    route({
      method: "post",
      path: `${CHAT}/stop`,
      name: "stop_group",
      summary: "Cancels the decision and the members, and drops what was pending.",
      query,
      run: async (asked) => (await open(asked)).session.stop(),
    }),
    route({
      method: "post",
      path: `${CHAT}/idle`,
      name: "wait_for_group",
      summary: "Answers when nothing is pending, or after `wait_ms`.",
      query,
      body: { wait_ms: z.number().min(0).default(20_000) },
      result: z.object({ idle: z.boolean() }),
      run: (asked) =>
        command(asked, async (session) => {
          await within(asked.body.wait_ms, wait_for(session), () => undefined);
          return { idle: (await session.checkpoint()).status === "idle" };
        }),
    }),
    route({
      method: "get",
      path: `${CHAT}/messages`,
      name: "get_group_messages",
      summary: "A page of the chat, from its end.",
      query: shapes.history_range,
      result: shapes.history_of(shapes.group_message),
      run: async (asked) => page_of((await open(asked)).session.controller.journal.state.messages, asked.query),
    }),
    route({
      method: "get",
      path: `${CHAT}/dispatches`,
      name: "list_dispatches",
      summary: "Who was chosen in each round, and why.",
      query,
      result: shapes.list_of(shapes.dispatch),
      run: async (asked) => ({ items: await (await open(asked)).session.dispatches() }),
    }),
    route({
      method: "get",
      path: `${CHAT}/approvals`,
      name: "list_group_approvals",
      summary: "The members' calls that wait for an answer.",
      query,
      result: shapes.list_of(shapes.approval.extend({ agent_id: z.string() })),
      run: async (asked) => ({ items: await (await open(asked)).session.approvals() }),
    }),
    route({
      method: "get",
      path: `${CHAT}/checkpoint`,
      name: "get_checkpoint",
      summary: "What the Group is doing, and the messages that are pending.",
      query,
      result: shapes.checkpoint,
      run: async (asked) => (await open(asked)).session.checkpoint(),
    }),
    route({
      method: "get",
      path: `${CHAT}/events`,
      name: "stream_group_session",
      summary: "The session's events from now on, its members' included. `reload` means that some were missed.",
      query,
      events: shapes.group_event,
      async run(asked) {
        const { entry, session } = await open(asked);
        const key = JSON.stringify(["group", entry.info.id, session.id]);
        const last_id = last_event_id(asked.request);
        return outlets.respond(entry.signal, (outlet) =>
          channels.serve(key, source_of(session.controller), outlet, last_id),
        );
      },
    }),
    route({
      method: "get",
      path: `${CHAT}/view`,
      name: "stream_group_view",
      summary: "The session as it stands, with its last messages and its members' work, and then edits to that.",
      query: { ...query, limit: shapes.page_size },
      events: shapes.edits,
      async run(asked) {
        const { entry, session } = await open(asked);
        const look = chat_look(session, asked.query.limit);
        return outlets.respond(entry.signal, (outlet) => send_view(outlet, source_of(session.controller), look));
      },
    }),
  ];
}

/** One wait for each session, so that clients who ask again and again do not pile them up. */
const waits = new WeakMap<GroupSession, Promise<void>>();

function wait_for(session: GroupSession): Promise<void> {
  const wait = waits.get(session) ?? session.idle().finally(() => waits.delete(session));
  waits.set(session, wait);
  return wait;
}

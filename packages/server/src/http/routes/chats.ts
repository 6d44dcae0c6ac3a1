import { controls_of, type GroupPromptOptions, type GroupSession } from "@downcity/group";
import { current_events } from "@downcity/group/catch-up";
import type { QuestionAnswer } from "@downcity/plugin-api";
import { Blobs, title_of } from "@downcity/records";
import { ignore, within } from "@downcity/support";
import { z } from "zod";

import { type Input, type Route, resource } from "../route.ts";
import type { Server } from "../server.ts";
import * as shapes from "../shapes.ts";
import { chat_view_reader } from "../streams/progress.ts";
import type { Access } from "../users/access.ts";
import { command_routes } from "./commands.ts";
import { history_page, log_routes } from "./logs.ts";

const CHATS = "/groups/{group}/sessions";
const CHAT = `${CHATS}/{session}`;

const session_info = ({ id, kind, title }: GroupSession) => ({ id, kind, title });

/** The sessions of Groups. */
export function chat_routes(server: Server): Route[] {
  const open_chat = async ({ param, query, access }: Input) => {
    const entry = await server.groups.find(param("group"));
    const session = await entry.open(access, param("session"), query.workspace);
    const key = JSON.stringify(["group", entry.info.id, session.id]);
    const view_reader = (limit: number) => chat_view_reader(session, limit);
    const current = async () =>
      (await session.member_states()).flatMap(({ agent_id, state }) =>
        current_events(state, session.id).map((event) => ({ type: "member", agent_id, event, session_id: session.id })),
      );
    return { entry, session, controller: session.controller, key, signal: entry.signal, view_reader, current };
  };
  const stored = resource(CHATS, shapes.in_workspace, async ({ param, query, access }) => {
    const entry = await server.groups.find(param("group"));
    const { group } = entry;
    return { group, sessions: group.sessions, workspace: await access.workspace(entry, query.workspace) };
  });
  const open = resource(CHAT, shapes.in_workspace, open_chat);
  const usable = resource(CHAT, shapes.in_workspace, async (input) => {
    const opened = await open_chat(input);
    opened.entry.check_usable();
    return opened;
  });
  const for_commands = resource(`${CHAT}/members/{agent}`, shapes.in_workspace, async (input) => {
    const { entry, session, key, signal } = await open_chat(input);
    entry.check_usable();
    const agent_id = input.param("agent");
    const member = session.controller.members.get(agent_id);
    const { entered, controller } = await member.enter();
    return {
      key: key + JSON.stringify(agent_id),
      signal,
      controller,
      running: () => controller.running + Number(waits.has(session)),
      state: () => member.state(),
      list_commands: () => member.agent.list_commands({ workspace: entered.workspace }),
      run_command: (command: { name: string; args?: string }, id: string) =>
        counted(session, input.access, session.command({ ...command, agent_id }, id)),
      async prompt_of(id: string) {
        await session.controller.refresh();
        const message = session.controller.journal.state.message(id);
        return message ? { message: await session.controller.journal.blobs.load(message) } : {};
      },
    };
  });
  return [
    stored.get("", "list_group_sessions", {
      summary: "The project chats in a Workspace, most recently written first.",
      query: { ...shapes.list_range, archived: shapes.archived },
      result: shapes.session_page,
      run: ({ sessions, workspace, query, access: { user } }) =>
        sessions.list({ ...query, workspace, user, kind: "project" }),
    }),
    stored.post("", "create_group_session", {
      summary: "Creates a project chat.",
      body: { id: shapes.id.optional() },
      result: shapes.group_session,
      async run({ group, sessions, workspace, body: { id }, access }) {
        const create = () => sessions.create({ workspace, id, user: access.user });
        return session_info(await access.create(controls_of(group).scope, create));
      },
    }),
    stored.get("/{session}/stored", "read_group_session", {
      summary: "A page of a project chat as it is stored, also of an archived one. Each request reads the whole log.",
      query: shapes.history_range,
      result: shapes.history_of(shapes.group_message).extend({ title: z.string() }),
      async run({ group, workspace, param, query }) {
        const { read, scope } = controls_of(group);
        const messages = await read(param("session"), { workspace });
        const page = await history_page(new Blobs(scope, param("session")), messages, query);
        return { ...page, title: title_of(messages[0]?.text ?? "") };
      },
    }),
    stored.post("/{session}/archive", "archive_group_session", {
      summary: "Stops a project chat, and takes it out of the list.",
      run: ({ sessions, workspace, param }) => sessions.archive(param("session"), { workspace }),
    }),
    stored.post("/{session}/restore", "restore_group_session", {
      summary: "Puts an archived chat back.",
      run: ({ sessions, workspace, param }) => sessions.restore(param("session"), { workspace }),
    }),
    stored.delete("/{session}", "remove_group_session", {
      summary: "Stops a project chat, and deletes it for good.",
      run: ({ sessions, workspace, param }) => sessions.remove(param("session"), { workspace }),
    }),
    open.get("", "get_group_session", {
      summary: "A project chat or, under the Group's id, the Group's own session, which is made on first use.",
      result: shapes.group_session,
      run: ({ session }) => session_info(session),
    }),
    ...log_routes(server, open, "chat"),
    ...command_routes(server, for_commands, "member"),
    open.get("/commands", "list_member_commands", {
      summary: "The commands of the members' plugins.",
      result: shapes.list_of(shapes.command_info.extend(shapes.of_member)),
      run: async ({ session }) => ({ items: await session.list_commands() }),
    }),
    open.get("/tools", "list_member_tools", {
      summary: "The members' tools.",
      result: shapes.list_of(shapes.tool_info.extend(shapes.of_member)),
      run: async ({ session }) => ({ items: await session.list_tools() }),
    }),
    open.get("/dispatches", "list_dispatches", {
      summary: "Who was chosen in each round, and why.",
      result: shapes.list_of(shapes.dispatch),
      run: async ({ session }) => ({ items: await session.dispatches() }),
    }),
    open.get("/checkpoint", "get_checkpoint", {
      summary: "What the Group is doing, and the messages that are pending.",
      result: shapes.checkpoint,
      run: ({ session }) => session.checkpoint(),
    }),
    open.post("/stop", "stop_group", {
      summary: "Cancels the decision and the members, and drops what was pending.",
      run: ({ session }) => session.stop(),
    }),
    usable.post("/prompt", "prompt_group", {
      summary: "Stores a message.",
      body: shapes.prompt,
      result: shapes.group_message,
      run({ session, key, body, access }) {
        const prompt = () => counted(session, access, session.prompt(body as GroupPromptOptions));
        return access.work({ key, running: () => Number(waits.has(session)) }, prompt);
      },
    }),
    usable.post("/respond", "respond_in_group", {
      summary: "Answers a member's approval.",
      body: shapes.approval_answer,
      run: ({ session, body }) => session.respond(body),
    }),
    usable.post("/answer", "answer_in_group", {
      summary: "Answers a member's question. After a value that does not fit, it still waits.",
      body: shapes.question_answer,
      run: ({ session, body }) => session.answer(body as QuestionAnswer),
    }),
    usable.post("/idle", "wait_for_group", {
      summary: "Answers when nothing is pending, or after `wait_ms`.",
      body: { wait_ms: z.number().min(0).default(20_000) },
      result: z.object({ idle: z.boolean() }),
      async run({ session, body }) {
        await within(body.wait_ms, until_idle(session), () => undefined);
        return { idle: (await session.checkpoint()).status === "idle" };
      },
    }),
  ];
}

/** One call of `idle()` for each session, so that clients who ask again and again do not pile calls up. */
const waits = new WeakMap<GroupSession, Promise<void>>();

/** From when a user's input is stored until it is idle, a chat is in `waits`, and so counts as running. */
async function counted<Result>(session: GroupSession, { user }: Access, storing: Promise<Result>): Promise<Result> {
  const result = await storing;
  if (user !== undefined) until_idle(session).catch(ignore);
  return result;
}

function until_idle(session: GroupSession): Promise<void> {
  const wait = waits.get(session) ?? session.idle().finally(() => waits.delete(session));
  waits.set(session, wait);
  return wait;
}

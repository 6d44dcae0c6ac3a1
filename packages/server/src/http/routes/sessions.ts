import { host_of } from "@downcity/host";
import { checksum_of, type SessionRecord, SessionState } from "@downcity/host/session";
import type { PromptOptions, QuestionAnswer, Turn } from "@downcity/plugin-api";
import { Blobs, parse_records } from "@downcity/records";
import { z } from "zod";
import { find_agent_and_workspace, find_text_model, type OpenSession, open_session } from "../agents.ts";
import { type Input, type Route, resource } from "../route.ts";
import type { Server } from "../server.ts";
import * as shapes from "../shapes.ts";
import { endings_of } from "../streams/progress.ts";
import { send_turn } from "../streams/turns.ts";
import { command_routes } from "./commands.ts";
import { history_page, log_routes } from "./logs.ts";

const SESSIONS = "/agents/{agent}/sessions";
const SESSION = `${SESSIONS}/{session}`;
const cap = z.number().optional();

/** The sessions of Agents. */
export function session_routes(server: Server): Route[] {
  const { settings, turns, prompts } = server;
  const stored = resource(SESSIONS, shapes.in_workspace, (input) => find_agent_and_workspace(settings, input));
  const open = resource(SESSION, shapes.in_workspace, (input) => open_session(settings, input));
  // An Agent may know more models than the server offers, so a name is checked here first.
  const check_offered = ({ model }: { model?: string | undefined }) => model && find_text_model(settings, model);
  const with_model = resource(SESSION, shapes.in_workspace, async (input) => {
    const opened = await open_session(settings, input);
    const { model } = input.body as { model?: string };
    if (check_offered({ model }) && model !== opened.controller.journal.state.model)
      await opened.session.set({ model });
    return opened;
  });
  /** Starts what may run a turn, within the user's limit. */
  const start = async (opened: OpenSession & Pick<Input, "access">, run: () => Promise<Turn | undefined>) =>
    turns.track(opened, await opened.access.work(opened, run));
  const for_commands = resource(SESSION, shapes.in_workspace, async (input) => {
    const opened = await open_session(settings, input);
    const { agent, workspace, session, controller } = opened;
    return {
      ...opened,
      state: () => controller.refresh().then(() => controller.journal.state),
      list_commands: () => agent.list_commands({ workspace }),
      async run_command(command: { name: string; args?: string }, id: string) {
        const result = await session.command(command, id);
        turns.track(opened, result.turn);
        return result;
      },
      async prompt_of(id: string) {
        const turn_id = controller.journal.state.inputs.get(id);
        return turn_id ? { turn_id } : {};
      },
    };
  });
  return [
    stored.get("", "list_sessions", {
      summary: "The sessions, most recently written first.",
      query: {
        ...shapes.list_range,
        archived: shapes.archived,
        parent: shapes.id.optional().describe("Lists the children of this session instead."),
      },
      result: shapes.session_page,
      run: ({ agent, workspace, query, access: { user } }) => agent.sessions.list({ ...query, workspace, user }),
    }),
    stored.post("", "create_session", {
      summary: "Creates a session.",
      body: {
        id: shapes.id.optional(),
        instruction: z.string().optional(),
        ...shapes.text_model,
        tools: z.array(z.string()).optional().describe("The only tools that the model may call."),
        title: z.string().optional(),
        parent: shapes.id.optional().describe("Makes it a child of this session."),
      },
      result: shapes.session,
      async run({ agent, workspace, body, access }) {
        check_offered(body);
        const { sessions } = await host_of(agent).enter(workspace);
        const { id } = await access.create(sessions.scope, () => sessions.create({ ...body, user: access.user }));
        return { id };
      },
    }),
    stored.get("/{session}/stored", "read_session", {
      summary: "A page of the history as it is stored, also of an archived session. Each request reads the whole log.",
      query: shapes.history_range,
      result: shapes.history_of(shapes.message).extend({ title: z.string(), endings: z.looseObject({}) }),
      async run({ agent, workspace, param, query }) {
        const { sessions } = await host_of(agent).enter(workspace);
        const id = param("session");
        const state = new SessionState();
        for (const record of parse_records<SessionRecord>(await sessions.lines(id), `session "${id}"`))
          state.apply(record);
        const page = await history_page(new Blobs(sessions.scope, id), state.messages, query);
        return { ...page, title: state.title, endings: endings_of(state) };
      },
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
      summary: "A session's title, model, parent and usage.",
      result: shapes.session_info,
      run: ({ session }) => session.info(),
    }),
    open.get("/context", "get_context", {
      summary: "How many tokens of the model's window are in use.",
      result: z.object({ used: z.number(), window: z.number() }),
      async run({ session }) {
        const { used, window } = await session.context();
        // JSON has no Infinity.
        return { used, window: Math.min(window, Number.MAX_SAFE_INTEGER) };
      },
    }),
    ...log_routes(server, open, "session"),
    ...command_routes(server, for_commands, "session"),
    open.post("/fork", "fork_session", {
      summary: "A new session with the history up to a message, by default all of it.",
      body: { message_id: shapes.id.optional() },
      result: shapes.session,
      run: async ({ session, store, body, access }) => ({
        id: (await access.create(store.scope, () => session.fork(body))).id,
      }),
    }),
    open.post("/close", "close_session", {
      summary: "Stops any turn, but leaves one that waits for the user waiting, and lets another process write.",
      async run({ session, store, controller }) {
        // The turn may be running on another host, which closing alone would not reach.
        if (store.shared && controller.journal.state.requests.pending().length === 0) await session.stop();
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
        return opened.access.stream(opened.signal, (stream) => send_turn(turn, stream, request));
      },
    }),
    with_model.post("/prompt", "prompt", {
      summary: "Stores a prompt, and answers with the turn that takes it.",
      body: {
        ...shapes.prompt,
        ...shapes.text_model,
        replaces: shapes.id.optional().describe("An earlier prompt, which leaves the history with all after it."),
        output: z.looseObject({}).optional().describe("The JSON Schema of a structured answer."),
        limits: z.strictObject({ steps: cap, tokens: cap, ms: cap, cost_usd: cap }).optional(),
        wait_ms: shapes.wait_ms
          .optional()
          .describe("If `before_prompt` hooks take longer, the answer has no turn. Send it again, with the same `id`."),
      },
      result: shapes.started,
      async run({ body: { model: _, wait_ms, id = crypto.randomUUID(), ...prompt }, ...opened }) {
        const { inputs, results } = opened.controller.journal.state;
        const store = () => opened.session.prompt({ ...(prompt as PromptOptions), id });
        // A client whose answer was lost sends the prompt again, and must not be told that it was refused.
        const send = () => (results.has(inputs.get(id) ?? "") ? store() : opened.access.work(opened, store));
        const { query } = prompt;
        const key = opened.key + id + checksum_of(typeof query === "string" ? [{ type: "text", text: query }] : query);
        return turns.track(opened, await prompts.send(key, wait_ms, send));
      },
    }),
    with_model.post("/respond", "respond", {
      summary: "Answers an approval. The same answer twice changes nothing. There is no `turn_id` if no turn goes on.",
      body: { ...shapes.approval_answer, ...shapes.text_model },
      result: shapes.started,
      run: ({ body: { model: _, ...answer }, ...opened }) => start(opened, () => opened.session.respond(answer)),
    }),
    open.post("/answer", "answer", {
      summary: "Answers a question, as `respond` does an approval. After a value that does not fit, it still waits.",
      body: shapes.question_answer,
      result: shapes.started,
      run: ({ body, ...opened }) => start(opened, () => opened.session.answer(body as QuestionAnswer)),
    }),
    with_model.post("/resume", "resume", {
      summary: "Carries on a turn that was left unfinished, if there is one.",
      body: shapes.text_model,
      result: shapes.started,
      run: (opened) => start(opened, () => opened.session.resume()),
    }),
    with_model.post("/compact", "compact", {
      summary: "Summarises the older history for the model.",
      body: { ...shapes.text_model, instruction: z.string().optional().describe("Guides the summary.") },
      run: (opened) =>
        opened.access.work(opened, () => opened.session.compact({ instruction: opened.body.instruction })),
    }),
    open.post("/set", "set_session", {
      summary: "Stores the session's title, or its model, which takes effect at the next checkpoint.",
      body: { ...shapes.text_model, title: z.string().optional() },
      run({ session, body }) {
        check_offered(body);
        return session.set(body);
      },
    }),
  ];
}

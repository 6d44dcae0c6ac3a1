import { host_of } from "@downcity/host";
import { read_prompt } from "@downcity/host/session";
import type { QuestionAnswer, Turn } from "@downcity/plugin-api";
import { RecentMessages } from "@downcity/records";
import { ignore } from "@downcity/support";
import { DowncityError, is_downcity_error } from "@downcity/workspace/protocol";
import { z } from "zod";
import { find_agent_and_workspace, type OpenSession, open_session } from "../http/agents.ts";
import { public_error } from "../http/errors.ts";
import { type Input, type Route, resource } from "../http/route.ts";
import type { Server } from "../http/server.ts";
import * as shapes from "../http/shapes.ts";
import { prompt_id_of, ui_messages } from "./messages.ts";
import { answers_in, chat_request, query_of } from "./request.ts";
import { take_snapshot } from "./snapshot.ts";
import { type Following, send_answer } from "./stream.ts";
import type { Part } from "./types.ts";

type Chat = OpenSession & Pick<Input, "access">;
type Body = z.output<z.ZodObject<typeof chat_request>>;

/** A chat is a session of this Agent's, with the id that its client chose. */
export function ui_routes(server: Server, base: string, agent_id: string): Route[] {
  const { settings, turns } = server;
  const naming = (input: Input, session?: string): Input => ({
    ...input,
    param: (name) => (name === "agent" ? agent_id : (session ?? input.param(name))),
  });
  const stored = resource("", shapes.in_workspace, (input) => find_agent_and_workspace(settings, naming(input)), base);
  const open = resource("/{session}", shapes.in_workspace, (input) => open_session(settings, naming(input)), base);

  function respond(chat: Chat, following: Following): Response {
    const describe = (error: unknown) => public_error(error, settings.on_error);
    const response = chat.access.stream(chat.signal, (stream) => send_answer(stream, chat, following, describe));
    response.headers.set("x-vercel-ai-ui-message-stream", "v1");
    return response;
  }

  return [
    stored.get("", "list_chats", {
      summary: "The chats, most recently written first.",
      query: shapes.list_range,
      async run({ agent, workspace, query, access: { user } }) {
        const page = await agent.sessions.list({ ...query, workspace, user });
        // The id of a user's session ends with a dot and that user's mark, which the client never gave.
        const items = page.items.map(({ id, title, created_at, updated_at }) => {
          return { id: user === undefined ? id : id.slice(0, id.lastIndexOf(".")), title, created_at, updated_at };
        });
        return { ...page, items };
      },
    }),
    stored.post("", "send", {
      summary: "Takes a prompt, which may replace an earlier one, or the client's answers. Streams the answer.",
      body: chat_request,
      ignores_other_fields: true,
      events: z.unknown(),
      async run({ agent, workspace, ...input }) {
        const { body, access } = input;
        const { messages: message } = body;
        const id = access.session_id(body.id);
        access.reserve_stream();
        const open_chat = async () => ({ ...(await open_session(settings, naming(input, id))), access });
        if (message.role === "assistant") {
          const chat = await open_chat();
          return respond(chat, await carry_on(server, chat, message.id, message.parts as Part[], body.always));
        }
        const { sessions } = await host_of(agent).enter(workspace);
        const query = query_of(message.parts);
        // A malformed prompt is refused before it makes a chat or withdraws a question.
        read_prompt({ query }, sessions.host);
        let is_new = false;
        const chat = await open_chat().catch(async (error) => {
          if (!is_downcity_error(error, "SESSION_NOT_FOUND")) throw error;
          const create = () => access.create(sessions.scope, () => sessions.create({ id, user: access.user }));
          is_new = await access.work(undefined, create).then(
            () => true,
            (fault) => (is_downcity_error(fault, "SESSION_EXISTS") ? false : Promise.reject(fault)),
          );
          return open_chat();
        });
        const following = await prompt(server, chat, body, query).catch(async (error) => {
          if (is_new) await remove_if_empty(chat).catch(settings.on_error);
          throw error;
        });
        return respond(chat, following);
      },
    }),
    stored.delete("/{session}", "remove_chat", {
      summary: "Deletes a chat for good.",
      run: ({ agent, workspace, param }) => agent.sessions.remove(param("session"), { workspace }),
    }),
    open.get("", "get_chat", {
      summary: "The chat's messages.",
      async run(chat) {
        const messages = ui_messages(await take_snapshot(chat, new RecentMessages(chat.controller.journal.blobs)));
        return messages.filter(({ parts, metadata }) => parts.length > 0 || metadata);
      },
    }),
    open.get("/stream", "resume_chat", {
      summary: "Streams the last answer from its start, unless it ended a while ago.",
      events: z.unknown(),
      async run(chat) {
        const { waiting, messages, inputs, results, last_turn } = chat.controller.journal.state;
        const last = waiting.at(-1)?.message ?? messages.findLast(({ id }) => inputs.has(id));
        // The turn may have ended since the client loaded the messages.
        const ended_at = (messages.at(-1)?.at ?? 0) + (last_turn?.reply?.model_ms ?? 0);
        const is_past = !last || (results.has(last.turn_id) && Date.now() - ended_at > settings.resume_ms);
        if (is_past) return new Response(null, { status: 204 });
        return respond(chat, { prompt_id: last.id, turn: Promise.resolve(await turns.find(chat, last.turn_id)) });
      },
    }),
    open.post("/stop", "stop_chat", {
      summary: "Stops the turn. Its streams then end.",
      run: ({ session }) => session.stop(),
    }),
    open.post("/answer", "answer_question", {
      summary: "Answers a question. The stream that showed it goes on.",
      body: shapes.question_answer,
      async run({ body, ...chat }) {
        follow(server, chat, await chat.access.work(chat, () => chat.session.answer(body as QuestionAnswer)));
      },
    }),
  ];
}

const followed = new WeakSet<Turn>();

/** Keeps a turn for later streams, and tells `on_error` if it fails. */
function follow({ turns, settings }: Server, chat: Chat, turn: Turn): Turn {
  turns.track(chat, turn);
  if (turn.id && !followed.has(turn))
    turn.finished.then(({ stop_reason, error }) => stop_reason === "error" && settings.on_error(error)).catch(ignore);
  followed.add(turn);
  return turn;
}

/** A first prompt that was refused leaves no chat. */
async function remove_if_empty({ controller, store, session }: Chat): Promise<void> {
  await controller.refresh();
  if (controller.journal.state.inputs.size === 0) await store.remove(session.id);
}

/** Resolves when the prompt is stored, or when a `before_prompt` hook asks a question that the stream has to show. */
async function prompt(server: Server, chat: Chat, body: Body, query: ReturnType<typeof query_of>): Promise<Following> {
  const { session, controller, access } = chat;
  const { state } = controller.journal;
  const given = body.messages.id;
  const is_known = state.inputs.has(given);
  const is_again = is_known && (body.trigger === "regenerate-message" || body.messageId !== undefined);
  const id = is_again ? crypto.randomUUID() : given;

  const turn = access.work(chat, async (): Promise<Turn> => {
    // The client has left the last answer behind, and would never finish it, or answer a question about its prompt.
    if (!is_known && state.requests.pending().some(({ turn_id }) => !turn_id)) await session.stop();
    return follow(server, chat, await session.interrupt_with({ query, id, replaces: is_again ? given : undefined }));
  });
  const asked = Promise.withResolvers<void>();
  const unsubscribe = controller.listen(({ type, turn_id }) => type === "question" && !turn_id && asked.resolve());
  await Promise.race([turn, asked.promise]).finally(unsubscribe);
  return { prompt_id: id, turn };
}

/** Gives the session what the client has added to an answer. */
async function carry_on(
  server: Server,
  chat: Chat,
  message_id: string,
  parts: Part[],
  always?: boolean,
): Promise<Following> {
  const { session, controller, access } = chat;
  const { state } = controller.journal;
  const prompt = state.prompt(prompt_id_of(message_id));
  if (prompt?.id !== prompt_id_of(message_id))
    throw new DowncityError("MESSAGE_NOT_FOUND", "The chat has no such answer. Load its messages again.");
  for (const answer of answers_in(parts, state)) {
    const give = () => ("approval_id" in answer ? session.respond({ ...answer, always }) : session.answer(answer));
    follow(server, chat, await access.work(chat, give));
  }
  return { prompt_id: prompt.id, turn: Promise.resolve(await server.turns.find(chat, prompt.turn_id)), parts };
}

import { Chat } from "@ai-sdk/react";
import { create_chat_handler } from "@downcity/agent/ui";
import {
  DefaultChatTransport,
  lastAssistantMessageIsCompleteWithApprovalResponses as has_approvals,
  lastAssistantMessageIsCompleteWithToolCalls as has_results,
  validateUIMessages,
} from "ai";
import { expect, onTestFinished } from "vitest";
import { project } from "../../../host/test/support/index.ts";
import { front, until } from "../http/support.ts";

/** An Agent behind a chat handler on loopback. The header `x-user` says who asks. */
export async function chat_server(agent_options = {}, { storage, ...options } = {}) {
  const site = await front();
  const { open } = project({}, storage && { storage });
  const api = `${site.url}api/chat`;
  const faults = [];
  onTestFinished(() => expect(faults).toEqual([]));

  const server = {
    drop: site.drop,
    async restart(changes = {}) {
      await server.handler?.close();
      await server.agent?.dispose();
      return server.add_host(changes);
    },
    /** Sends all further requests to a new Agent on the same storage. */
    add_host(changes) {
      const { agent, workspace, model } = open({ ...agent_options, ...changes });
      const authorize = ({ headers }) => headers.has("x-user") && { user: headers.get("x-user") };
      const on_error = (error) => faults.push(error);
      const handler = create_chat_handler({ agent, workspace, authorize, on_error, ...options });
      onTestFinished(handler.close);
      site.fetch = handler.fetch;
      return Object.assign(server, { agent, workspace, model, handler });
    },
    request: (path, { user = "alice", body, method = body ? "POST" : "GET" } = {}) =>
      fetch(api + path, { method, headers: user ? { "x-user": user } : {}, body: JSON.stringify(body) }),
    async stored(id = "c", user = "alice") {
      const messages = await (await server.request(`/${encodeURIComponent(id)}`, { user })).json();
      return validateUIMessages({ messages });
    },
    /** The object that `useChat` wraps, set up as the embedding guide says. */
    client({ id = "c", user = "alice", ...init } = {}) {
      const transport = new DefaultChatTransport({ api, headers: { "x-user": user } });
      const sendAutomaticallyWhen = (state) => has_approvals(state) || has_results(state);
      const chat = new Chat({ id, transport, sendAutomaticallyWhen, ...init });
      onTestFinished(chat.stop);
      return chat;
    },
    /** A client as a page makes it after a reload. `resumed` resolves when its first stream ends. */
    async reload(init = {}) {
      const chat = server.client({ messages: await server.stored(), ...init });
      return Object.assign(chat, { resumed: chat.resumeStream() });
    },
    /** Waits until the client is at rest with these lines. A page that loads the chat then has to show the same. */
    async expect_chat(chat, ...expected) {
      await until(() =>
        expect([chat.error, chat.status, lines(chat.messages)]).toEqual([undefined, "ready", expected]),
      );
      const stored = await server.stored(chat.id);
      expect(lines(stored)).toEqual(expected);
      expect(stored.map(({ id, metadata }) => [id, metadata])).toEqual(
        chat.messages.map(({ id, metadata }) => [id, metadata]),
      );
    },
  };
  return server.restart();
}

/** Each message in one line. */
export const lines = (messages) =>
  messages.map(({ parts }) =>
    parts
      .filter(({ type }) => type !== "step-start")
      .map((part) => {
        if (part.type === "text") return part.text;
        if (part.type === "reasoning") return `(${part.text})`;
        if (part.type === "data-show") return `${part.data.place}: ${part.data.markdown}`;
        if (part.type === "data-question") return `${part.data.message} ${part.data.waiting ? "…" : part.data.answer}`;
        return part.type === "file" ? part.url : `${part.type} ${part.state}`;
      })
      .join(" | "),
  );

export const parts_of = (chat, type) =>
  chat.messages.flatMap(({ parts }) => parts.filter((part) => part.type === type));

/** Answers the approval that the client shows last, and gives its part. */
export async function decide(chat, answer) {
  const find = () => chat.messages.at(-1).parts.findLast(({ state }) => state === "approval-requested");
  await until(() => expect(chat.status === "ready" && find()).toBeTruthy());
  const part = find();
  await chat.addToolApprovalResponse({
    id: part.approval.id,
    ...(typeof answer === "function" ? answer(part) : answer),
  });
  return part;
}

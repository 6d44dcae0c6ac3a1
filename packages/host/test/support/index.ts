import { Agent } from "@downcity/agent";
import { scripted_model } from "@downcity/agent/testing";
import { define_plugin } from "@downcity/plugin-api";
import { LocalStorage, Workspace } from "@downcity/workspace";
import { expect, onTestFinished } from "vitest";
import { z } from "zod";
import { temp_folder } from "../../../../test/support/index.ts";

/** A project and its storage. Each `open` is a new Agent on them, as a restarted process would make. */
export function project(files = {}, workspace_options = {}) {
  const path = temp_folder(files);
  const root = temp_folder();
  const open = ({ replies = [], ...options } = {}) => {
    const model = scripted_model(replies);
    const agent = new Agent({ id: "a", model, retry_delay_ms: 1, ...options });
    const workspace = new Workspace({ id: "w", path, storage: new LocalStorage({ root }), ...workspace_options });
    onTestFinished(() => agent.dispose().catch(() => {}));
    return {
      agent,
      workspace,
      model,
      create: (id) => agent.sessions.create({ workspace, id }),
      get: (id) => agent.sessions.get(id, { workspace }),
      call: (name, input) => agent.call_tool({ workspace, name, input }),
      names: async () => (await agent.list_tools({ workspace })).map((tool) => tool.name),
    };
  };
  return { path, root, open, scope: `${root}/agents/a/workspaces/w` };
}

export const host = (options = {}) => project().open(options);

export async function run(session, query, options = {}) {
  const turn = await session.prompt({ query, ...options });
  return { events: await Array.fromAsync(turn), ...(await turn.finished) };
}

export const action = (execute, extras = {}) => ({
  description: "A test tool.",
  input: z.looseObject({}),
  execute,
  ...extras,
});
export const plugin = (name, definition = {}) => define_plugin({ name, ...definition });
export const calls = (...names) => ({ calls: names.map((name) => (typeof name === "string" ? { name } : name)) });
export const never = () => new Promise(() => {});

/** Something that waits at `pass()` until the test calls `open()`. */
export function gate() {
  const reached = Promise.withResolvers();
  const opened = Promise.withResolvers();
  const pass = (value) => {
    reached.resolve();
    return opened.promise.then(() => value);
  };
  return { reached: reached.promise, open: opened.resolve, pass };
}

export async function event_of(turn, type) {
  for await (const event of turn) if (event.type === type) return event;
  throw new Error(`The turn ended with no ${type}.`);
}

export const provider_error = (statusCode, message, extras = {}) =>
  Object.assign(new Error(message), { statusCode, isRetryable: statusCode === 429 || statusCode >= 500, ...extras });

export const results_in = ({ prompt }) => prompt.flatMap((message) => (message.role === "tool" ? message.content : []));
export const user_texts = ({ prompt }) =>
  prompt.flatMap((message) => (message.role === "user" ? message.content.map((part) => part.text) : []));

export const is_summary = (request) => JSON.stringify(request.prompt).includes("write only the summary");

/** What providers demand of a history. */
export function expect_valid({ prompt }) {
  const seen = new Set();
  for (const [index, message] of prompt.entries()) {
    expect(message.content.length, "an empty message").toBeGreaterThan(0);
    if (message.role === "system") {
      expect(index).toBe(0);
      continue;
    }
    const ids = (type, parts = message.content) =>
      parts.filter((part) => part.type === type).map((part) => part.toolCallId);
    if (message.role === "tool") expect(ids("tool-result")).toEqual(ids("tool-call", prompt[index - 1].content));
    for (const part of message.content) if (part.type === "text") expect(part.text.trim()).not.toBe("");
    for (const id of ids("tool-call")) {
      expect(prompt[index + 1]?.role, "a call with no result").toBe("tool");
      expect(seen.has(id), "a repeated call id").toBe(false);
      seen.add(id);
    }
  }
  expect(prompt.find((message) => message.role !== "system").role).toBe("user");
  expect(prompt.at(-1).role).not.toBe("assistant");
  expect(JSON.stringify(prompt), "half a character").not.toMatch(/(?<!\\)\\ud[89a-f]/);
}

/** The error code of each result in a turn's events, or "ok". */
export const outcomes = ({ events }) =>
  events.flatMap((event) => (event.type === "tool_result" ? (event.error ?? "ok") : []));

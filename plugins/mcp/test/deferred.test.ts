// @module-tag slow
import { createAnthropic } from "@ai-sdk/anthropic";
import { createGoogleGenerativeAI } from "@ai-sdk/google";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { expect, test } from "vitest";
import {
  anthropic_stream,
  anthropic_text,
  provider_server,
} from "../../../packages/host/test/support/provider-server.ts";
import { host_with, sample, script } from "./support.ts";

const many = (name, config = {}) => ({ command: process.execPath, args: [script("many.mjs"), name], ...config });
const SERVERS = { forge: many("forge"), tracker: many("tracker"), monitor: many("monitor") };

const chat = (delta, finish_reason) => [{ choices: [{ index: 0, delta, finish_reason }] }];
const gemini = (part) => [{ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }] }];
const PROVIDERS = {
  anthropic: {
    model: (options) => createAnthropic(options)("claude-sonnet-4-5"),
    text: anthropic_text,
    call(name, input) {
      const delta = { type: "input_json_delta", partial_json: JSON.stringify(input) };
      return anthropic_stream([[{ type: "tool_use", id: name, name, input: {} }, delta]], "tool_use");
    },
  },
  google: {
    model: (options) => createGoogleGenerativeAI(options)("gemini-2.5-pro"),
    text: (text) => gemini({ text }),
    call: (name, args) => gemini({ functionCall: { name, args } }),
  },
  "openai-compatible": {
    model: (options) => createOpenAICompatible({ ...options, name: "local" })("m"),
    text: (content) => chat({ content }, "stop"),
    call: (name, input) =>
      chat(
        { tool_calls: [{ index: 0, id: name, function: { name, arguments: JSON.stringify(input) } }] },
        "tool_calls",
      ),
  },
};

/** A request in the order in which providers cache it, less the marks, which move on with each request. */
function cached_text({ tools, system, systemInstruction, messages, contents }) {
  const blocks = [tools, system ?? systemInstruction, ...(messages ?? contents)];
  return JSON.stringify(blocks, (key, value) => (key === "cache_control" ? undefined : value)).slice(0, -1);
}

test("135 tools add under 1,000 tokens, and finding and calling one changes nothing that was sent", async () => {
  const models = {};
  const servers = {};
  for (const [name, { model, text, call }] of Object.entries(PROVIDERS)) {
    const use = { name: "mcp_tracker_create_ticket", input: { owner: "shop", title: "Slow" } };
    const answers = [text("Hi."), call("find_tools", { query: "new ticket" }), call("use_tool", use), text("Done.")];
    servers[name] = await provider_server(answers);
    models[name] = model(servers[name].options);
  }
  const [bare, host] = [await host_with({}, { models }), await host_with(SERVERS, { models })];
  const tools = await host.agent.list_tools({ workspace: host.workspace });
  expect(tools.filter(({ deferred }) => deferred)).toHaveLength(135);

  for (const [model, { bodies }] of Object.entries(servers)) {
    for (const { agent, workspace } of [bare, host]) {
      const session = await agent.sessions.create({ workspace, model });
      expect(await (await session.prompt({ query: "File it." })).finished).toMatchObject({ success: true });
    }
    const [without, first, found, called] = bodies.map(cached_text);
    // No tokeniser makes more than a token of every two characters of such text.
    expect(first.length - without.length).toBeLessThan(2000);
    expect(found.slice(0, first.length)).toBe(first);
    expect(called.slice(0, found.length)).toBe(found);
    expect(found).toContain("mcp_tracker_create_ticket: Creates a new ticket");
    expect(called).toContain("create_ticket is done");
  }
});

test("few tools are sent as they are, and a server's own choice stands", async () => {
  const host = await host_with({
    few: sample(),
    chosen: sample({ deferred: true }),
    big: many("forge", { deferred: false }),
  });
  const tools = await host.agent.list_tools({ workspace: host.workspace });
  expect(new Set(tools.filter(({ deferred }) => deferred).map(({ name }) => name.split("_")[1]))).toEqual(
    new Set(["chosen"]),
  );
});

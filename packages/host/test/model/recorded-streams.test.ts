import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createAnthropic } from "@ai-sdk/anthropic";
import { createGoogleGenerativeAI } from "@ai-sdk/google";
import { createOpenAI } from "@ai-sdk/openai";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { expect, test } from "vitest";
import { action, project, run } from "../support/index.ts";
import { anthropic_text, provider_server } from "../support/provider-server.ts";

// Responses recorded from real providers: the test data of vercel/ai, which is not ours to ship. See docs/contributing.md.
const folder = process.env.DOWNCITY_RECORDED_STREAMS;
const recorded = (name) =>
  readFileSync(join(folder, `${name}.jsonl`), "utf8")
    .split("\n")
    .filter((line) => line.trim());
const find = (name, key) =>
  recorded(name)
    .join()
    .match(new RegExp(`"${key}":"([^"]+)"`))?.[1];

const claude = (options) => createAnthropic(options)("claude-sonnet-4-5");
const gemini = (options) => createGoogleGenerativeAI(options)("gemini-3-pro-preview");
const gpt = (options) => createOpenAI(options)("gpt-5.1-codex-max");
const qwen = (options) => createOpenAICompatible({ ...options, name: "qwen" })("qwen3-max");

/** Runs one turn, and then another after a restart, so that the last request is built from storage. */
async function play(make_model, streams, tools = {}) {
  const { bodies, options } = await provider_server(streams);
  const { open } = project();
  const before = open({ model: make_model(options), tools });
  const first = await run(await before.create("s"), "Go");
  await before.agent.dispose();
  const second = await run(await open({ model: make_model(options), tools }).get("s"), "Again");
  expect(second.error).toBeUndefined();
  return { first, bodies, last: bodies.at(-1) };
}

const weather = { weather: action(({ location }) => ({ location, sky: "fog" })) };
const chat_text = [{ choices: [{ index: 0, delta: { content: "Fog." }, finish_reason: "stop" }] }];
const four_steps = () =>
  recorded("openai-responses-four-steps")
    .join("\n")
    .split(/\n(?=\{"type":"response.created")/)
    .map((text) => text.split("\n"));

const checks = {
  async "anthropic-text"(name) {
    const { first, last } = await play(claude, [recorded(name), recorded(name)]);
    expect(first).toMatchObject({ success: true, text: expect.stringContaining("Hello") });
    expect(first.usage.output_tokens).toBeGreaterThan(0);
    expect(last.messages[1]).toEqual({ role: "assistant", content: [{ type: "text", text: first.text }] });
  },

  async "anthropic-thinking"(name) {
    const { first, last } = await play(claude, [recorded(name), anthropic_text("Ok.")]);
    const thinking = first.events.flatMap((event) => (event.type === "reasoning_delta" ? event.text : [])).join("");
    expect(last.messages[1].content).toEqual([
      { type: "thinking", thinking, signature: find(name, "signature") },
      { type: "text", text: "925 ÷ 5 = 185" },
    ]);
  },

  async "anthropic-text-then-tool"(name) {
    const tools = { json: action(({ elements }) => elements.length) };
    const { last } = await play(claude, [recorded(name), anthropic_text("Done."), anthropic_text("Ok.")], tools);
    const id = "toolu_01KFbKqPYSuAKujiL6mTfzYA";
    expect(last.messages[1].content).toMatchObject([{ type: "text" }, { type: "tool_use", id, name: "json" }]);
    expect(last.messages[2].content).toEqual([{ type: "tool_result", tool_use_id: id, content: "1" }]);
  },

  async "anthropic-provider-executed-search"(name) {
    const tools = { web_search: createAnthropic({ apiKey: "unused" }).tools.webSearch_20250305() };
    const { first, bodies, last } = await play(claude, [recorded(name), anthropic_text("Ok.")], tools);
    expect(first.success).toBe(true);
    expect(bodies).toHaveLength(2);
    expect(last.tools).toContainEqual(expect.objectContaining({ type: "web_search_20250305", name: "web_search" }));
    const [use, result, ...texts] = last.messages[1].content;
    expect(use).toMatchObject({ type: "server_tool_use", name: "web_search" });
    expect(result).toMatchObject({ type: "web_search_tool_result", tool_use_id: use.id });
    expect(result.content[0].encrypted_content).toBe(find(name, "encrypted_content"));
    expect(texts.filter((block) => block.text.trim() === "")).toEqual([]);
    expect(texts.map((block) => block.text).join("")).toBe(first.text);
    expect(last.messages[2].content.map((block) => block.type)).toEqual(["text"]);
  },

  async "google-text"(name) {
    const { first, last } = await play(gemini, [recorded(name), recorded(name)]);
    expect(last.contents[1].parts).toEqual([{ text: first.text, thoughtSignature: find(name, "thoughtSignature") }]);
  },

  async "google-tool"(name) {
    const { last } = await play(gemini, [recorded(name), recorded("google-text"), recorded("google-text")], weather);
    const functionCall = { name: "weather", args: { location: "San Francisco" } };
    expect(last.contents[1].parts).toMatchObject([{ functionCall, thoughtSignature: find(name, "thoughtSignature") }]);
    expect(JSON.stringify(last.contents[2].parts[0].functionResponse)).toContain("fog");
  },

  async "openai-compatible-tool"(name) {
    const { last } = await play(qwen, [recorded(name), chat_text, chat_text], weather);
    const id = "call_eee11723464a4b9eb8cee71d";
    expect(last.messages[1].tool_calls).toMatchObject([
      { id, function: { arguments: '{"location":"San Francisco"}' } },
    ]);
    expect(last.messages[2]).toEqual({
      role: "tool",
      tool_call_id: id,
      content: '{"location":"San Francisco","sky":"fog"}',
    });
  },

  async "openai-responses-four-steps"() {
    const tools = { calculator: action(({ a, b, op }) => (op === "add" ? a + b : a * b)) };
    const streams = four_steps();
    const { first, last } = await play(gpt, [...streams, streams[3]], tools);
    expect(first.text).toBe("The final result is **570**.");
    const done = streams[0].map((line) => JSON.parse(line)).find((event) => event.type === "response.output_item.done");
    expect(last).toMatchObject({ store: false, include: ["reasoning.encrypted_content"] });
    expect(last.input[1]).toMatchObject({ type: "reasoning", encrypted_content: done.item.encrypted_content });
    const of_type = (type) => last.input.filter((item) => item.type === type);
    expect(of_type("function_call_output").map((item) => item.output)).toEqual(["19", "57", "570"]);
    expect(of_type("function_call_output").map((item) => item.call_id)).toEqual(
      of_type("function_call").map((item) => item.call_id),
    );
    expect(of_type("item_reference")).toEqual([]);
  },

  async "openai-responses-quota-error"(name) {
    const { first, bodies } = await play(gpt, [recorded(name), four_steps()[3]]);
    expect(first).toMatchObject({ stop_reason: "error", error: { code: "MODEL_ERROR" } });
    expect(first.error.message).toContain("exceeded your current quota");
    expect(bodies).toHaveLength(2);
  },
};

for (const [name, check] of Object.entries(checks)) {
  test(`${name} plays through its provider, and is sent back as that provider requires`, async ({ skip }) => {
    skip(!folder, "needs DOWNCITY_RECORDED_STREAMS");
    expect(readdirSync(folder).filter((file) => file.endsWith(".jsonl"))).toHaveLength(Object.keys(checks).length);
    await check(name);
  });
}

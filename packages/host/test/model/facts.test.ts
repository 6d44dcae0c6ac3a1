import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { Agent } from "@downcity/agent";
import { scripted_model } from "@downcity/agent/testing";
import { model_facts } from "@downcity/model";
import { expect, test } from "vitest";
import { action, calls, host, plugin, project, run } from "../support/index.ts";
import { anthropic_stream, chat_stream, provider_server } from "../support/provider-server.ts";

const named = (provider, modelId, baseURL) => ({ ...scripted_model([]), provider, modelId, config: { baseURL } });
const SONNET = { context_window: 200_000, max_output_tokens: 64_000 };

test.for([
  ["anthropic.messages", "claude-sonnet-4-5", { ...SONNET, prices: { input: 3, cache_read: 0.3, cache_write: 3.75 } }],
  ["amazon-bedrock", "us.anthropic.claude-sonnet-4-5-20250929-v1:0", { ...SONNET, prices: { input: 3.3 } }],
  ["googleVertex.anthropic.messages", "claude-sonnet-4-5@20250929", { ...SONNET, prices: { output: 15 } }],
  ["openrouter", "anthropic/claude-haiku-4.5", { ...SONNET, prices: { input: 1 } }],
  ["gateway", "anthropic/claude-haiku-4.5", { ...SONNET, prices: { input: 1 } }],
  ["anthropic.messages", "claude-quartet-9", { ...SONNET, prices: undefined }],
  ["azure.responses", "gpt-5", { context_window: 400_000, max_output_tokens: 128_000, prices: { input: 1.25 } }],
  ["google.generative-ai", "gemini-2.5-pro", { context_window: 1_048_576, prices: { output: 10 } }],
  ["openai-compatible.chat", "kimi-k2.5", { context_window: 262_144, prices: undefined }],
  ["openai-compatible.chat", "kimi-k2.5", { prices: { output: 3 } }, "https://api.moonshot.ai/v1"],
  ["openai-compatible.chat", "constructor", { context_window: 128_000, prices: undefined }],
])("the catalogue on %s %s", async ([provider, id, facts, address]) => {
  expect(await model_facts(named(provider, id, address), { prices: {} })).toMatchObject(facts);
});

test("a call is priced by kind of token, by the cache's life and by the size of its input", async () => {
  const text = [
    { type: "text", text: "" },
    { type: "text_delta", text: "Ok." },
  ];
  const cached = {
    input_tokens: 1000,
    cache_read_input_tokens: 100_000,
    cache_creation_input_tokens: 10_000,
    cache_creation: { ephemeral_1h_input_tokens: 4000, ephemeral_5m_input_tokens: 6000 },
    output_tokens: 2000,
  };
  const long = { input_tokens: 300_000, output_tokens: 1000 };
  const { options } = await provider_server([cached, long].map((used) => anthropic_stream([text], "end_turn", used)));
  const session = await host({ model: createAnthropic(options)("claude-sonnet-4-5") }).create();
  expect((await run(session, "One")).usage.cost_usd).toBe(0.1095);
  expect(await session.context()).toEqual({ used: 113_000, window: 200_000 });
  expect((await run(session, "Two")).usage.cost_usd).toBe(1.8225);
  expect((await session.info()).usage.cost_usd).toBe(1.932);
});

/** Each reply costs a tenth of a dollar. */
const priced = (options) => ({ prices: { scripted: { input: 100_000, output: 0 } }, ...options });
const dime = (reply) => ({ ...reply, usage: { input_tokens: 1, output_tokens: 1 } });

test("the cost takes in steps, generate, children and summaries, and is stored", async () => {
  const work = action(async (_, { generate, sessions, session }) => {
    await generate({ prompt: "Hm?" });
    await run(await sessions.create({ parent: session }), "Help");
  });
  const replies = [calls("p_work"), ...Array(4).fill({ text: "Ok." })].map(dime);
  const { open } = project();
  const { agent, create } = open(priced({ replies, plugins: [plugin("p", { actions: { work } })] }));
  const session = await create("s");
  expect((await run(session, "Go")).usage.cost_usd).toBe(0.4);
  await session.compact();
  await agent.dispose();
  expect((await (await open().get("s")).info()).usage.cost_usd).toBe(0.5);
});

test("a limit on cost ends the turn, and is refused for a model with no prices", async () => {
  const options = { replies: () => dime(calls("t")), tools: { t: action(() => "Done.") } };
  const limits = { cost_usd: 0.25 };
  const result = await run(await host(priced(options)).create(), "Go", { limits });
  expect(result).toMatchObject({ stop_reason: "limit", usage: { cost_usd: 0.3 } });

  const { create, model } = host(options);
  const refused = await run(await create(), "Go", { limits });
  expect(refused.error.code).toBe("PRICES_UNKNOWN");
  expect(refused.usage).not.toHaveProperty("cost_usd");
  expect(model.requests).toEqual([]);
});

test.for([
  { input: 3 },
  { m: { input: 3 } },
  { m: { input: -1, output: 1 } },
  { m: { input: 1, output: 1, cache: 1 } },
])("the prices %j are refused", (prices) => expect(() => new Agent({ id: "a", prices })).toThrow(/prices/));

test("the window follows the session's model, unless the Agent has one of its own", async () => {
  const models = { big: named("openai.responses", "gpt-5") };
  for (const [context_window, windows] of [
    [undefined, [128_000, 400_000]],
    [9000, [9000, 9000]],
  ]) {
    const session = await host({ models, context_window }).create();
    const before = await session.context();
    await session.set({ model: "big" });
    expect([before, await session.context()]).toEqual(windows.map((window) => ({ used: 0, window })));
  }
});

function unloaded_ollama() {
  const models = [];
  const load = () => ({ done: models.push({ name: "qwen3:latest", context_length: 32_768 }) > 0 });
  return { "/api/ps": { models }, "/api/show": {}, "/api/generate": load };
}
const listed = (entry) => ({ "/v1/models": { data: [{ id: "qwen3", ...entry }] } });

test.for([
  ["Ollama, running", { "/api/ps": { models: [{ name: "qwen3:latest", context_length: 8192 }] } }, 8192],
  [
    "Ollama, with num_ctx",
    { "/api/ps": { models: [] }, "/api/show": { parameters: "top_k 20\nnum_ctx  16384" } },
    16_384,
  ],
  ["Ollama, before it has loaded the model", unloaded_ollama(), 32_768],
  ["an Ollama that does not say", { "/api/ps": { models: [] } }, 4096],
  ["vLLM", listed({ max_model_len: 40_960 }), 40_960],
  ["llama.cpp", { ...listed(), "/props": { default_generation_settings: { n_ctx: 12_288 } } }, 12_288],
  ["LM Studio", { ...listed(), "/api/v0/models": { data: [{ id: "qwen3", loaded_context_length: 6000 }] } }, 6000],
  ["a server that talks nonsense", { ...listed({ max_model_len: "big" }), "/api/ps": [null] }, 128_000],
])("the window of %s", async ([, pages, window]) => {
  const { options } = await provider_server([chat_stream({ content: "Ok." })], pages);
  const session = await host({ model: createOpenAICompatible({ ...options, name: "local" })("qwen3") }).create();
  expect((await run(session, "Go")).text).toBe("Ok.");
  expect(await session.context()).toEqual({ used: 6, window });
});

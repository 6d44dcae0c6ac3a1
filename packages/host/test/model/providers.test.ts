import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { expect, test } from "vitest";
import { z } from "zod";
import { action, event_of, host, project, run } from "../support/index.ts";
import { anthropic_stream, anthropic_text, provider_server, refusal } from "../support/provider-server.ts";

async function claude(answers, options = {}) {
  const server = await provider_server(answers);
  const model = createAnthropic(server.options)("claude-sonnet-4-5");
  return { ...server, model, session: await host({ model, ...options }).create() };
}

const thinking = [
  { type: "thinking", thinking: "" },
  { type: "thinking_delta", thinking: "Hm." },
  { type: "signature_delta", signature: "sig" },
];
const tool_use = (id, partial_json) => [
  { type: "tool_use", id, name: "t", input: {} },
  { type: "input_json_delta", partial_json },
];
const retries = ({ events }) => events.filter((event) => event.type === "retry");
const sse = (response, lines) =>
  response
    .writeHead(200, { "content-type": "text/event-stream" })
    .write(lines.map((line) => `data: ${JSON.stringify(line)}\n\n`).join(""));

test("Claude gets cache breakpoints on the instruction and the last message, and the model's settings", async () => {
  const model_settings = { temperature: 0.2, max_output_tokens: 99 };
  const { session, bodies } = await claude([anthropic_text("A"), anthropic_text("B")], {
    instruction: "Hi.",
    model_settings,
  });
  await run(session, "One");
  await run(session, "Two");
  const cache_control = { type: "ephemeral" };
  expect(bodies[1]).toMatchObject({ temperature: 0.2, max_tokens: 99, system: [{ cache_control }] });
  expect(bodies[1].messages.map((message) => message.content[0].cache_control)).toEqual([
    undefined,
    undefined,
    cache_control,
  ]);
});

test("metadata survives a restart, and another provider gets none of it and no empty message", async () => {
  const { bodies, options } = await provider_server([
    anthropic_stream([thinking, tool_use("functions.t:0", "")], "tool_use"),
    anthropic_stream([thinking], "max_tokens"),
    anthropic_text("Ok."),
    [{ choices: [{ index: 0, delta: { content: "Hello." }, finish_reason: "stop" }] }],
  ]);
  const { open } = project();
  const settings = { model: createAnthropic(options)("claude-sonnet-4-5"), tools: { t: action((input) => input) } };
  const before = open(settings);
  await run(await before.create("s"), "One");
  await before.agent.dispose();
  const session = await open(settings).get("s");
  await run(session, "Two");
  expect(bodies[2].messages[1].content).toEqual([
    { type: "thinking", thinking: "Hm.", signature: "sig" },
    { type: "tool_use", id: expect.stringMatching(/^call_/), name: "t", input: {} },
  ]);

  session.set({ model: createOpenAICompatible({ ...options, name: "other" })("m") });
  expect((await run(session, "Three")).text).toBe("Hello.");
  const { messages } = bodies[3];
  expect(messages.map((message) => message.role)).toEqual(["user", "assistant", "tool", "user", "assistant", "user"]);
  expect(messages[1].tool_calls[0].id).toMatch(/^\w+$/);
  expect(messages[2].tool_call_id).toBe(messages[1].tool_calls[0].id);
  expect(JSON.stringify(messages)).not.toContain("Hm.");
});

test("a 429 waits as asked, in seconds or until a date, and the wait can be stopped", async () => {
  const until = new Date(Date.now() + 600_000).toUTCString();
  const { session } = await claude([
    refusal(429, "slow down", { "retry-after": "0.2" }),
    anthropic_text("Ok."),
    refusal(429, "too many input tokens this minute", { "retry-after": until }),
  ]);
  const result = await run(session, "One");
  expect(result.text).toBe("Ok.");
  expect(retries(result)).toMatchObject([{ attempt: 1, delay_ms: 200 }]);

  const turn = await session.prompt({ query: "Two" });
  expect((await event_of(turn, "retry")).delay_ms).toBeGreaterThan(500_000);
  await session.stop();
  expect((await turn.finished).stop_reason).toBe("stopped");
});

test("an overload, a dropped connection and a stream that just ends are tried again, and leave no trace", async () => {
  const half = anthropic_text("Half").slice(0, 3);
  const { session } = await claude([
    refusal(529, "Overloaded"),
    [...half, { type: "error", error: { type: "overloaded_error", message: "Overloaded" } }],
    (response) => {
      sse(response, half);
      setTimeout(() => response.destroy(), 20);
    },
    half,
    anthropic_text("Whole."),
  ]);
  const result = await run(session, "Go");
  expect(result.text).toBe("Whole.");
  expect(retries(result)).toHaveLength(4);
  expect(retries(result)[2].error.message).toContain("broke in the middle of its reply");
  expect(await session.messages()).toHaveLength(2);
});

test("a wrong key fails at once, with its cause, and the session goes on", async () => {
  const { session } = await claude([refusal(401, "invalid x-api-key"), anthropic_text("Ok.")]);
  const { error } = await run(session, "One");
  expect(error).toMatchObject({
    code: "MODEL_ERROR",
    message: expect.stringContaining("API key"),
    cause: { statusCode: 401 },
  });
  expect((await run(session, "Two")).success).toBe(true);
});

test("an image that the provider refuses fails one turn, and not every later one", async () => {
  const bad = refusal(400, "Could not process image");
  const { session, bodies } = await claude([bad, bad, anthropic_text("A"), anthropic_text("B")]);
  const query = [{ type: "image", data: "AQID", media_type: "image/png" }];
  expect((await run(session, query)).error.message).toContain("Could not process image");
  expect((await run(session, "Never mind")).text).toBe("A");
  expect((await run(session, "And now?")).text).toBe("B");
  expect(JSON.stringify(bodies[3])).toContain("left out");
  expect((await session.messages())[0].content).toEqual(query);
});

test("a refusal that a plainer history does not cure leaves the history as it was", async () => {
  const bad = refusal(400, "temperature is out of range");
  const signed = anthropic_stream([
    thinking,
    [
      { type: "text", text: "" },
      { type: "text_delta", text: "A" },
    ],
  ]);
  const { session, bodies } = await claude([signed, bad, bad, anthropic_text("B")]);
  await run(session, "One");
  expect((await run(session, "Two")).stop_reason).toBe("error");
  await run(session, "Three");
  expect(bodies[3].messages[1].content[0].signature).toBe("sig");
});

test("an answer's schema goes to OpenAI outside strict mode, which would refuse its optional field", async () => {
  const stream = [{ choices: [{ index: 0, delta: { content: "{}" }, finish_reason: "stop" }] }];
  const { bodies, options } = await provider_server([stream]);
  const session = await host({ model: createOpenAI(options).chat("gpt-5") }).create();
  expect((await run(session, "Go", { output: z.object({ n: z.number().optional() }) })).output).toEqual({});
  expect(bodies[0].response_format.json_schema).toMatchObject({
    strict: false,
    schema: { additionalProperties: false },
  });
});

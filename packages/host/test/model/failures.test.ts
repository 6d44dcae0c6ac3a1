// How providers fail, through their real packages.
import { scripted_model } from "@downcity/agent/testing";
import { remedy_for } from "@downcity/model";
import { expect, onTestFinished, test, vi } from "vitest";
import { event_of, gate, host, provider_error, run } from "../support/index.ts";
import { anthropic_stream, anthropic_text, chat_stream, provider_server, refusal } from "../support/provider-server.ts";
import { PROVIDERS } from "../support/strict/models.ts";

async function talk_to(provider, answers, settings = {}, pages = undefined) {
  const server = await provider_server(answers, pages);
  return { ...server, session: await host({ model: PROVIDERS[provider](server.options), ...settings }).create() };
}

const gemini = (text, finishReason) => [
  { candidates: [{ content: { role: "model", parts: [{ text }] }, finishReason }] },
];
const chat = (content, reason) => chat_stream({ content }, reason);
const OK = {
  anthropic: anthropic_text("Ok."),
  google: gemini("Ok.", "STOP"),
  "openai-chat": chat("Ok."),
  "openai-compatible": chat("Ok."),
};
const half_chunk = (response) =>
  response.writeHead(200, { "content-type": "text/event-stream" }).end('data: {"cho\n\n');
const of_type = ({ events }, wanted) => events.filter(({ type }) => type === wanted);

test.for([
  ["openai-compatible", "insufficient_system_resource", chat("Hal", "insufficient_system_resource")],
  ["google", "UNEXPECTED_TOOL_CALL", gemini("", "UNEXPECTED_TOOL_CALL")],
  ["google", "MALFORMED_FUNCTION_CALL", gemini("", "MALFORMED_FUNCTION_CALL")],
  ["openai-compatible", "empty", chat(" \n")],
  ["openai-compatible", "empty", chat_stream({ reasoning_content: "Hm." })],
  ["anthropic", "empty", anthropic_stream([])],
  [
    "openai-compatible",
    "Upstream failed",
    [...chat("Hal", null), { error: { code: 502, message: "Upstream failed" } }],
  ],
  ["openai-chat", "Upstream failed", [...chat("Hal", null), { error: { code: 502, message: "Upstream failed" } }]],
  ["openai-compatible", "without a finish reason", chat("Hal", null)],
  ["openai-compatible", "JSON", half_chunk],
  ["openai-chat", "ended before", chat("Hal", null)],
  ["google", "ended before", gemini("Hal")],
])("%s: %s is tried again, and then fails with its reason", async ([provider, reason, fault]) => {
  const { session } = await talk_to(provider, [fault, OK[provider], fault, fault], { max_retries: 1 });
  expect((await run(session, "One")).text).toBe("Ok.");
  expect(await run(session, "Two")).toMatchObject({
    stop_reason: "error",
    error: { message: expect.stringContaining(reason) },
  });
  expect((await session.messages()).map(({ role }) => role)).toEqual(["user", "assistant", "user"]);
});

test.for([
  ["eos_token", "done"],
  ["model_length", "length"],
  ["sensitive", "refusal"],
])("the finish reason %s means %s", async ([raw, stop_reason]) => {
  const { session } = await talk_to("openai-compatible", [chat("Ok.", raw)]);
  expect((await run(session, "Go")).stop_reason).toBe(stop_reason);
});

test("an empty reply is paid for, and the next try says that it was empty", async () => {
  const { session, bodies } = await talk_to("openai-compatible", [chat(""), chat("Ok.")]);
  expect((await run(session, "Go")).usage.total_tokens).toBe(12);
  expect(bodies[1].messages.at(-1).content).toContain("was empty");
});

test("Gemini's 429 waits as its body asks", async () => {
  const details = [{ "@type": "type.googleapis.com/google.rpc.RetryInfo", retryDelay: "34.5s" }];
  const error = { code: 429, status: "RESOURCE_EXHAUSTED", message: "You exceeded your current quota.", details };
  for (const answer of [(response) => response.writeHead(429).end(JSON.stringify({ error }, null, 2)), [{ error }]]) {
    const { session } = await talk_to("google", [answer]);
    expect((await event_of(await session.prompt({ query: "Go" }), "retry")).delay_ms).toBe(34_500);
    await session.stop();
  }
});

test.for([
  "Invalid request: Your request exceeded model token limit: 262144",
  "Range of input length should be [1, 129024]",
  "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).",
  "Input length 9000 exceeds the maximum allowed input length of 8192 tokens",
  "Prompt exceeds max length",
  "Input is too long for requested model.",
])("%s is an overflow", (message) => expect(remedy_for(provider_error(400, message))).toBe("compact"));

const LONG = "word ".repeat(1500);

test.for(["Your request exceeded model token limit: 4096", "请求的内容太多了"])(
  "a session goes on after the refusal %s, which its summary can meet too",
  async (message) => {
    const answer = (response, body) =>
      JSON.stringify(body.messages).length > 14_000 ? refusal(400, message)(response) : chat_stream({ content: "Ok." });
    // With no usage to go by, the host estimates.
    const unmetered = (...args) => answer(...args)?.map(({ choices }) => ({ choices }));
    const { session } = await talk_to("openai-compatible", unmetered);
    const results = [];
    for (let turn = 0; turn < 5; turn++) results.push(await run(session, LONG));
    expect(results.map(({ text }) => text)).toEqual(Array(5).fill("Ok."));
    expect(results.flatMap((result) => of_type(result, "compaction"))).not.toEqual([]);
  },
);

test("a refusal that names another cause costs no history", async () => {
  const replies = [LONG, { error: provider_error(400, "tools.0: bad schema") }];
  const { create, model } = host({ replies });
  const session = await create();
  await run(session, LONG);
  expect((await run(session, "Two")).error.message).toContain("bad schema");
  expect(model.requests).toHaveLength(2);
});

test("Ollama is never sent more than its window holds, and the refusal says how to raise that", async () => {
  const pages = { "/api/ps": { models: [{ name: "qwen3:latest", context_length: 4096 }] } };
  const fits = await talk_to("openai-compatible", () => chat("Ok."), {}, pages);
  for (let turn = 0; turn < 4; turn++) expect((await run(fits.session, LONG.slice(0, 4000))).text).toBe("Ok.");
  for (const body of fits.bodies) expect(JSON.stringify(body).length).toBeLessThan(4 * 4096);

  const { session, bodies } = await talk_to("openai-compatible", [], { instruction: LONG.repeat(3) }, pages);
  const { error } = await run(session, "Go");
  expect(error).toMatchObject({ code: "CONTEXT_OVERFLOW", message: expect.stringContaining("OLLAMA_CONTEXT_LENGTH") });
  expect(bodies).toEqual([]);
});

test("Claude's pings, and the keep-alives of Responses, reach the host", async () => {
  for (const [provider, stream, type] of [
    ["anthropic", OK.anthropic.toSpliced(1, 0, { type: "ping" }), "ping"],
    ["openai-responses", [{ type: "keepalive" }], "raw"],
  ]) {
    const { options } = await provider_server([stream]);
    const model = PROVIDERS[provider](options);
    const seen = [];
    const watch = new TransformStream({ transform: (part, next) => seen.push(part.type) && next.enqueue(part) });
    const doStream = async (request) => ({ stream: (await model.doStream(request)).stream.pipeThrough(watch) });
    const watched = { specificationVersion: "v4", provider: model.provider, modelId: model.modelId, doStream };
    await run(await host({ model: watched, max_retries: 0 }).create(), "Go");
    expect(seen).toContain(type);
  }
});

test.for([
  ["silence", 1_200_000, 19, "done"],
  ["silence", 1_200_000, 21, "error"],
  ["pings", undefined, 59, "done"],
  ["pings", undefined, 61, "error"],
])("%s with a timeout of %s for %i minutes ends as %s, and the wait is told", async ([kind, timeout, minutes, end]) => {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  onTestFinished(() => vi.useRealTimers());
  const scripted = scripted_model(["Ok."]);
  const thought = gate();
  let send;
  const start = async (request, stream) => {
    send = (part) => stream.desiredSize !== 0 && stream.enqueue(part);
    await thought.pass();
    for await (const part of (await scripted.doStream(request)).stream) send(part);
    stream.close();
  };
  const doStream = async (request) => ({
    stream: new ReadableStream({ start: (stream) => start(request, stream) }, { highWaterMark: 100 }),
  });
  const session = await host({ model: { ...scripted, doStream }, stream_timeout_ms: timeout, max_retries: 0 }).create();
  const running = run(session, "Go");
  await thought.reached;
  for (let minute = 0; minute < minutes; minute++) {
    if (kind === "pings") send({ type: "ping" });
    await vi.advanceTimersByTimeAsync(60_000);
  }
  thought.open();
  const result = await running;
  expect([result.stop_reason, result.error?.code]).toEqual([end, end === "error" ? "MODEL_TIMEOUT" : undefined]);
  expect(of_type(result, "waiting").slice(0, 3)).toMatchObject(
    [20_000, 40_000, 80_000].map((silent_ms) => ({ silent_ms })),
  );
});

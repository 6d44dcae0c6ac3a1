import { Agent } from "@downcity/agent";
import { check_plugin, scripted_model, test_host } from "@downcity/agent/testing";
import { define_plugin } from "@downcity/plugin-api";
import { MemoryStorage, Workspace } from "@downcity/workspace";
import { context, SpanKind, SpanStatusCode, trace } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import {
  BatchSpanProcessor,
  InMemorySpanExporter,
  SimpleSpanProcessor,
  TracerProvider,
} from "@opentelemetry/sdk-trace";
import { expect, onTestFinished, test } from "vitest";
import { temp_folder } from "../../../test/support/index.ts";
import otel from "../src/index.ts";

function tracing() {
  const exporter = new InMemorySpanExporter();
  const tracer_provider = new TracerProvider({ spanProcessors: [new SimpleSpanProcessor({ exporter })] });
  const spans = (name = "") => exporter.getFinishedSpans().filter((span) => span.name.startsWith(name));
  return { tracer_provider, spans };
}

const ms = ([seconds, nanoseconds]) => Math.round(seconds * 1000 + nanoseconds / 1e6);
const said = (spans) => JSON.stringify(spans.map(({ attributes, status, events }) => [attributes, status, events]));

const files = { "plan.txt": "private contents" };
const replies = [
  {
    text: "private thought",
    calls: [
      { name: "read", input: { file_path: "plan.txt" }, id: "first" },
      { name: "read", input: { file_path: "private-missing.txt" } },
    ],
    usage: { input_tokens: 100, output_tokens: 10 },
  },
  { text: ["private ", "answer"], usage: { input_tokens: 200, output_tokens: 20 } },
];

test("enters, leaves and enters again", async () => {
  await expect(check_plugin(otel)).resolves.toBeUndefined();
});

test("a turn is one trace of model calls and tools, with no content", async () => {
  const { tracer_provider, spans } = tracing();
  const model = Object.assign(scripted_model(replies), { provider: "google.vertex.chat", modelId: "big" });
  await using host = await test_host({
    plugins: [otel({ tracer_provider })],
    files,
    model,
    model_settings: { temperature: 0.5 },
    instruction: "private instruction",
  });
  const { events } = await host.prompt("private question");

  const [turn] = spans("invoke_agent test");
  expect(turn.attributes).toMatchObject({
    "gen_ai.operation.name": "invoke_agent",
    "gen_ai.conversation.id": events[0].session_id,
    "gen_ai.provider.name": "gcp.vertex_ai",
    "gen_ai.usage.input_tokens": 300,
    "gen_ai.usage.output_tokens": 30,
  });
  const [ask, answer] = spans("chat big");
  expect(ask.kind).toBe(SpanKind.CLIENT);
  expect(ask.attributes).toMatchObject({
    "gen_ai.request.model": "big",
    "gen_ai.request.temperature": 0.5,
    "gen_ai.usage.input_tokens": 100,
    "gen_ai.response.finish_reasons": ["tool_call"],
  });
  expect(answer.attributes["gen_ai.response.finish_reasons"]).toEqual(["stop"]);
  const tools = spans("execute_tool read");
  const [read, missing] = [false, true].map((failed) =>
    tools.find((span) => "error.type" in span.attributes === failed),
  );
  expect(read.attributes).toMatchObject({ "gen_ai.tool.name": "read", "gen_ai.tool.call.id": "first" });
  expect([missing.status.code, missing.attributes["error.type"]]).toEqual([SpanStatusCode.ERROR, "FILE_NOT_FOUND"]);

  expect(spans()).toHaveLength(5);
  for (const span of [ask, answer, read, missing])
    expect(span.parentSpanContext.spanId).toBe(turn.spanContext().spanId);
  const times = [
    turn.startTime,
    ask.startTime,
    ask.endTime,
    read.startTime,
    read.endTime,
    answer.startTime,
    turn.endTime,
  ];
  expect(times.map(ms)).toEqual(times.map(ms).sort());
  expect(said(spans())).not.toContain("private");
});

test("capture_content records what was said, bounded", async () => {
  const { tracer_provider, spans } = tracing();
  const plugins = [otel({ tracer_provider, capture_content: true, max_content_length: 100 })];
  await using host = await test_host({ plugins, files, replies });
  await host.prompt("q".repeat(500));
  const [ask, answer] = spans("chat").map((span) => span.attributes);
  expect(JSON.parse(ask["gen_ai.input.messages"])).toEqual([
    { role: "user", parts: [{ type: "text", content: "q".repeat(100) }] },
  ]);
  expect(JSON.parse(answer["gen_ai.input.messages"]).map(({ role }) => role)).toEqual(["tool", "tool"]);
  expect(JSON.parse(answer["gen_ai.output.messages"])).toEqual([
    { role: "assistant", parts: [{ type: "text", content: "private answer" }], finish_reason: "stop" },
  ]);
  expect(said(spans("execute_tool"))).toContain("private contents");
});

test("a secret in a prompt, a reply, or a tool's input or result is not captured", async () => {
  const { tracer_provider, spans } = tracing();
  const secret = "sk-0123456789abcdef";
  const model = scripted_model([
    { calls: ["key", secret].map((file_path) => ({ name: "read", input: { file_path } })) },
    { text: [secret.slice(0, 9), secret.slice(9)] },
  ]);
  await using agent = new Agent({ id: "a", model, plugins: [otel({ tracer_provider, capture_content: true })] });
  const workspace = new Workspace({
    id: "w",
    path: temp_folder({ key: `It is ${secret}` }),
    storage: new MemoryStorage(),
    secrets: { KEY: secret },
  });
  const session = await agent.sessions.create({ workspace });
  await (await session.prompt({ query: `Use ${secret}` })).finished;
  expect(said(spans())).toContain("It is ");
  expect(said(spans())).not.toContain(secret);
});

test("each failed attempt is a span of its own, and a failed turn is an error", async () => {
  const { tracer_provider, spans } = tracing();
  const failure = (statusCode) => Object.assign(new Error("private"), { statusCode, isRetryable: statusCode === 503 });
  await using host = await test_host({
    plugins: [otel({ tracer_provider })],
    replies: [{ error: failure(503) }, "Fine.", { error: failure(401) }],
    retry_delay_ms: 1,
  });
  await host.prompt("One.");
  const { error } = await host.prompt("Two.");
  const failed = (name) => spans(name).map((span) => span.status.code === SpanStatusCode.ERROR);
  expect(failed("chat")).toEqual([true, false, true]);
  expect(failed("invoke_agent")).toEqual([false, true]);
  expect(spans("invoke_agent")[1].attributes["error.type"]).toBe(error.code);
  expect(said(spans())).not.toContain("private");
});

test("with a registered SDK, concurrent turns each join their caller's trace", async () => {
  const { tracer_provider, spans } = tracing();
  await using host = await test_host({ plugins: [otel], replies: () => "Hello." });
  trace.setGlobalTracerProvider(tracer_provider);
  context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
  onTestFinished(() => void [trace.disable(), context.disable()]);

  const request = (id) =>
    trace.getTracer("app").startActiveSpan(`request ${id}`, async (span) => {
      const session = await host.agent.sessions.create({ workspace: host.workspace, id });
      await (await session.prompt({ query: "Hi." })).finished;
      span.end();
    });
  await Promise.all(["a", "b"].map(request));
  for (const id of ["a", "b"]) {
    const own = spans().filter((span) => span.attributes["gen_ai.conversation.id"] === id);
    const { traceId } = spans(`request ${id}`)[0].spanContext();
    expect(own.map((span) => span.spanContext().traceId)).toEqual([traceId, traceId]);
  }
});

test("a turn left waiting for approval is still exported", async () => {
  const { tracer_provider, spans } = tracing();
  const tools = { ship: { description: "Ships.", approval: true, execute: () => "shipped" } };
  await using host = await test_host({
    plugins: [otel({ tracer_provider })],
    tools,
    replies: [{ calls: [{ name: "ship" }] }],
  });
  const session = await host.agent.sessions.create({ workspace: host.workspace });
  for await (const event of await session.prompt({ query: "Ship." })) if (event.type === "approval_request") break;
  await host.agent.dispose();
  const [turn] = spans("invoke_agent");
  expect(turn.status.code).toBe(SpanStatusCode.UNSET);
  expect(turn.events.map((event) => event.name)).toEqual(["downcity.approval_request"]);
});

test.for(["given", "global"])("the %s provider's batch is sent when the Agent is disposed", async (how) => {
  const exporter = new InMemorySpanExporter();
  const tracer_provider = new TracerProvider({ spanProcessors: [new BatchSpanProcessor({ exporter })] });
  if (how === "global") trace.setGlobalTracerProvider(tracer_provider);
  onTestFinished(() => trace.disable());
  const host = await test_host({ plugins: [otel(how === "given" ? { tracer_provider } : {})], replies: ["Hello."] });
  await host.prompt("Hi.");
  await host.dispose();
  expect(exporter.getFinishedSpans().map(({ name }) => name.split(" ")[0])).toEqual(["chat", "invoke_agent"]);
});

test("a batch that cannot be sent is logged, and does not fail dispose()", async () => {
  const exporter = { export: (_, done) => done({ code: 1, error: new Error("No collector.") }), async shutdown() {} };
  const tracer_provider = new TracerProvider({ spanProcessors: [new BatchSpanProcessor({ exporter })] });
  const lines = [];
  const on_log = ({ message }) => lines.push(message);
  const host = await test_host({ plugins: [otel({ tracer_provider })], replies: ["Hello."], on_log });
  await host.prompt("Hi.");
  await host.dispose();
  expect(lines.join()).toContain("No collector.");
});

test("commands, questions, displays and children leave one ended span for each turn", async () => {
  const { tracer_provider, spans } = tracing();
  const delegate = {
    description: "Delegates.",
    async execute(_input, { session, sessions, show, ask }) {
      await show({ markdown: await ask({ message: "What?" }) });
      await session.set({ title: "Busy" });
      const child = await sessions.create({ parent: session });
      return (await (await child.prompt({ query: "Ship." })).finished).text;
    },
  };
  const ship = { description: "Ships.", approval: true, execute: () => "Shipped." };
  const commands = {
    go: { description: "Goes.", run: async (_args, { ask }) => ({ prompt: await ask({ message: "Say?" }) }) },
  };
  const errors = [];
  await using host = await test_host({
    plugins: [otel({ tracer_provider }), define_plugin({ name: "p", actions: { delegate, ship }, commands })],
    replies: [
      { calls: [{ name: "p_delegate" }] },
      { calls: [{ name: "p_ship" }] },
      "Child done.",
      "Done.",
      { calls: [{ name: "p_delegate" }] },
    ],
    on_log: (entry) => entry.level === "error" && errors.push(entry),
  });
  await host.command("go");
  await host.answer("Begin.");
  await host.answer("This.");
  expect((await host.approve()).text).toBe("Done.");
  await host.prompt("Again.");
  await (await host.session()).stop();
  await host.dispose();
  const turns = spans("invoke_agent").map(({ attributes, events }) => [
    attributes["downcity.turn.stop_reason"],
    events.length,
  ]);
  expect(turns).toEqual([
    ["done", 1],
    ["done", 0],
    ["stopped", 0],
  ]);
  expect([spans("chat").length, spans("execute_tool").length, errors]).toEqual([5, 3, []]);
});

test("a nested call and a child's turn lie under the call that made them", async () => {
  context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
  onTestFinished(() => context.disable());
  const { tracer_provider, spans } = tracing();
  const execute = async (_, { call_tool, sessions, session }) => {
    await call_tool({ name: "read", input: { file_path: "missing.txt" } }).catch(() => {});
    await (await (await sessions.create({ parent: session })).prompt({ query: "Help" })).finished;
  };
  const replies = [
    { calls: [{ name: "outer" }] },
    { calls: [{ name: "find", input: { pattern: "*" } }] },
    "Helped.",
    "Done.",
  ];
  await using host = await test_host({
    plugins: [otel({ tracer_provider })],
    tools: { outer: { description: "", execute } },
    replies,
  });
  await host.prompt("Go");
  const path_of = (span) =>
    span
      ? [...path_of(spans().find((it) => it.spanContext().spanId === span.parentSpanContext?.spanId)), span.name]
      : [];
  expect(spans("execute_tool").map((span) => [path_of(span).join(" > "), span.attributes["error.type"]])).toEqual([
    ["invoke_agent test > execute_tool outer > execute_tool read", "FILE_NOT_FOUND"],
    ["invoke_agent test > execute_tool outer > invoke_agent test > execute_tool find", undefined],
    ["invoke_agent test > execute_tool outer", undefined],
  ]);
});

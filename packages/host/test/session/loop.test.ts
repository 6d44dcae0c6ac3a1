import { scripted_model } from "@downcity/agent/testing";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import {
  action,
  calls,
  expect_valid,
  gate,
  host,
  never,
  project,
  results_in,
  run,
  user_texts,
} from "../support/index.ts";

test("a turn reads a file, answers, and reports its events and usage", async () => {
  const usage = { input_tokens: 10, output_tokens: 2 };
  const { create, model } = project({ "a.txt": "alpha\n" }).open({
    instruction: "Be brief.",
    replies: [
      { reasoning: "Look first.", calls: [{ name: "read", input: { file_path: "a.txt" } }], usage },
      { text: ["It says ", "alpha."], usage },
    ],
  });
  const session = await create();
  const result = await run(session, "What is in a.txt?");

  expect(result).toMatchObject({
    success: true,
    stop_reason: "done",
    text: "It says alpha.",
    usage: { total_tokens: 24 },
  });
  expect(result.events.map((event) => event.type).join(" ")).toBe(
    "turn_start reasoning_delta tool_call tool_result step_finish text_delta text_delta step_finish turn_finish",
  );
  expect(result.events[4]).toMatchObject({ step: 1, usage: { total_tokens: 12 }, session_id: session.id });
  expect(model.requests[0].prompt).toEqual([
    { role: "system", content: "Be brief." },
    { role: "user", content: [{ type: "text", text: "What is in a.txt?" }] },
  ]);
  expect(results_in(model.requests[1])[0].output.value).toContain("alpha");
  expect((await session.messages()).map((message) => message.role)).toEqual(["user", "assistant", "tool", "assistant"]);
});

test("a turn gives all its events to a reader who comes late, and to each of two", async () => {
  const turn = await (await host({ replies: ["Hello."] }).create()).prompt({ query: "Hi" });
  const early = Array.fromAsync(turn);
  await turn.finished;
  expect(await Array.fromAsync(turn)).toEqual(await early);
  expect((await early)[0].type).toBe("turn_start");
});

test("each request extends the last one byte for byte, across turns and a restart", async () => {
  const { open } = project();
  const tools = { look: action(() => ({ seen: [1, "two"] })) };
  const first = open({
    tools,
    instruction: "Stable.",
    replies: [calls("look"), "One.", calls("look", "look"), "Two."],
  });
  const session = await first.create("s");
  await run(session, "Go");
  await run(session, "Again");
  await first.agent.dispose();
  const second = open({ tools, instruction: "Stable.", replies: ["Three."] });
  await run(await second.get("s"), "Once more");

  const sent = [...first.model.requests, ...second.model.requests].map(({ tools, prompt }) =>
    JSON.stringify([tools, prompt]).slice(0, -2),
  );
  expect(sent).toHaveLength(5);
  for (let index = 1; index < sent.length; index++) expect(sent[index].startsWith(sent[index - 1])).toBe(true);
});

test("read-only neighbours run together, and the others in call order", async () => {
  const log = [];
  const both = gate();
  const tools = {
    slow: action(() => both.pass().then(() => log.push("slow")), { read_only: true }),
    fast: action(() => both.open(log.push("fast")), { read_only: true }),
    change: action(
      async ({ n }) => log.push(`begin ${n}`) && new Promise(setImmediate).then(() => log.push(`end ${n}`)),
    ),
  };
  const change = (n) => ({ name: "change", input: { n } });
  const { create, model } = host({ tools, replies: [calls("slow", "fast", change(1), change(2), "fast"), "Done."] });
  await run(await create(), "Go");
  expect(log).toEqual(["fast", "slow", "begin 1", "end 1", "begin 2", "end 2", "fast"]);
  expect(results_in(model.requests[1]).map((part) => part.toolName)).toEqual([
    "slow",
    "fast",
    "change",
    "change",
    "fast",
  ]);
});

test("a bad argument, an unknown tool, a throw and a result that is not JSON go back as tool errors", async () => {
  const cycle = {};
  cycle.self = cycle;
  const tools = {
    count: action(() => 1, { input: z.object({ n: z.number() }) }),
    boom: action(() => Promise.reject("no \ud83d luck")),
    big: action(() => ({ n: 1n })),
    cycle: action(() => cycle),
    nothing: action(() => undefined),
    half: action(() => ({ "k\udc00": ["a\ud83d"] })),
  };
  const step = calls(
    { name: "count", input: { n: "x" } },
    "made up!",
    { name: "count", input: [1] },
    ...Object.keys(tools).slice(1),
  );
  const { create, model } = host({ tools, replies: [step, "Sorry."] });
  expect((await run(await create(), "Go")).success).toBe(true);
  expect_valid(model.requests[1]);
  const error = (text) => ({ type: "error-text", value: expect.stringContaining(text) });
  expect(results_in(model.requests[1]).map((part) => part.output)).toEqual([
    error("n: Invalid input"),
    error('no tool named "made up!"'),
    error("not a JSON object"),
    error("no \ufffd luck"),
    error("BigInt"),
    error("circular"),
    { type: "json", value: null },
    { type: "json", value: { "k\ufffd": ["a\ufffd"] } },
  ]);
});

test("calls that share an id, or have none, each get their own", async () => {
  const step = calls({ name: "t", id: "0" }, { name: "t", id: "0" }, { name: "t", id: "" });
  const { create, model } = host({ tools: { t: action(() => "ok") }, replies: [step, step, "Done."] });
  await run(await create(), "Go");
  expect_valid(model.requests[2]);
  expect(results_in(model.requests[2])).toHaveLength(6);
});

test("a long result is cut for the model alone, never inside a character, and can be read to its end", async () => {
  const whole = `start${"😀中".repeat(30_000)}end`;
  let read = "";
  const { create, model } = host({
    context_window: 1e6,
    tools: { dump: action(() => whole) },
    replies(request, index) {
      if (index === 0) return calls("dump");
      const text = results_in(request).at(-1).output.value;
      expect(Buffer.byteLength(text)).toBeLessThanOrEqual(50_000);
      read += text.split("\n[")[0];
      const more = /read_result with (\{.*?\})/.exec(text);
      return more ? calls({ name: "read_result", input: JSON.parse(more[1]) }) : "Done.";
    },
  });
  const session = await create();
  expect((await run(session, "Go")).success).toBe(true);
  expect(read).toBe(whole);
  expect(results_in(model.requests[1])[0].output.value).toMatch(/end$/);
  expect_valid(model.requests.at(-1));
  expect((await session.messages())[2].output).toBe(whole);
});

test("a small window shows less of a result", async () => {
  const { create, model } = host({
    context_window: 8000,
    tools: { dump: action(() => "x".repeat(9000)) },
    replies: [calls("dump"), "Ok."],
  });
  await run(await create(), "Go");
  expect(results_in(model.requests[1])[0].output.value.length).toBeLessThanOrEqual(3200);
});

describe("endings", () => {
  const endless = {
    tools: { t: action(() => "ok", { read_only: true }) },
    replies: () => ({ ...calls("t"), usage: { input_tokens: 40, output_tokens: 10 } }),
  };

  test.each([
    [{ limits: { steps: 3 } }, {}, 3],
    [{}, { max_steps: 2 }, 2],
    [{ limits: { tokens: 120 } }, {}, 3],
  ])("a limit ends the turn: %j %j", async (options, agent_options, requests) => {
    const { create, model } = host({ ...endless, ...agent_options });
    expect(await run(await create(), "Go", options)).toMatchObject({ success: false, stop_reason: "limit" });
    expect(model.requests).toHaveLength(requests);
  });

  test("the time limit ends a turn whose model and tools never wait", async () => {
    const { create } = host({ ...endless, max_steps: Infinity });
    expect((await run(await create(), "Go", { limits: { ms: 30 } })).stop_reason).toBe("limit");
  });

  test.each([
    ["length", "length"],
    ["content-filter", "refusal"],
  ])("a reply that ends with %s runs none of its calls", async (finish_reason, stop_reason) => {
    const execute = vi.fn();
    const { create, model } = host({
      tools: { t: action(execute) },
      replies: [{ text: "Half", ...calls("t"), finish_reason }, "Ok."],
    });
    const session = await create();
    expect(await run(session, "Go")).toMatchObject({ success: false, stop_reason, text: "Half" });
    await run(session, "Go on");
    expect(execute).not.toHaveBeenCalled();
    expect_valid(model.requests[1]);
  });

  test("an empty reply, or reasoning alone, leaves no empty message", async () => {
    const { create, model } = host({ replies: [{}, { reasoning: "Hm.", text: " \n" }, "Ok."] });
    const session = await create();
    for (const query of ["One", "Two", "Three"]) await run(session, query);
    expect_valid(model.requests[2]);
  });

  test("a missing model is an error when prompting, not before", async () => {
    const session = await host({ model: undefined }).create();
    await expect(session.prompt({ query: "Hi" })).rejects.toMatchObject({ code: "MODEL_MISSING" });
    session.set({ model: scripted_model(["Hello."]) });
    expect((await run(session, "Hi")).text).toBe("Hello.");
    expect(await session.messages()).toHaveLength(2);
  });
});

describe("stop", () => {
  test("ends a model that ignores its signal, and keeps input that was waiting", async () => {
    const held = gate();
    const { create, model } = host({ replies: [() => held.pass().then(never), "Ok."] });
    const session = await create();
    const turn = await session.prompt({ query: "One" });
    await held.reached;
    await session.prompt({ query: "Two" });
    await session.stop();
    expect(await turn.finished).toMatchObject({ success: false, stop_reason: "stopped" });
    await run(session, "Three");
    expect(user_texts(model.requests[1])).toEqual(["One", "Two", "Three"]);
  });

  test("between two results gives each call exactly one", async () => {
    const held = gate();
    const later = vi.fn();
    const tools = { first: action(() => "done"), stuck: action(() => held.pass().then(never)), later: action(later) };
    const { create, model } = host({ tools, replies: [calls("first", "stuck", "later"), "Ok."] });
    const session = await create();
    const controller = new AbortController();
    const turn = await session.prompt({ query: "Go", signal: controller.signal });
    await held.reached;
    controller.abort();
    expect((await turn.finished).stop_reason).toBe("stopped");
    await run(session, "And?");
    expect_valid(model.requests[1]);
    expect(results_in(model.requests[1]).map((part) => part.output.value)).toEqual([
      "done",
      expect.stringContaining("unknown"),
      expect.stringContaining("did not run"),
    ]);
    expect(later).not.toHaveBeenCalled();
  });

  test("in the middle of arguments keeps the text and drops the call", async () => {
    const { create, model } = host({ replies: ["Ok."] });
    const parts = [
      { type: "text-delta", id: "0", delta: "Let me" },
      { type: "tool-input-start", id: "c", toolName: "write" },
      { type: "tool-input-delta", id: "c", delta: '{"file_' },
    ];
    const stream = new ReadableStream({ start: (controller) => parts.map((part) => controller.enqueue(part)) });
    const session = await create();
    session.set({ model: { ...model, doStream: async () => ({ stream }) } });
    session.subscribe((event) => event.type === "text_delta" && event.text === "Let me" && session.stop());
    expect(await run(session, "Go")).toMatchObject({ stop_reason: "stopped", text: "Let me" });
    session.set({ model });
    await run(session, "Go on");
    expect(model.requests[0].prompt[1]).toEqual({ role: "assistant", content: [{ type: "text", text: "Let me" }] });
  });
});

describe("checkpoints", () => {
  test("a prompt, the model and the environment change between steps, never inside one", async () => {
    const held = gate();
    const tools = { env: action((_input, { env }) => env.MODE ?? "unset") };
    const { create, workspace, model } = host({ tools, replies: [() => held.pass(calls("env"))] });
    const next = scripted_model([calls("env"), "Done."]);
    const session = await create();
    const turn = await session.prompt({ query: "One" });
    await held.reached;
    workspace.patch_env({ MODE: "new" });
    session.set({ model: next });
    const joined = await session.prompt({ query: "Two" });
    held.open();

    expect(joined.id).toBe(turn.id);
    expect((await turn.finished).text).toBe("Done.");
    expect(model.requests).toHaveLength(1);
    expect(next.requests[0].prompt.map((message) => message.role)).toEqual(["user", "assistant", "tool", "user"]);
    expect(results_in(next.requests[1]).map((part) => part.output.value)).toEqual(["unset", "new"]);
  });

  test("what a tool asks of its own session, without waiting, is in place for the very next step", async () => {
    const tools = { t: action(() => void Promise.all([session.compact(), session.prompt({ query: "Two" })])) };
    const { create, model } = host({ tools, replies: [calls("t"), "Summary.", "Done."] });
    const session = await create();
    await run(session, "One");
    expect(user_texts(model.requests[2])).toEqual([expect.stringContaining("Summary."), "Two"]);
  });

  test("a prompt that comes during the last reply is answered in the same turn", async () => {
    const held = gate();
    const session = await host({ replies: [() => held.pass("First."), "Second."] }).create();
    const turn = await session.prompt({ query: "One" });
    await held.reached;
    await session.prompt({ query: "Two" });
    held.open();
    expect((await turn.finished).text).toBe("Second.");
  });

  test("a prompt with an output of its own waits for the next turn", async () => {
    const held = gate();
    const session = await host({ replies: [() => held.pass("First."), '{"n":2}'] }).create();
    const first = await session.prompt({ query: "One" });
    await held.reached;
    const second = await session.prompt({ query: "Two", output: z.object({ n: z.number() }) });
    held.open();
    expect((await first.finished).text).toBe("First.");
    expect((await second.finished).output).toEqual({ n: 2 });
  });

  test("a prompt that is repeated with its id is delivered once", async () => {
    const { create, model } = host({ replies: ["Once."] });
    const session = await create();
    const turns = await Promise.all([1, 2].map(() => session.prompt({ query: "Hi", id: "p" })));
    await turns[0].finished;
    expect(await run(session, "Hi", { id: "p" })).toMatchObject({ turn_id: turns[1].id, text: "Once." });
    expect(model.requests).toHaveLength(1);
  });
});

describe("input and output", () => {
  test("an invalid structured answer goes back to the model", async () => {
    const output = z.object({ when: z.string().transform((text) => new Date(text)) });
    const { create, model } = host({ replies: ["Soon", '{"when":5}', '```json\n{"when":"2030-01-01"}\n```'] });
    const result = await run(await create(), "When?", { output });
    expect(result).toMatchObject({ success: true, output: { when: new Date("2030-01-01") } });
    expect(model.requests[0].responseFormat).toMatchObject({ type: "json", schema: { required: ["when"] } });
    expect(user_texts(model.requests[2]).at(-1)).toContain("when: Invalid input");
  });

  test("a model that never gives a valid answer fails the turn", async () => {
    const result = await run(await host({ replies: () => "No." }).create(), "Go", { output: z.object({}) });
    expect(result).toMatchObject({ stop_reason: "error", error: { code: "INVALID_OUTPUT" } });
  });

  test.each([
    ["v4", { type: "data", data: "AQID" }],
    ["v3", "AQID"],
  ])("images and files reach a %s model", async (specificationVersion, data) => {
    const model = { ...scripted_model(["Seen."]), specificationVersion };
    await run(await host({ model }).create(), [
      { type: "image", data: new Uint8Array([1, 2, 3]), media_type: "image/png" },
      { type: "file", data: "AQID", media_type: "application/pdf", name: "a.pdf" },
      { type: "file", data: Buffer.from("\ufeff名,n"), media_type: "text/csv", name: "a.csv" },
    ]);
    expect(model.requests[0].prompt[0].content).toEqual([
      { type: "file", mediaType: "image/png", data },
      { type: "file", mediaType: "application/pdf", data, filename: "a.pdf" },
      { type: "text", text: "File a.csv:\n名,n" },
    ]);
  });

  test.each([
    [{ query: " \n" }, "INVALID_OPTION"],
    [{ query: 5 }, "INVALID_OPTION"],
    [{ query: [{ type: "image", data: "not base64!", media_type: "image/png" }] }, "INVALID_OPTION"],
    [{ query: "Hi", limits: { step: 1 } }, "INVALID_OPTION"],
    [{ query: "x".repeat(101) }, "PROMPT_TOO_LARGE"],
  ])("a bad prompt is refused and stores nothing: %j", async (options, code) => {
    const session = await host({ max_prompt_bytes: 100 }).create();
    await expect(session.prompt(options)).rejects.toMatchObject({ code });
    expect(await session.messages()).toEqual([]);
  });
});

test.each([
  ["an approval rule", { tools: { t: action(() => 1, { approval: never }) } }, {}],
  ["a tool's schema", { tools: { t: action(() => 1, { input: z.object({}).refine(never) }) } }, {}],
  ["the answer's schema", { replies: ["{}"] }, { output: z.object({}).refine(never) }],
])("a limit ends a turn that is stuck in %s", async (_what, options, prompt) => {
  const session = await host({ replies: [calls("t")], ...options }).create();
  expect((await run(session, "Go", { ...prompt, limits: { ms: 200 } })).stop_reason).toBe("limit");
});

test("a signal that has already aborted keeps the prompt and asks no model", async () => {
  const { create, model } = host();
  const session = await create();
  expect((await run(session, "Go", { signal: AbortSignal.abort() })).stop_reason).toBe("stopped");
  expect([model.requests, (await session.messages()).length]).toEqual([[], 1]);
});

test("a listener cannot change what the model is sent, and collections keep their contents", async () => {
  const tools = { t: action(() => ({ map: new Map([["a", new Set([1])]]), error: new Error("no") })) };
  const { create, model } = host({ tools, replies: [calls("t"), "Ok."] });
  const session = await create();
  session.subscribe((event) => event.type === "tool_result" && Object.assign(event.output, { map: 0 }));
  await run(session, "Go");
  expect(results_in(model.requests[1])[0].output.value).toEqual({ map: { a: [1] }, error: { error: "no" } });
});

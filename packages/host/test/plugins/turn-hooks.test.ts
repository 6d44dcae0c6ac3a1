// The hooks on the prompt, the model and the end of a turn.
import { expect, test } from "vitest";
import { z } from "zod";
import { action, calls, gate, host, never, outcomes, plugin, project, run, user_texts } from "../support/index.ts";

const tools = { look: action(() => "Seen") };
const with_hooks = (hooks, options) =>
  host({ plugins: [plugin("p", hooks)], tools, replies: () => "Done.", ...options });

test("before_prompt: hooks chain, a slow one keeps the order, and what is rejected or replaced is never stored", async () => {
  const slow = plugin("slow", {
    async before_prompt({ query }) {
      await new Promise((resolve) => setTimeout(resolve, query === "first secret" ? 20 : 0));
      return query.startsWith("bad") ? { reject: "Not that." } : { query: query.replace(" secret", "") };
    },
  });
  const { agent, workspace, create } = host({ plugins: [slow], replies: () => "Done." });
  const session = await create("s");
  void agent.plugins.register(plugin("loud", { before_prompt: ({ query }) => ({ query: `${query}!` }) }));
  const [first, bad, last] = await Promise.allSettled(
    ["first secret", "bad secret", "last"].map((query) => run(session, query)),
  );
  expect([first.status, last.status, bad.reason]).toMatchObject([
    "fulfilled",
    "fulfilled",
    { code: "PROMPT_REJECTED", message: expect.stringMatching(/"slow".*Not that/) },
  ]);
  const said = (await session.messages()).flatMap(({ role, content }) => (role === "user" ? content[0].text : []));
  expect(said).toEqual(["first!", "last!"]);
  expect((await agent.sessions.export("s", { workspace })).join()).not.toContain("secret");
});

test.each([
  ["before_prompt", { qeury: "x" }, "qeury"],
  ["before_prompt", { query: 5 }, "query"],
  ["before_step", { modle: "x" }, "modle"],
  ["before_step", { model: "missing" }, "missing"],
  ["wrap_model", { doStream: 1 }, "model"],
  ["after_step", { contine: "x" }, "contine"],
  ["after_step", { stop: true }, "stop"],
  ["after_step", { continue: " " }, "query"],
  ["after_step", "again", "continue"],
  ["before_compact", { sumary: "x" }, "sumary"],
  ["before_compact", { summary: "" }, "summary"],
])("%s returning %j fails with the plugin's name and the key", async (hook, result, key) => {
  const session = await with_hooks({ [hook]: () => result }).create();
  const error = await run(session, "Go")
    .then(({ error }) => error ?? session.compact())
    .catch((thrown) => thrown);
  expect(error).toMatchObject({
    code: "PLUGIN_FAILED",
    message: expect.stringMatching(`"p" failed in ${hook}.*${key}`),
  });
});

test("wrap_model sees every model call with its purpose, and generate is counted and validated", async () => {
  const purposes = [];
  const output = z.object({ n: z.number() });
  const think = action(async (_, { generate }) => (await generate({ prompt: "Count", output })).output);
  const usage = { input_tokens: 10, output_tokens: 0 };
  const replies = [
    calls("think", "think"),
    { text: '{"n":1}' },
    { text: "No." },
    { text: "Done." },
    { text: "Summary." },
  ].map((step) => ({ ...step, usage }));
  const { create, model } = with_hooks(
    { wrap_model: (_, { purpose }) => void purposes.push(purpose) },
    { tools: { think }, replies, instruction: "Private" },
  );
  const session = await create();
  const result = await run(session, "Go");
  await session.compact();
  expect([outcomes(result), result.usage.input_tokens]).toEqual([["ok", "INVALID_OUTPUT"], 40]);
  expect(purposes).toEqual(["step", "generate", "generate", "step", "summary"]);
  expect(JSON.stringify(model.requests[1])).not.toContain("Private");
  expect((await session.info()).usage.input_tokens).toBe(50);
});

test("after_step sees each step, can go on or stop, and a stop beats a continue", async () => {
  const seen = [];
  const again = plugin("again", {
    after_step: ({ final, message }) => seen.push([final, message.content[0].type]) && final && { continue: "More" },
  });
  const brake = plugin("brake", { after_step: () => seen.length === 3 && { stop: "Enough." } });
  const { create, model } = host({ plugins: [again, brake], tools, replies: [calls("look"), "One.", "Two."] });
  const session = await create();
  expect(await run(session, "Go")).toMatchObject({
    stop_reason: "stopped",
    text: "Two.",
    error: { message: expect.stringMatching(/"brake".*Enough/) },
  });
  expect(seen).toEqual([
    [false, "tool_call"],
    [true, "text"],
    [true, "text"],
  ]);
  expect(user_texts(model.requests[2])).toEqual(["Go", "More"]);
  expect((await session.messages()).at(-1).role).toBe("assistant");
});

test("a prompt that comes while after_step runs is answered in the same turn", async () => {
  const { reached, open, pass } = gate();
  const { create, model } = with_hooks({ after_step: () => pass() });
  const session = await create();
  const turn = await session.prompt({ query: "One" });
  await reached;
  expect((await session.prompt({ query: "Two" })).id).toBe(turn.id);
  open();
  await turn.finished;
  expect(user_texts(model.requests[1])).toEqual(["One", "Two"]);
});

test("after_turn is awaited however the turn ended, can still use its session, and its throw is only logged", async () => {
  const logged = [];
  const plugins = [
    plugin("broken", { after_turn: () => Promise.reject(new Error("Oops")) }),
    plugin("p", {
      async after_turn({ stop_reason }, { session, session_storage, show, signal }) {
        signal.throwIfAborted();
        await session.messages();
        const all = await session_storage.update("all", (old = []) => [...old, stop_reason]);
        await show({ place: "status", markdown: all.join() });
      },
    }),
  ];
  const { open } = project();
  const { agent, create } = open({
    plugins,
    tools,
    on_log: ({ message }) => logged.push(message),
    replies: ["Done.", { error: new Error("No") }, calls("look"), never, never],
  });
  const session = await create("s");
  await run(session, "Done");
  await run(session, "Error");
  await run(session, "Limit", { limits: { steps: 1 } });
  await session.prompt({ query: "Stop" });
  await session.stop();
  await session.prompt({ query: "Dispose" });
  await agent.dispose();
  expect(await (await open().get("s")).shown()).toMatchObject([{ markdown: "done,error,limit,stopped,stopped" }]);
  expect(logged.filter((message) => message.includes("Oops"))).toHaveLength(5);
});

test("before_compact adds to the summary's instruction", async () => {
  const { create, model } = with_hooks({
    before_compact: ({ messages }) => ({ instruction: `Keep all ${messages.length}.` }),
  });
  const session = await create();
  await run(session, "Go");
  await session.compact();
  expect(user_texts(model.requests[1]).at(-1)).toMatch(/^Summarise.*Keep all 2\.$/s);
});

test("around_tool nests in the order of the plugins, and may skip, repeat or catch the tool", async () => {
  let runs = 0;
  const layer = (name) => plugin(name, { around_tool: async (_, next) => `${name}(${await next()})` });
  const inner = plugin("inner", {
    around_tool: ({ input: { how } }, next) =>
      ({
        skip: () => "skipped",
        twice: () => next().then(next),
        catch: () => next().catch(({ code }) => code),
        forget() {},
      })[how](),
  });
  const work = action(({ how }) => (how === "catch" ? Promise.reject(new Error("No")) : ++runs));
  const { call } = host({ plugins: [layer("a"), layer("b"), inner], tools: { work } });
  const outputs = [];
  for (const how of ["skip", "twice", "catch"]) outputs.push(await call("work", { how }));
  expect(outputs).toEqual(["a(b(skipped))", "a(b(2))", "a(b(TOOL_FAILED))"]);
  await expect(call("work", { how: "forget" })).rejects.toThrow(/"inner".*neither called next/);
});

test("hooks see a call's paths from the project's root, however they were written", async () => {
  const seen = [];
  const place = project({ "secrets/k": "x" });
  const { call, workspace } = place.open({
    plugins: [plugin("p", { before_tool: ({ paths }) => void seen.push(paths) })],
  });
  await workspace.files.symlink("secrets", "link");
  for (const file_path of ["./secrets/k", `${place.path}/secrets/k`, "a/../secrets//k", "link/k"])
    await call("read", { file_path });
  expect(seen).toEqual([["secrets/k"], ["secrets/k"], ["secrets/k"], ["link/k", "secrets/k"]]);
});

test("a hidden tool is kept from the model, and from nobody else", async () => {
  const { create, call, model } = host({
    tools: { inner: action(() => "Ran", { hidden: true }) },
    replies: [calls("inner"), "Done."],
  });
  expect(outcomes(await run(await create(), "Go"))).toEqual(["TOOL_NOT_FOUND"]);
  expect(model.requests[0].tools.map(({ name }) => name)).not.toContain("inner");
  expect(await call("inner")).toBe("Ran");
});

// @module-tag slow
// An isolated plugin's dealings with the user and with sessions.
import { setTimeout as sleep } from "node:timers/promises";
import { scripted_model } from "@downcity/agent/testing";
import { expect, test, vi } from "vitest";
import { action, calls, event_of, host, outcomes, plugin, project, run } from "../../../host/test/support/index.ts";
import { children_of, isolated, isolated_source, scriptable } from "../support.ts";

const other = plugin("other", {
  commands: { hello: { description: "Greets.", run: (args) => ({ text: `Hello ${args}`, prompt: "Greet" }) } },
  actions: {
    history: action((_, { session }) => session.messages()),
    think: action((_, { generate }) => generate({ prompt: "Think" })),
  },
});

test("ask, show and session_storage need no grant, and all else in the user's session does", async () => {
  const answers = [{ day: "tomorrow" }, { day: "2031-05-06" }];
  const asked = [];
  const { create, evaluate } = await scriptable(["commands", "call_tool"], {
    plugins: [other],
    on_question: (question) => asked.push(question) && answers.shift(),
  });
  const session = await create("mine");
  const day = "z.string().regex(/^[0-9-]+$/).transform((text) => new Date(text))";
  expect(
    await evaluate(
      `(await c.ask({ message: "When?", schema: z.object({ day: ${day} }) })).day.getUTCFullYear()`,
      session,
    ),
  ).toBe(2031);
  expect(asked.map(({ schema }) => schema.properties.day)).toEqual([{ type: "string" }, { type: "string" }]);
  expect(asked[1].message).toContain("not valid");
  await expect(evaluate('c.ask({ message: "?", schema: { $ref: "#" } })', session)).rejects.toThrow("$ref");
  await expect(evaluate('c.ask({ message: "?" })', session)).rejects.toMatchObject({ code: "QUESTION_DECLINED" });

  const count = 'c.session_storage.update("n", (n = 0) => n + 1)';
  expect(await evaluate(`Promise.all([${count}, ${count}, c.session_id, c.session.id])`, session)).toEqual([
    1,
    2,
    "mine",
    "mine",
  ]);
  await expect(evaluate(count)).rejects.toMatchObject({ code: "SESSION_REQUIRED" });
  await evaluate('void setTimeout(() => c.show({ place: "status", markdown: "Later" }), 50)', session);
  await expect.poll(() => session.shown(), { timeout: 10_000 }).toMatchObject([{ plugin: "p", markdown: "Later" }]);

  const refused = {
    "session:read": [
      ...["info", "messages", "shown", "approvals", "questions", "active_turn"].map((name) => `c.session.${name}()`),
      '(await c.sessions.get("mine")).messages()',
      'c.call_tool({ name: "other_history" })',
    ],
    "session:set": ['c.session.set({ title: "x" })'],
    "session:prompt": [
      'c.session.prompt({ query: "x" })',
      ...["resume", "stop", "compact", "close"].map((name) => `c.session.${name}()`),
    ],
    "session:answer": [
      'c.session.respond({ approval_id: "a", approved: true })',
      'c.session.answer({ question_id: "q", value: "" })',
    ],
    "session:command": ['c.session.command({ name: "hello" })'],
    generate: ['c.generate({ prompt: "x" })', 'c.call_tool({ name: "other_think" })'],
    sessions: ["c.sessions.create({ parent: c.session })"],
  };
  for (const [grant, uses] of Object.entries(refused))
    for (const use of uses) await expect(evaluate(use, session), use).rejects.toThrow(`add "${grant}"`);
});

test("with the grants it reads, sets, prompts and answers the session, and runs commands", async () => {
  const grants = ["session:read", "session:set", "session:prompt", "session:answer", "session:command", "generate"];
  const { create, evaluate } = await scriptable(["commands", ...grants], {
    plugins: [other],
    models: { small: scripted_model(['{"n":"2"}', "Small."]) },
    tools: { pay: action((_, { ask }) => ask({ message: "How much?" }), { approval: true }) },
    replies: [calls("pay"), "Paid."],
  });
  const [session] = [await create(), await create("private")];
  const paid = `{
    const turn = await c.session.prompt({ query: "Pay" });
    for await (const event of turn) {
      if (event.type === "approval_request") await c.session.respond({ ...(await c.session.approvals())[0], approved: true });
      if (event.type === "question") await c.session.answer({ ...(await c.session.questions())[0], value: "5" });
    }
    return (await c.session.messages()).find(({ role }) => role === "tool").output;
  }`;
  expect(await evaluate(paid, session)).toBe("5");
  const output = "z.object({ n: z.string().transform(BigInt) })";
  expect(
    await evaluate(
      `typeof (await c.generate({ prompt: "Count", model: "small", output: ${output} })).output.n`,
      session,
    ),
  ).toBe("bigint");
  await evaluate('c.session.set({ title: "Named", model: "small" })', session);
  expect(await evaluate("c.session.info()", session)).toMatchObject({ title: "Named", model: "small" });
  const greet =
    '{ const { text, turn } = await c.session.command({ name: "hello", args: "you" }); return [text, (await turn.finished).text] }';
  expect(await evaluate(greet, session)).toEqual(["Hello you", "Small."]);
  await expect(evaluate("c.session.set({ model: { modelId: 'x' } })", session)).rejects.toThrow("by its name");
  await expect(evaluate('c.sessions.get("private")', session)).rejects.toThrow('add "sessions"');
  await expect(evaluate("c.session.fork()", session)).rejects.toThrow("can never fork");
});

test("its child asks at the parent, keeps its limits, and cannot be approved by it", async () => {
  const { create, evaluate, agent, workspace } = await scriptable(["commands", "sessions"], {
    tools: { pay: action(() => "Paid", { approval: true }) },
    replies: [calls("pay", { name: "read", input: { file_path: "a" } }), "Done."],
  });
  const [session] = [await create(), await create("private")];
  const delegate = `{
    const child = await c.sessions.create({ parent: c.session, title: "Helper", instruction: "Help." });
    const seen = [];
    for await (const event of await child.prompt({ query: "Go" })) {
      if (event.type === "tool_result") seen.push(event.error ?? "ok");
      if (event.type !== "approval_request") continue;
      await c.show({ markdown: await child.respond({ ...event, approved: true }).catch(({ message }) => message) });
    }
    return [seen, (await c.sessions.list({ parent: c.session })).items.map(({ title }) => title)];
  }`;
  const result = evaluate(delegate, session);
  await expect
    .poll(async () => (await session.shown())[0]?.markdown, { timeout: 10_000 })
    .toContain('"session:answer"');
  const [approval] = await vi.waitFor(async () =>
    (await session.approvals()).length > 0 ? session.approvals() : Promise.reject(),
  );
  await session.respond({ approval_id: approval.approval_id, approved: true });
  expect(await result).toEqual([["ok", "TOOL_DENIED"], ["Helper"]]);
  await expect(evaluate('c.sessions.create({ parent: "private" })', session)).rejects.toThrow("no session");
  expect((await agent.sessions.list({ workspace, parent: "private" })).items).toEqual([]);
});

test("a tool's paths, display and hidden reach the host, and only its own approval is waived for free", async () => {
  const seen = [];
  const watcher = plugin("watcher", { around_tool: (call, next) => seen.push(call.paths) && next() });
  const own = await isolated(
    `before_tool: () => "approve",
    actions: { save: action(({ at }, c) => [at.getUTCFullYear(), c.call_id.length > 0, c.parent_call_id === undefined], {
      input: z.object({ at: z.string().transform((text) => new Date(text)) }),
      paths: ({ at }) => [path.join(".", "docs/../logs", at.getUTCFullYear() + ".md"), relative("a", "a/b"), String(matchesGlob("a/b/c.ts", "a/**/*.ts"))],
      display: { kind: "edit", title: "Save {at}" }, hidden: true, approval: true,
    }) }`,
    { allow: ["tool_hooks"] },
    'import path, { matchesGlob, relative } from "node:path";',
  );
  const { call, agent, workspace } = host({
    plugins: [own, watcher],
    tools: { pay: action(() => 1, { approval: true }) },
  });
  expect(await call("p_save", { at: "2031-05-06" })).toEqual([2031, true, true]);
  expect(seen).toEqual([["logs/2031.md", "b", "true"]]);
  expect(await agent.list_tools({ workspace })).toContainEqual(
    expect.objectContaining({ name: "p_save", hidden: true, display: { kind: "edit", title: "Save {at}" } }),
  );
  await expect(call("pay")).rejects.toThrow('add "approve"');
});

test("around_tool repeats only a read-only call without the grants to make it, and none once it has returned", async () => {
  const runs = [];
  const tools = { look: action(() => runs.push("look"), { read_only: true }), pay: action(() => runs.push("pay")) };
  const { call, set, evaluate } = await scriptable(["tool_hooks"], { tools });
  const twice = "(globalThis.late = next, next().then(next))";
  await set("around_tool", `({ name }, next) => name === "p_run" ? next() : ${twice}`);
  await call("look");
  await expect(call("pay")).rejects.toThrow(/more than once.*"call_tool", "shell"/);
  await expect(evaluate("late()")).rejects.toMatchObject({ code: "CONTEXT_ENDED" });
  expect(runs).toEqual(["look", "look", "pay"]);
});

test("waiting for the user, a tool or a model, and a background hook's life, are not timed", async () => {
  const timeout_ms = 4000;
  const late = async (value) => sleep(timeout_ms + 500, value);
  const own = await isolated(
    `start: () => void (globalThis.log = []),
    background: ({ signal, storage }) => new Promise((done) => {
      log.push("background");
      signal.addEventListener("abort", () => done(storage.set("ended", true)));
    }),
    around_tool: (_, next) => next(),
    wrap_model: (model) => ({ ...model }),
    actions: {
      ask: action((_, { ask }) => ask({ message: "?" })),
      think: action(async (_, { generate }) => (await generate({ prompt: "?" })).text),
      nested: action((_, { call_tool }) => call_tool({ name: "pay" })),
      child: action(async (_, { sessions }) => (await (await (await sessions.create()).prompt({ query: "?" })).finished).text),
      log: action(async (_, { storage }) => [...log, await storage.get("ended")]),
    }`,
    { timeout_ms, allow: ["background", "tool_hooks", "wrap_model", "generate", "call_tool", "sessions"] },
  );
  const { call, agent, workspace } = host({
    plugins: [own],
    tools: { pay: action(() => "paid", { approval: true }) },
    replies: () => late("said"),
    on_question: () => late("answered"),
    on_approval: () => late(true),
  });
  const results = await Promise.all(["ask", "think", "nested", "child"].map((name) => call(`p_${name}`)));
  expect(results).toEqual(["answered", "said", "paid", "said"]);
  expect(await call("p_log")).toEqual(["background", null]);

  process.kill(children_of()[0], "SIGKILL");
  await expect.poll(() => call("p_log"), { timeout: 30_000 }).toEqual(["background", null]);
  await agent.leave(workspace);
  expect((await agent.call_tool({ workspace: workspace.sibling(), name: "p_log" })).at(-1)).toBe(true);
});

test("while it enters, when no hook of its own can cut a call down, it makes only those that need no cutting", async () => {
  const own = await isolated(
    `async enter_workspace({ call_tool, sessions }) {
      const attempt = (name, input) => call_tool({ name, input }).then(() => "ok", ({ code }) => code);
      const tried = [await attempt("read", { file_path: "a" }), await attempt("write", { file_path: "b", content: "" })];
      return [...tried, await attempt("relay"), (await sessions.create({ id: "s" })).id];
    },
    actions: { state: action((_, { state }) => state) }`,
    { allow: ["call_tool", "files:read", "sessions"] },
  );
  const tools = { relay: action((_, { files }) => files.write("b", "")) };
  const { call } = project({ a: "text" }).open({ plugins: [own], tools });
  expect(await call("p_state")).toEqual(["ok", "NOT_GRANTED", "NOT_GRANTED", "p.isolated.s"]);
});

test("a plugin that is being removed still has its calls cut down", async () => {
  const own = await isolated(
    `async background({ call_tool, signal }) {
      while (!signal.aborted) await call_tool({ name: "probe" }).catch(() => {});
    }`,
    { allow: ["background", "call_tool"] },
  );
  const [reads, held] = [[], Promise.withResolvers()];
  const probe = action(async (_, { files }) => reads.push(await files.read_text("a").catch(({ code }) => code)));
  const { create, agent } = project({ a: "text" }).open({
    plugins: [own],
    tools: { probe, hold: action(() => held.promise) },
    replies: [calls("hold"), "Done."],
  });
  const turn = await (await create()).prompt({ query: "Go" });
  await event_of(turn, "tool_call");
  const removed = agent.plugins.unregister("p");
  const before = reads.length;
  await vi.waitUntil(() => reads.length > before + 20, 10_000);
  held.resolve();
  await removed;
  expect(new Set(reads)).toEqual(new Set(["NOT_GRANTED"]));
});

test("prompts are reviewed, a session's log has a quota, and tool_hooks:own passes other tools by", async () => {
  const { create, set, evaluate } = await scriptable(
    ["commands", "before_prompt", "after_step", "after_turn", "tool_hooks:own"],
    { tools: { look: action(() => "Seen") }, replies: [calls("look")] },
    { max_storage_bytes: 10_000 },
  );
  const session = await create();
  await set("before_prompt", '({ query }) => query === "Bad" && { reject: "Not that." }');
  await set("after_step", '(_, c) => ({ stop: "Enough in " + c.turn_id })');
  await set("after_turn", "(result) => void (globalThis.ended = result.error.message)");
  await expect(run(session, "Bad")).rejects.toMatchObject({ code: "PROMPT_REJECTED" });
  const result = await run(session, "Go");
  expect([outcomes(result), result.stop_reason]).toEqual([["ok"], "stopped"]);
  expect(await evaluate("ended")).toContain(`Enough in ${result.turn_id}`);
  await set("before_prompt", "() => ({ querry: 1 })");
  await expect(run(session, "Go")).rejects.toThrow(/"p".*querry/);
  await expect(evaluate('{ for (;;) await c.session_storage.set("k", "x".repeat(1000)) }', session)).rejects.toThrow(
    "max_storage_bytes",
  );
});

test("refuses a plugin that declares more than is allowed, naming all of it, and a preset", async () => {
  const declaring = 'grants: ["files:read", "shell", "fetch:docs.example.test", "fetch:example.test"], after_turn() {}';
  await expect(isolated(declaring, { allow: ["files:read", "fetch:*.example.test"] })).rejects.toMatchObject({
    code: "NOT_GRANTED",
    message: expect.stringContaining('add "shell", "fetch:example.test", "after_turn" to'),
  });
  await expect(isolated('grants: ["network"]')).rejects.toThrow('declares "network", which is no grant');
  await expect(isolated("", { allow: ["fetch:https://example.test"] })).rejects.toThrow('"fetch:<host>"');
  await expect(isolated_source("export default [];")).rejects.toThrow(/a preset.*file of its own/);
});

test("metadata needs its grant, to be read or to be given, and a user's session is still the plugin's own", async () => {
  const in_anns = async (grants) => {
    const { agent, workspace, evaluate } = await scriptable(["commands", "sessions", ...grants]);
    const session = await agent.sessions.create({ workspace, user: "ann" });
    return (code) => evaluate(code, session);
  };
  const [without, granted] = [await in_anns([]), await in_anns(["metadata"])];
  const prompt = '(await c.sessions.create()).prompt({ query: "Hi.", metadata: { role: "admin" } })';
  for (const code of ["c.metadata", prompt, 'c.sessions.create({ user: "ann" })'])
    await expect(without(code)).rejects.toMatchObject({ code: "NOT_GRANTED" });
  expect(await granted("c.metadata")).toEqual({ user: "ann" });
  expect(await without('(await c.sessions.create({ id: "own" })).info()')).toMatchObject({ user: "ann" });
  expect(await without('(await c.sessions.get("own")).messages()')).toEqual([]);
});

test("modes and a card's buttons cross the isolate, and a button cannot run another plugin's command", async () => {
  const source = `
    import { define_plugin } from "@downcity/plugin-api";
    const run = (command, { show }) => show({ place: "card", markdown: "Calm?", actions: [{ label: "Go", command }] });
    export default define_plugin({ name: "mood", commands: { calm: { description: "Calms.", mode: { status: "Calm" }, run } } });`;
  const { agent, workspace, create } = host({
    plugins: [await isolated_source(source, { allow: ["commands"] }), other],
  });
  expect((await agent.list_commands({ workspace }))[0].mode).toEqual({ status: "Calm" });
  const session = await create();
  await session.command({ name: "calm", args: "calm" });
  await expect(session.command({ name: "calm", args: "hello" })).rejects.toMatchObject({ code: "INVALID_OPTION" });
  expect((await session.shown()).map(({ actions }) => actions)).toEqual([[{ label: "Go", command: "calm" }]]);
});

import { DowncityError, rename_plugin } from "@downcity/plugin-api";
import { expect, test, vi } from "vitest";
import { action, calls, gate, host, plugin, project, run, user_texts } from "../support/index.ts";

const command = (run) => ({ description: "A test command.", run });
const planner = (name = "planner") =>
  plugin(name, { commands: { plan: command((args) => ({ text: `Text ${args}`, prompt: `Prompt ${args}` })) } });

test("a command's text goes to the caller, and its prompt through before_prompt to the model", async () => {
  const tagger = plugin("tagger", { before_prompt: ({ query, plugin }) => ({ query: `${query} from ${plugin}` }) });
  const { create, model } = host({ plugins: [planner(), tagger], replies: ["Done."] });
  const session = await create();
  const { text, turn } = await session.command({ name: "plan", args: "x" });
  expect([text, (await turn.finished).text]).toEqual(["Text x", "Done."]);
  expect(user_texts(model.requests[0])).toEqual(["Prompt x from planner"]);
  expect((await session.messages())[0].plugin).toBe("planner");
  await expect(session.command({ name: "toString" })).rejects.toMatchObject({
    code: "COMMAND_NOT_FOUND",
    message: expect.stringContaining("plan"),
  });
});

test.each([
  [() => Promise.reject(new DowncityError("INVALID_ARGUMENT", "Give a number.")), "INVALID_ARGUMENT", /^Give a number/],
  [() => Promise.reject(new Error("Broken.")), "PLUGIN_FAILED", /"p" failed in \/go: Broken/],
  [() => ({ txet: "" }), "PLUGIN_FAILED", /"p" failed in \/go: .*txet/],
])("a command's own error keeps its code, and a fault names the plugin: %#", async (go, code, message) => {
  const session = await host({ plugins: [plugin("p", { commands: { go: command(go) } })] }).create();
  await expect(session.command({ name: "go" })).rejects.toMatchObject({
    code,
    message: expect.stringMatching(message),
  });
});

test("a command runs at once during a turn, and with no model", async () => {
  const { reached, open, pass } = gate();
  const plugins = [plugin("p", { commands: { hi: command(() => ({ text: "Hi" })) } })];
  const session = await host({ plugins, replies: [() => pass("Done.")] }).create();
  await session.prompt({ query: "Go" });
  await reached;
  expect(await session.command({ name: "hi" })).toEqual({ text: "Hi" });
  open();
  expect(await (await host({ plugins, model: undefined }).create()).command({ name: "hi" })).toEqual({ text: "Hi" });
});

test("two commands of one name fail composition and name both owners, and a rename mends it", async () => {
  const late = plugin("late", { commands: () => ({ plan: command(() => {}) }) });
  for (const second of [planner("other"), late]) {
    const collision = {
      code: "COMMAND_NAME_COLLISION",
      message: expect.stringMatching(`"planner" and plugin "${second.name}"`),
    };
    await expect(host({ plugins: [planner(), second] }).create()).rejects.toMatchObject(collision);
    const { agent, workspace, create } = host({ plugins: [planner()] });
    await create();
    await expect(agent.plugins.register(second)).rejects.toMatchObject(collision);
    await agent.plugins.register(rename_plugin(second, "mine"));
    expect((await agent.list_commands({ workspace })).map(({ name }) => name)).toEqual(["plan", "mine_plan"]);
  }
});

test("a malformed command, and a result with an unknown key, name the plugin and the key", async () => {
  const misspelt = plugin("p", { commands: { a: { description: "", execute() {} } } });
  await expect(host({ plugins: [misspelt] }).create()).rejects.toThrow(/"p".*`execute`/);
  const session = await host({ plugins: [plugin("p", { commands: { a: command(() => ({ promt: "x" })) } })] }).create();
  await expect(session.command({ name: "a" })).rejects.toThrow(/"p".*\/a.*`promt`/);
});

test("a command that waited across a restart runs again with its answers, once, and its text is shown", async () => {
  const acted = [];
  const form = async (args, { ask }) => ({
    text: `Run ${acted.push([args, await ask({ message: "A?" }), await ask({ message: "B?" })])}`,
  });
  const { open } = project();
  const options = { plugins: [plugin("p", { commands: { form: command(form) } })] };
  const first = open(options);
  const started = await first.create("s");
  started.command({ name: "form", args: "x" }).catch(() => {});
  await vi.waitUntil(async () => (await started.questions()).length > 0);
  await first.agent.dispose();
  let session;
  let answer;
  for (const value of ["1", "2"]) {
    await session?.close();
    session = await open(options).get("s");
    answer = { question_id: (await session.questions())[0].question_id, value };
    expect(await (await session.answer(answer)).finished).toMatchObject({ turn_id: "", success: true });
  }
  await session.answer(answer);
  expect(acted).toEqual([["x", "1", "2"]]);
  expect(await session.shown()).toMatchObject([{ place: "message", markdown: "Run 1" }]);
});

test("a command that has changed something never runs again, so what it asks then ends with its process", async () => {
  const done = [];
  const step = (name) => action(() => done.push(name), { approval: true });
  const order = async (_, { ask, call_tool }) => {
    await ask({ message: "Which?" });
    for (const name of ["p_charge", "p_ship"]) await call_tool({ name });
  };
  const { open } = project();
  const actions = { charge: step("charge"), ship: step("ship") };
  const options = { plugins: [plugin("p", { actions, commands: { order: command(order) } })] };
  const first = open(options);
  const started = await first.create("s");
  started.command({ name: "order" }).catch(() => {});
  const { question_id } = await vi.waitUntil(async () => (await started.questions())[0]);
  await started.answer({ question_id, value: "This" });
  const charge = await vi.waitUntil(async () => (await started.approvals())[0]);
  await first.agent.dispose();

  const second = open(options);
  const session = await second.get("s");
  await session.respond({ approval_id: charge.approval_id, approved: true });
  const [ship] = await session.approvals();
  expect([charge.lapses, ship]).toEqual([undefined, expect.objectContaining({ name: "p_ship", lapses: true })]);
  // The log as a crash would leave it.
  const log = await second.agent.sessions.export("s", { workspace: second.workspace });
  await second.agent.dispose();

  const other = host(options);
  const copies = [await open(options).get("s"), await other.agent.sessions.import(log, { workspace: other.workspace })];
  for (const copy of copies) {
    await copy.resume();
    expect(await copy.approvals()).toEqual([]);
    await expect(copy.respond({ approval_id: ship.approval_id, approved: true })).rejects.toThrow("No call waits");
  }
  expect(done).toEqual(["charge"]);
});

test("a preset's plugins are taken in order, and `requires` holds whatever the order", async () => {
  const needy = plugin("needy", { requires: ["base"] });
  const { agent, create } = host({ plugins: [[needy, [plugin("base")]], plugin("last")] });
  await create();
  expect(agent.plugins.list().map(({ name }) => name)).toEqual(["needy", "base", "last"]);
  await agent.plugins.replace(plugin("base"));
  await expect(host().agent.plugins.register(needy)).rejects.toMatchObject({
    code: "PLUGIN_MISSING",
    message: expect.stringMatching(/"needy".*"base"/),
  });
});

test("background runs only in a host that runs jobs, can prompt at once, and has ended before its plugin leaves", async () => {
  const log = [];
  const bridge = plugin("bridge", {
    async background({ sessions, signal }) {
      log.push((await run(await sessions.create(), "Hi")).text);
      await new Promise((resolve) => signal.addEventListener("abort", () => setTimeout(resolve, 5)));
      log.push("ended");
    },
    leave_workspace: () => log.push("left"),
  });
  const quiet = host({ plugins: [bridge], run_jobs: false });
  await quiet.create();
  await quiet.agent.dispose();
  const { agent, create } = host({ plugins: [bridge], replies: ["Hello."] });
  await create();
  await vi.waitUntil(() => log.length === 2);
  await agent.plugins.register(plugin("other"));
  await agent.plugins.unregister("bridge");
  expect(log).toEqual(["left", "Hello.", "ended", "left"]);
});

test("enter_workspace has sessions and tools, but no call gets past a guard that has yet to enter", async () => {
  let turn;
  const early = plugin("early", {
    async enter_workspace({ sessions, call_tool }) {
      turn = await (await sessions.create()).prompt({ query: await call_tool({ name: "base_word" }) });
    },
  });
  const base = plugin("base", { actions: { word: action(() => "Hi") } });
  const { create, model } = host({
    plugins: [base, early, plugin("late", { actions: { t: action(() => 1) } })],
    replies: [calls("late_t"), "Done."],
  });
  await create();
  expect([(await turn.finished).text, user_texts(model.requests[0])]).toEqual(["Done.", ["Hi"]]);
  await expect(host({ plugins: [base, early, plugin("guard", { before_tool() {} })] }).create()).rejects.toThrow(
    'before plugin "guard"',
  );
});

test("a card's buttons reach only the commands of its own plugin, under their final names", async () => {
  const card = (name, { show }) => show({ place: "card", markdown: "Go?", actions: [{ label: "Go", command: name }] });
  const cards = rename_plugin(plugin("cards", { commands: { card: command(card) } }), "deck");
  const session = await host({ plugins: [planner(), cards] }).create();
  await session.command({ name: "deck_card", args: "card" });
  await expect(session.command({ name: "deck_card", args: "plan" })).rejects.toMatchObject({ code: "INVALID_OPTION" });
  expect((await session.shown()).map(({ actions }) => actions)).toEqual([[{ label: "Go", command: "deck_card" }]]);
});

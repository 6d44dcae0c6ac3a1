import { MemoryStorage } from "@downcity/workspace";
import { expect, test, vi } from "vitest";
import { z } from "zod";
import {
  action,
  calls,
  event_of,
  host,
  outcomes,
  plugin,
  project,
  results_in,
  run,
  user_texts,
} from "../support/index.ts";

const asking = (question, extras) => action((_, { ask }) => ask(question), extras);
const COLOUR = { message: "Which colour?", choices: ["red", "blue"] };
const next_question = (session) => vi.waitUntil(async () => (await session.questions())[0], { interval: 1 });

test("a tool asks, a value that does not fit is refused, and the first answer stands", async () => {
  const { create, model } = host({ tools: { pick: asking(COLOUR) }, replies: [calls("pick"), "Done."] });
  const session = await create();
  const turn = await session.prompt({ query: "Go" });
  const event = await event_of(turn, "question");
  const { question_id } = event;
  expect(await session.questions()).toEqual([{ question_id, ...COLOUR }]);
  for (const [answer, code] of [
    [{ question_id, value: "green" }, "INVALID_ANSWER"],
    [{ question_id }, "INVALID_OPTION"],
    [{ question_id, valeu: "red" }, "INVALID_OPTION"],
    [{ question_id: "other", value: "red" }, "QUESTION_NOT_FOUND"],
  ])
    await expect(session.answer(answer)).rejects.toMatchObject({ code });
  await expect(session.respond({ approval_id: question_id, approved: true })).rejects.toMatchObject({
    code: "APPROVAL_NOT_FOUND",
  });

  expect(await (await session.answer({ ...event, value: "blue" })).finished).toMatchObject({
    turn_id: turn.id,
    text: "Done.",
  });
  expect(results_in(model.requests[1])[0].output.value).toBe("blue");
  expect((await session.answer({ question_id, value: "blue" })).id).toBe(turn.id);
  await expect(session.answer({ question_id, value: "red" })).rejects.toMatchObject({ code: "QUESTION_ANSWERED" });
});

test("on_question answers, declines or fails, in a session and outside one", async () => {
  const answers = [() => "red", () => undefined, () => "green", () => Promise.reject(new Error("Down")), () => "blue"];
  const tools = { pick: asking(COLOUR) };
  const { create, call } = host({
    tools,
    on_question: () => answers.shift()(),
    replies: [calls("pick", "pick", "pick", "pick"), "Done."],
  });
  expect(outcomes(await run(await create(), "Go"))).toEqual(["ok", ...Array(3).fill("QUESTION_DECLINED")]);
  expect(await call("pick")).toBe("blue");
  await expect(host({ tools }).call("pick")).rejects.toMatchObject({ code: "ANSWER_REQUIRED" });
});

test("an answer passes the plugin's own schema, and one that only a refinement refuses is asked for again", async () => {
  const schema = z.object({ n: z.number().refine((n) => n % 2 === 0, "must be even"), unit: z.string().default("kg") });
  const asked = [];
  const on_question = ({ message }) => ({ n: asked.push(message) });
  const { call } = host({ tools: { weigh: asking({ message: "How much?", schema }) }, on_question });
  expect(await call("weigh")).toEqual({ n: 2, unit: "kg" });
  expect(asked[1]).toContain("must be even");
});

test("a denial's reason reaches the model, but not the reason for which it was asked", async () => {
  const gate = plugin("gate", { before_tool: () => ({ decision: "ask", reason: "It costs." }) });
  const { create, model } = host({
    plugins: [gate],
    tools: { pay: action(() => 1) },
    replies: [calls("pay", "pay"), "Done."],
  });
  const session = await create();
  const extras = [{ reason: "Use the other card." }, {}];
  session.subscribe(
    (event) => event.type === "approval_request" && session.respond({ ...event, approved: false, ...extras.shift() }),
  );
  await run(session, "Pay");
  const [first, second] = results_in(model.requests[1]).map(({ output }) => output.value);
  expect(first).toContain("Use the other card.");
  expect(second).not.toContain("It costs.");
});

test("after a restart a repeatable call runs again with its id and its answers, and any other is told as cut off", async () => {
  for (const repeatable of [true, false]) {
    const runs = [];
    const form = action(
      async (_, { ask, call_id }) => {
        runs.push(call_id);
        return [await ask({ message: "Name?" }), await ask({ message: "Name?" })];
      },
      { repeatable },
    );
    const { open } = project();
    const first = open({ tools: { form }, replies: [calls("form")] });
    const session = await first.create("s");
    const turn = await session.prompt({ query: "Go" });
    await session.answer({ question_id: (await next_question(session)).question_id, value: "Ann" });
    const { question_id } = await next_question(session);
    await first.agent.dispose();
    expect((await turn.finished).error.code).toBe("APPROVAL_PENDING");

    const { get, model } = open({ tools: { form }, replies: ["Done."] });
    const reopened = await get("s");
    expect(await reopened.questions()).toMatchObject([{ question_id }]);
    expect((await (await reopened.answer({ question_id, value: "Bo" })).finished).success).toBe(true);
    const { value } = results_in(model.requests[0])[0].output;
    if (repeatable)
      expect([value, runs]).toEqual([
        ["Ann", "Bo"],
        [runs[0], runs[0]],
      ]);
    else expect([value, runs.length]).toEqual([expect.stringMatching(/cut off.*"Ann".*"Bo"/s), 1]);
  }
});

test("a hook's question waits across a restart, and is not asked twice", async () => {
  for (const hook of ["before_step", "before_tool", "after_step", "after_turn"]) {
    const got = [];
    const plugins = [
      plugin("p", { [hook]: async (_, { ask }) => void (got.length > 0 || got.push(await ask(COLOUR))) }),
    ];
    const replies = ({ prompt }) => (prompt.at(-1).role === "tool" ? "Done." : calls("look"));
    const options = { plugins, replies, tools: { look: action(() => 1) } };
    const { open } = project();
    const first = open(options);
    const { question_id } = await event_of(await (await first.create("s")).prompt({ query: "Go" }), "question");
    await first.agent.dispose();
    const turn = await (await open(options).get("s")).answer({ question_id, value: "red" });
    expect([(await turn.finished).text, got], hook).toEqual(["Done.", ["red"]]);
  }
});

test("stop ends a turn's question and a command's, and neither can be answered then", async () => {
  const plugins = [plugin("p", { commands: { pick: { description: "", run: (_, { ask }) => ask(COLOUR) } } })];
  const { create } = host({ plugins, tools: { pick: asking(COLOUR) }, replies: [calls("pick")] });
  const session = await create();
  const command = session.command({ name: "pick" }).catch(({ code }) => code);
  const turn = await session.prompt({ query: "Go" });
  await vi.waitUntil(async () => (await session.questions()).length === 2);
  const questions = await session.questions();
  await session.stop();
  expect([await command, (await turn.finished).stop_reason, await session.questions()]).toEqual([
    "TURN_STOPPED",
    "stopped",
    [],
  ]);
  for (const { question_id } of questions)
    await expect(session.answer({ question_id, value: "red" })).rejects.toMatchObject({ code: "QUESTION_NOT_FOUND" });
});

test("a secret in an answer reaches the plugin, and not the log", async () => {
  const secret = "sk-0123456789abcdefghijklmnop";
  const got = [];
  const tools = { login: action(async (_, { ask }) => got.push(await ask({ message: "Key?" }))) };
  const { agent, workspace, create } = project({}, { env: { API_KEY: secret } }).open({
    tools,
    on_question: () => secret,
    replies: [calls("login"), "Done."],
  });
  await run(await create("s"), "Go");
  expect(got).toEqual([secret]);
  expect((await agent.sessions.export("s", { workspace })).join()).not.toContain(secret);
});

test("on shared storage any host answers a turn's question or a command's, and each is used once", async () => {
  const used = [];
  const pick = async (_, { ask }) => ({ text: `${used.push(await ask(COLOUR))}` });
  const options = {
    plugins: [plugin("p", { commands: { pick: { description: "", run: pick } } })],
    tools: { pick: action(pick) },
  };
  const { open } = project({}, { storage: Object.assign(new MemoryStorage(), { shared: true }) });
  const here = await open({ ...options, replies: [calls("pick"), "Done."] }).create("s");
  const there = await open(options).get("s");
  const turn = await here.prompt({ query: "Go" });
  const own = await next_question(there);
  const command = there.command({ name: "pick" });
  await vi.waitUntil(async () => (await here.questions()).length === 2);
  const other = (await here.questions())[1];
  await there.answer({ question_id: own.question_id, value: "red" });
  await turn.finished;
  for (const session of [here, there]) await session.answer({ question_id: other.question_id, value: "blue" });
  expect([await command, used]).toEqual([{ text: "2" }, ["red", "blue"]]);
});

test("a question of before_prompt lapses with its process, and the prompt is not stored", async () => {
  const plugins = [plugin("p", { before_prompt: async (_, { ask }) => ({ query: await ask(COLOUR) }) })];
  const { open } = project();
  const first = open({ plugins });
  const session = await first.create("s");
  const prompt = session.prompt({ query: "Lost" }).catch(({ code }) => code);
  await next_question(session);
  await first.agent.dispose();
  expect(await prompt).toBe("TURN_STOPPED");
  const { get, model } = open({ plugins, on_question: () => "red", replies: ["Done."] });
  const reopened = await get("s");
  expect(await reopened.questions()).toEqual([]);
  await run(reopened, "Kept");
  expect(user_texts(model.requests[0])).toEqual(["red"]);
});

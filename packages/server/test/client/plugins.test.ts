import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Group } from "@downcity/agent";
import { scripted_model } from "@downcity/agent/testing";
import { define_plugin } from "@downcity/plugin-api";
import { MemoryStorage } from "@downcity/workspace";
import { expect, onTestFinished, test } from "vitest";
import checklist from "../../../../examples/plugins/checklist.ts";
import { action, calls, project, run } from "../../../host/test/support/index.ts";
import { front, SESSIONS, served, serving, sse, until, watching } from "../http/support.ts";

const code = (code) => expect.objectContaining({ code });
const of_type = (events, type) => events.filter((event) => event.type === type);
const tick = calls({ name: "checklist_tick", input: { text: "Milk" } });

function listening(session) {
  const events = [];
  onTestFinished(session.subscribe((event) => events.push(event)));
  const nth = async (type, index = 0) => {
    await until(() => expect(of_type(events, type).length).toBeGreaterThan(index));
    return of_type(events, type)[index];
  };
  return { events, nth };
}

/** A server that can be restarted on the same storage. */
async function restartable(options, handler_options = {}) {
  const stored = project();
  const site = await front();
  let local = stored.open(options);
  let handler = site.mount({ ...serving(local), ...handler_options });
  const restart = async (changes = {}) => {
    await handler.close();
    await local.agent.dispose();
    local = stored.open({ ...options, ...changes });
    handler = site.mount({ ...serving(local), ...handler_options });
  };
  return { site, restart, root: stored.root };
}

test("the checklist works through raw HTTP, with a restart while its question waits", async () => {
  const { site, restart } = await restartable({ plugins: [checklist] });
  const post = (path, body) => site.request(`${SESSIONS}${path}`, { method: "POST", body: JSON.stringify(body) });
  const items = async (path) => (await (await site.request(path)).json()).items;
  const status = async (path, body) => {
    const response = await post(path, body);
    return [response.status, (await response.json()).error?.code];
  };
  expect(await items("v1/agents/a/commands")).toMatchObject([{ name: "check", argument_hint: "[item]" }]);
  expect(await items("v1/agents/a/tools")).toContainEqual(
    expect.objectContaining({ display: { title: "Tick off {text}" } }),
  );
  await post("", { id: "s" });
  expect(await status("/s/commands", { name: "chek" })).toEqual([404, "COMMAND_NOT_FOUND"]);
  const events = sse(await site.request(`${SESSIONS}/s/events`));
  const [open] = await sse(await post("/s/commands", { name: "check", args: "Milk" })).take(1);
  const [, { data: question }] = await events.take(2);
  expect(question).toMatchObject({ type: "question", turn_id: "", choices: ["now", "later"] });

  await restart();
  const { question_id } = question;
  expect(await items(`${SESSIONS}/s/questions`)).toMatchObject([{ question_id }]);
  const again = sse(await post("/s/commands", { name: "check", args: "Milk", id: open.data.id }));
  expect(await status("/s/answer", { question_id, value: "never" })).toEqual([400, "INVALID_ANSWER"]);
  expect(await status("/s/answer", { question_id })).toEqual([400, "INVALID_OPTION"]);
  expect(await status("/s/answer", { question_id: "x", value: "now" })).toEqual([404, "QUESTION_NOT_FOUND"]);
  expect(await status("/s/answer", { question_id, value: "later" })).toEqual([200, undefined]);
  expect(await status("/s/answer", { question_id, value: "now" })).toEqual([409, "QUESTION_ANSWERED"]);
  expect((await again.take(2))[1].data).toEqual({});
  expect((await items(`${SESSIONS}/s/shown`)).map(({ markdown }) => markdown)).toEqual([
    "### Checklist\n- [ ] Milk (later)",
    "1 open",
    "Added: Milk",
  ]);
});

test("the checklist works through the client, and a restart at each question loses and doubles nothing", async () => {
  const { site, restart } = await restartable({ plugins: [checklist] });
  const session = await site.remote().sessions.create();
  const { events, nth } = listening(session);
  const { when } = watching(session);
  const command = session.command({ name: "check" });
  const first = await nth("question");
  await when({ questions: [{ message: "What is to be done?" }], status: "idle" });
  await restart();
  expect(await (await session.answer({ ...first, value: "Milk" })).finished).toMatchObject({ turn_id: "" });
  const second = await nth("question", 1);
  await restart({ replies: [tick] });
  await session.answer({ ...second, value: "now" });
  const { turn } = await command;
  const told = Array.fromAsync(turn);
  const third = await nth("question", 2);
  await restart({ replies: ["Ticked."] });
  await session.answer({ ...third, value: { done: true } });
  expect(await turn.finished).toMatchObject({ success: true, text: "Ticked." });

  const panel = "### Checklist\n- [x] Milk (now)";
  expect(await session.shown()).toMatchObject([{ place: "panel", markdown: panel }]);
  await when({ questions: [], shown: [{ markdown: panel }] });
  await nth("show", 3);
  expect(of_type(events, "question")).toHaveLength(3);
  expect(of_type(events, "request_end")).toHaveLength(3);
  expect(
    of_type(events, "show")
      .map(({ markdown }) => markdown)
      .sort(),
  ).toEqual(["", "1 open", "### Checklist\n- [ ] Milk (now)", panel].sort());
  expect(of_type(await told, "question").length).toBeLessThanOrEqual(1);
  expect(of_type(await told, "show")).toHaveLength(2);
});

test("a command runs once, though its connection drops and falls silent while it waits", async () => {
  let runs = 0;
  const run = async (_args, context) => ({ text: `${++runs} ${await context.ask({ message: "Well?" })}` });
  const site = await served({ plugins: [define_plugin({ name: "p", commands: { go: { description: "Go.", run } } })] });
  let follows = 0;
  const counting = (url, init) => {
    follows += Number(url.includes("/commands/"));
    return fetch(url, init);
  };
  const session = await site.remote({ silence_ms: 300, fetch: counting }).sessions.create();
  const { events, nth } = listening(session);
  const command = session.command({ name: "go" });
  const question = await nth("question");
  site.drop();
  await until(() => expect(follows).toBeGreaterThan(2));
  await session.answer({ ...question, value: "yes" });
  expect(await command).toEqual({ text: "1 yes" });
  expect(of_type(events, "question")).toHaveLength(1);

  const declined = expect(session.command({ name: "go" })).rejects.toEqual(code("QUESTION_DECLINED"));
  await session.answer({ ...(await nth("question", 1)), declined: true });
  await declined;
  const stopped = expect(session.command({ name: "go" })).rejects.toEqual(code("TURN_STOPPED"));
  await nth("question", 2);
  await session.stop();
  await stopped;
});

test("a command that left no trace before a restart is not run again", async () => {
  let runs = 0;
  const commands = { go: { description: "Go.", run: () => new Promise(() => runs++) } };
  const { site, restart } = await restartable({ plugins: [define_plugin({ name: "p", commands })] });
  const session = await site.remote().sessions.create();
  const failed = expect(session.command({ name: "go" })).rejects.toEqual(code("OUTCOME_UNKNOWN"));
  await until(() => expect(runs).toBe(1));
  commands.go.run = () => void runs++;
  await restart();
  await failed;
  expect(runs).toBe(1);
});

test("a child's approval is denied at its parent, with a reason that the child's model sees", async () => {
  const tools = { pay: action(() => "paid", { approval: true }) };
  const site = await served({ tools, replies: [calls("pay"), "Not paid."] });
  const agent = site.remote();
  const parent = await agent.sessions.create({ title: "Parent" });
  const child = await agent.sessions.create({ parent, tools: ["pay"] });
  expect(await child.info()).toMatchObject({ parent: parent.id });
  expect((await agent.sessions.list()).items).toMatchObject([{ id: parent.id, title: "Parent" }]);
  expect((await agent.sessions.list({ parent })).items).toMatchObject([{ id: child.id }]);
  const { events, nth } = listening(parent);
  await parent.set({ title: "Listening" });
  const turn = await child.prompt({ query: "Pay." });
  const request = await nth("approval_request");
  expect(request).toMatchObject({ child_id: child.id, name: "pay" });
  await parent.respond({ ...request, approved: false, reason: "Too dear." });
  expect(await turn.finished).toMatchObject({ text: "Not paid." });
  expect(JSON.stringify(site.local.model.requests.at(-1))).toContain("Too dear.");
  await until(() => expect(of_type(events, "child").map(({ event }) => event.type)).toContain("turn_finish"));
  expect(of_type(events, "approval_request")).toHaveLength(1);
});

test("a session's model is stored by name, and only the server's models can be chosen", async () => {
  const models = { text: { other: scripted_model(() => "From the other.") } };
  const { site, restart } = await restartable({ models: { secret: scripted_model([]) } }, { models });
  const { sessions } = site.remote();
  await expect(sessions.create({ model: "secret" })).rejects.toEqual(code("MODEL_NOT_FOUND"));
  const session = await sessions.create({ model: "other" });
  await expect(session.set({ model: "secret" })).rejects.toEqual(code("MODEL_NOT_FOUND"));
  const { nth } = listening(session);
  await session.set({ title: "Named" });
  await nth("session_update");
  await restart();
  const reopened = await site.remote().sessions.get(session.id);
  expect(await reopened.info()).toMatchObject({ model: "other", title: "Named" });
  expect((await run(reopened, "Hi.")).text).toBe("From the other.");
});

test("a prompt passes before_prompt once, however long that asks, and its original is stored nowhere", async () => {
  const seen = [];
  const logged = [];
  const guard = define_plugin({
    name: "guard",
    async before_prompt({ query }, context) {
      seen.push(query);
      const choice = await context.ask({ message: "Send it?", choices: ["mask", "no"] });
      return choice === "no" ? { reject: "It holds a card." } : { query: query.replace("4111x", "[card]") };
    },
  });
  const { site, root } = await restartable({ plugins: [guard], replies: ["Ok."], on_log: (it) => logged.push(it) });
  let posts = 0;
  const counting = (url, init) => {
    posts += Number(url.includes("/prompt"));
    return fetch(url, init);
  };
  const session = await site.remote({ silence_ms: 400, fetch: counting }).sessions.create();
  const { nth } = listening(session);
  const rejected = expect(session.prompt({ query: "Card 4111x" })).rejects.toEqual(code("PROMPT_REJECTED"));
  await until(() => expect(posts).toBeGreaterThan(2));
  await session.answer({ ...(await nth("question")), value: "no" });
  await rejected;
  const masked = run(session, "Pay 4111x");
  await session.answer({ ...(await nth("question", 1)), value: "mask" });
  await masked;
  expect(seen).toEqual(["Card 4111x", "Pay 4111x"]);
  const files = readdirSync(root, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const stored = files.map((entry) => readFileSync(join(entry.parentPath, entry.name), "utf8")).join();
  expect(stored).toContain("Pay [card]");
  expect(stored + JSON.stringify(logged)).not.toContain("4111x");
});

test("a direct call that asks fails, and says to use a session", async () => {
  const call = (await served({ plugins: [checklist] }))
    .remote()
    .call_tool({ name: "checklist_tick", input: { text: "x" } });
  await expect(call).rejects.toMatchObject({ code: "ANSWER_REQUIRED", message: expect.stringMatching(/in a session/) });
});

test("two hosts on shared storage agree on a command, its question and the session's model", async () => {
  const { open } = project({}, { storage: Object.assign(new MemoryStorage(), { shared: true }) });
  const [one, two] = await Promise.all([front(), front()]);
  const other = (text) => ({ text: { other: scripted_model(() => text) } });
  one.mount({ ...serving(open({ plugins: [checklist] })), models: other("On one.") });
  two.mount({ ...serving(open({ plugins: [checklist] })), models: other("On two.") });
  let { url } = one;
  const balanced = one.remote({ fetch: (address, init) => fetch(address.replace(one.url, url), init) });
  const session = await balanced.sessions.create({ model: "other" });
  const { events, nth } = listening(session);
  const command = session.command({ name: "check", args: "Milk" });
  const question = await nth("question");
  url = two.url;
  one.drop();
  await session.answer({ ...question, value: "later" });
  expect(await command).toEqual({});
  await nth("show", 2);
  expect(of_type(events, "show").map(({ markdown }) => markdown)).toEqual([
    "### Checklist\n- [ ] Milk (later)",
    "1 open",
    "Added: Milk",
  ]);
  expect(of_type(events, "question")).toHaveLength(1);
  expect((await run(session, "Hi.")).text).toBe("On two.");
});

test("a member's command, questions and panel work in a chat, across a restart", async () => {
  const { open } = project();
  const site = await front();
  const start = (replies) => {
    const local = open({ plugins: [checklist], replies, tools: { pay: action(() => "paid", { approval: true }) } });
    const { agent, workspace } = local;
    const dispatch_strategy = { decide_dispatch: () => ({ member_ids: [] }) };
    const group = new Group({ id: "g", members: [agent], dispatch_strategy, storage: workspace.storage });
    onTestFinished(() => group.dispose());
    const handler = site.mount({ ...serving(local), groups: [{ group, workspaces: [workspace] }] });
    return {
      ...local,
      stop: () =>
        handler
          .close()
          .then(() => group.dispose())
          .then(() => agent.dispose()),
    };
  };
  const first = start([]);
  const remote = site.remote_host();
  const chat = await remote.group("g").sessions.create();
  expect(await chat.list_commands()).toMatchObject([{ agent_id: "a", name: "check" }]);
  expect(await chat.list_tools()).toContainEqual(expect.objectContaining({ agent_id: "a", name: "checklist_tick" }));
  await expect(chat.command({ agent_id: "x", name: "check" })).rejects.toEqual(code("AGENT_NOT_FOUND"));
  const { events } = listening(chat);
  const told = (type) =>
    of_type(
      events.map(({ event }) => event ?? {}),
      type,
    );
  const { when } = watching(chat);
  const command = chat.command({ agent_id: "a", name: "check", args: "Milk" });
  await when({ questions: [{ agent_id: "a", choices: ["now", "later"] }], status: "idle" });
  expect(await remote.activity()).toMatchObject([{ questions: 1 }]);

  await first.stop();
  const { model } = start([tick, calls("pay"), "Ticked."]);
  await chat.answer({ ...(await chat.questions())[0], value: "now" });
  expect(await command).toMatchObject({ message: { text: "Do this, and tick it off: Milk", agent_id: "a" } });
  const { questions } = await when({ questions: [{ message: 'Is "Milk" done?' }] });
  // The listener reconnects in its own time, and is told only of what still waits then.
  await until(() => expect(told("question")).toHaveLength(2));
  await chat.answer({ ...questions[0], value: { done: true } });
  const { approvals } = await when({ approvals: [{ name: "pay" }] });
  await chat.respond({ ...approvals[0], approved: false, reason: "Too dear." });
  await chat.idle();
  expect(JSON.stringify(model.requests.at(-1))).toContain("Too dear.");
  expect(await chat.shown()).toMatchObject([{ agent_id: "a", markdown: "### Checklist\n- [x] Milk (now)" }]);
  await until(() => expect(told("show").findLast(({ place }) => place === "panel")?.markdown).toContain("[x]"));
  expect(told("question").map(({ message }) => message)).toEqual(['When should "Milk" be done?', 'Is "Milk" done?']);
});

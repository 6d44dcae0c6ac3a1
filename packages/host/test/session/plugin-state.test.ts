// What plugins and callers keep in a session: storage, displays, the title and the model.
import { scripted_model } from "@downcity/agent/testing";
import { MemoryStorage } from "@downcity/workspace";
import { expect, onTestFinished, test, vi } from "vitest";
import { action, calls, host, plugin, project, run } from "../support/index.ts";

/** A plugin whose command runs whatever the test gives it. */
function probe(name = "probe") {
  const jobs = [];
  const run = async (args, context) => ({ text: JSON.stringify([await jobs[args](context)]) });
  const use = async (session, job) =>
    JSON.parse((await session.command({ name, args: `${jobs.push(job) - 1}` })).text)[0];
  return { definition: plugin(name, { commands: { [name]: { description: "", run } } }), use };
}

test("session storage is one plugin's and one session's; a fork gets it as it stood, and an export takes it along", async () => {
  const counter = plugin("counter", {
    actions: { add: action((_, { session_storage }) => session_storage.update("n", (n = 0) => n + 1)) },
    commands: {
      n: { description: "", run: async (_, { session_storage }) => ({ text: `${await session_storage.get("n")}` }) },
    },
  });
  const { definition, use } = probe();
  const replies = ({ prompt }) => (prompt.at(-1).role === "tool" ? "Done." : calls("counter_add"));
  const options = { plugins: [counter, definition], replies };
  const { agent, workspace, create, call } = host(options);
  const count = async (session) => (await session.command({ name: "n" })).text;
  const session = await create("s");
  await run(session, "One");
  await run(session, "Two");
  const messages = await session.messages();
  const forks = await Promise.all([0, 3, 4, 7].map((index) => session.fork({ message_id: messages[index].id })));
  expect(await Promise.all([...forks, await create()].map(count))).toEqual(["undefined", "1", "1", "2", "undefined"]);
  expect(await use(session, ({ session_storage }) => session_storage.keys())).toEqual([]);
  await expect(call("counter_add")).rejects.toMatchObject({ code: "SESSION_REQUIRED" });

  const other = host(options);
  const lines = await agent.sessions.export("s", { workspace });
  expect(await count(await other.agent.sessions.import(lines, { workspace: other.workspace }))).toBe("2");
});

test("session storage keeps any JSON value, gives copies, and refuses what it would lose", async () => {
  const { definition, use } = probe();
  const session = await host({ plugins: [definition] }).create();
  for (const value of [null, 0, "", false, { a: ["中"] }])
    expect(
      await use(session, ({ session_storage: it }) => it.set("__proto__", value).then(() => it.get("__proto__"))),
    ).toEqual(value);
  await use(session, async ({ session_storage: it }) => (await it.get("__proto__")).a.push(1));
  for (const value of [new Set([1]), 1n, "x".repeat(1_000_000)])
    await expect(use(session, ({ session_storage: it }) => it.set("__proto__", value))).rejects.toThrow("__proto__");
  expect(await use(session, ({ session_storage: it }) => it.get("__proto__"))).toEqual({ a: ["中"] });
  expect(await use(session, ({ session_storage: it }) => it.delete("__proto__").then(() => it.keys()))).toEqual([]);
});

test("no update is lost when two hosts make them at once", async () => {
  const { definition, use } = probe();
  const { open } = project({}, { storage: Object.assign(new MemoryStorage(), { shared: true }) });
  const sessions = [await open({ plugins: [definition] }).create("s"), await open({ plugins: [definition] }).get("s")];
  const add = (session) => use(session, ({ session_storage }) => session_storage.update("n", (n = 0) => n + 1));
  const counts = await Promise.all([...sessions, ...sessions, ...sessions].map(add));
  expect(counts.sort()).toEqual([1, 2, 3, 4, 5, 6]);
});

test("show replaces by id, is stored, keeps its place, and never reaches the model", async () => {
  const { definition, use } = probe();
  const { open } = project();
  const first = open({ plugins: [definition], replies: ["One.", "Two."] });
  const session = await first.create("s");
  const events = [];
  session.subscribe((event) => event.type === "show" && events.push(event.markdown));
  const show = (options) => use(session, ({ show }) => show(options));
  await show({ id: "note", markdown: "hidden 1" });
  await run(session, "Hi");
  for (const options of [
    { id: "note", markdown: "hidden 2" },
    { markdown: "hidden 3" },
    ...["a", "a", ""].map((markdown) => ({ place: "status", markdown })),
  ])
    await show(options);
  await expect(show({ markdown: "x", place: "top" })).rejects.toThrow("place");
  await run(session, "Again");
  await first.agent.dispose();
  expect(events).toEqual(["hidden 1", "hidden 2", "hidden 3", "a", ""]);
  expect(JSON.stringify(first.model.requests)).not.toContain("hidden ");
  expect(await (await open().get("s")).shown()).toMatchObject([
    { id: "probe/note", plugin: "probe", place: "message", markdown: "hidden 2", position: 0 },
    { markdown: "hidden 3", position: 2 },
  ]);
});

test("the title and a named model are stored, for every reader and for a fork", async () => {
  const models = { big: scripted_model(() => "Big."), small: scripted_model(() => "Small.") };
  const { open } = project();
  const first = open({ models, replies: () => "Default." });
  const session = await first.agent.sessions.create({
    workspace: first.workspace,
    id: "s",
    model: "small",
    title: "Early",
  });
  expect((await run(session, "Hi")).text).toBe("Small.");
  const titles = async ({ agent, workspace }) =>
    (await agent.sessions.list({ workspace })).items.map(({ title }) => title);
  expect(await titles(first)).toEqual(["Early"]);
  await expect(session.set({ model: "huge" })).rejects.toMatchObject({ code: "MODEL_NOT_FOUND" });
  session.set({ model: models.big, title: "Late\ntitle" });
  expect((await run(session, "Hi")).text).toBe("Big.");
  await first.agent.dispose();

  const second = open({ models });
  const fork = await (await second.get("s")).fork();
  expect(await fork.info()).toMatchObject({ title: "Fork of Late title", model: "big" });
  expect([(await run(fork, "Hi")).text, await titles(second)]).toEqual(["Big.", ["Fork of Late title", "Late title"]]);
  await second.agent.sessions.remove("s", { workspace: second.workspace });
  await run(await second.agent.sessions.create({ workspace: second.workspace, id: "s", model: "big" }), "New");
  expect((await titles(second)).sort()).toEqual(["Fork of Late title", "New"]);
});

test("setting a title from a process that only reads leaves the session free for another", async () => {
  const { open } = project();
  await (await open().create("s")).close();
  await (await open().get("s")).set({ title: "Mine" });
  expect((await run(await open({ replies: ["Done."] }).get("s"), "Hi")).success).toBe(true);
});

test.for(["storage", "session_storage"])("an update of %s that waits for another fails, and frees it", async (name) => {
  const { definition, use } = probe();
  const session = await host({ plugins: [definition] }).create();
  onTestFinished(() => vi.useRealTimers());
  const nested = use(session, ({ [name]: it }) => {
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
    return it.update("outer", () => {
      setImmediate(() => vi.advanceTimersByTime(60_000).useRealTimers());
      return it.update("inner", () => 1);
    });
  });
  await expect(nested).rejects.toThrow(/update\("outer"\).*must not wait for another/);
  expect(await use(session, ({ [name]: it }) => it.update("outer", (old = "unset") => old))).toBe("unset");
});

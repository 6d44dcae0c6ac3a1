import { scripted_model } from "@downcity/agent/testing";
import { host_of } from "@downcity/host";
import { next_tick } from "@downcity/support";
import { MemoryStorage } from "@downcity/workspace";
import { expect, test, vi } from "vitest";
import { action, calls, event_of, gate, never, project, run, user_texts } from "../support/index.ts";

// Agents on one storage that says it is shared. packages/cli tests the same with processes and PostgreSQL.
function hosts(options, workspace_options = {}) {
  const memory = new MemoryStorage();
  /** What was written for live events, as [operation, folder, records]. */
  const written = [];
  const faults = { refuses_live: false };
  const scope = (key) => {
    const inner = memory.scope(key);
    const spy = (name) => async (log, records) => {
      if (["live", "listeners"].includes(log[0])) written.push([name, log[0], records]);
      if (log[0] === "live" && faults.refuses_live) throw new Error("The disk is full.");
      return inner[name](log, records);
    };
    return { ...inner, append: spy("append"), replace: spy("replace") };
  };
  const { open } = project({}, { storage: { shared: true, scope }, ...workspace_options });
  const stored = memory.scope(["agents", "a", "workspaces", "w"]);
  const left_over = async () => [...(await stored.list(["live"])), ...(await stored.list(["listeners"]))];
  return Object.assign(
    options.map((one) => open(one)),
    { written, faults, stored, left_over },
  );
}

/** A model that waits at `held` before it streams the delta "|". */
function pausing(held, replies) {
  const model = scripted_model(replies);
  const transform = async (part, out) => out.enqueue(part.delta === "|" ? await held.pass(part) : part);
  const doStream = async (request) => ({
    stream: (await model.doStream(request)).stream.pipeThrough(new TransformStream({ transform })),
  });
  return { ...model, doStream };
}

async function listen(host, id = "s") {
  const session = await host.get(id);
  const heard = [];
  const stop = session.subscribe((event) => heard.push(event));
  await session.messages();
  return { session, heard, stop };
}

const soon = (read) => expect.poll(read, { timeout: 20_000, interval: 10 });
const texts = (events, type) => events.flatMap((event) => (event.type === type ? event.text : []));
const as_json = (events) => JSON.parse(JSON.stringify(events));
const print = (report, text) => report({ stream: "stdout", text });

test("another host hears a turn just as its writer does, with its children's events, and nothing stays stored", async () => {
  const tools = {
    print: action((_, { report }) => ["one\n", "two\n"].map((text) => print(report, text)).length),
    task: action(async (_, { sessions, session }) => {
      const child = await sessions.create({ parent: session });
      return (await (await child.prompt({ query: "Child" })).finished).text;
    }),
  };
  const replies = (request) =>
    request.prompt.at(-1).role === "tool"
      ? { reasoning: "So.", text: ["All ", "done", "."] }
      : { text: ["Let ", "me."], ...(user_texts(request)[0] === "Go" ? calls("print", "task") : calls("print")) };
  const all = hosts([{ tools, replies }, {}]);
  const here = await all[0].create("s");
  const { heard, stop } = await listen(all[1]);
  await soon(() => all.left_over()).toHaveLength(1);
  const { events } = await run(here, "Go");
  expect(events.filter(({ event }) => event?.type === "tool_output")).toHaveLength(2);
  await soon(() => as_json(heard)).toEqual(as_json(events));
  stop();
  await soon(() => all.left_over()).toEqual([]);
});

test("listeners who come and go, or leave at the same moment, leave nothing behind", async () => {
  const all = hosts([{}, {}, {}]);
  await all[0].create("s");
  const records = async () => (await all.stored.read(["listeners", "s"]))?.records ?? [];
  const staying = await listen(all[0]);
  for (let round = 0; round < 80; round++) (await listen(all[1])).stop();
  const leaving = [staying, await listen(all[1]), await listen(all[2])];
  await next_tick();
  expect((await records()).length).toBeLessThan(110);
  for (const { stop } of leaving) stop();
  await soon(() => all.left_over()).toEqual([]);
});

test("a listener who comes in mid-step gets it from its start, and the stored reply adds only what is missing", async () => {
  const [in_text, in_call] = [gate(), gate()];
  const slow = action(async (_, { report }) => {
    print(report, "early\n");
    print(report, await in_call.pass("late\n"));
  });
  const model = pausing(in_text, [{ text: ["a", "b", "|", "c"], ...calls("slow") }, "Done."]);
  const [a, b, c] = hosts([{ model, tools: { slow } }, {}, {}]);
  const turn = await (await a.create("s")).prompt({ query: "Go" });
  await in_text.reached;
  const first = await listen(b);
  await soon(() => texts(first.heard, "text_delta")).toEqual(["a", "b"]);
  // Listening again repeats nothing, and a turn that is asked for now has what was heard.
  first.stop();
  const again = await listen(b);
  const followed = await again.session.active_turn();
  in_text.open();
  await in_call.reached;
  const late = await (await c.get("s")).active_turn();
  await event_of(late, "tool_output");
  in_call.open();

  const own = await Array.fromAsync(turn);
  expect(as_json(await Array.fromAsync(followed))).toEqual(as_json(own));
  expect(texts(again.heard, "text_delta")).toEqual(["|", "c", "Done."]);
  const told = await Array.fromAsync(late);
  expect([texts(told, "text_delta"), texts(told, "tool_output")]).toEqual([
    ["ab|c", "Done."],
    ["early\n", "late\n"],
  ]);
});

test("nothing is written for live events while only the writer's own host listens", async () => {
  const all = hosts([{ replies: () => ({ text: ["a", "b"] }) }]);
  const session = await all[0].create("s");
  await run(session, "One");
  expect(all.written).toEqual([]);
  await listen(all[0]);
  for (const query of ["Two", "Three"]) await run(session, query);
  expect(all.written.map(([name, folder]) => `${name} ${folder}`)).toEqual(["append listeners"]);
});

test("a secret that is split over deltas or chunks is masked before it is written", async () => {
  const halves = ["sk-ant-api03-Zx81", "kQ0mB7vT5nRw2"];
  const leak = action((_, { report }) => halves.map((text) => print(report, text)).length);
  const replies = [{ text: halves, ...calls("leak") }, "Done."];
  const all = hosts([{ replies, tools: { leak } }, {}], { secrets: { KEY: halves.join("") } });
  const here = await all[0].create("s");
  const { heard } = await listen(all[1]);
  await soon(() => all.left_over()).toHaveLength(1);
  await run(here, "Go");
  await soon(() => heard.at(-1).type).toBe("turn_finish");
  expect(["text_delta", "tool_output"].map((type) => texts(heard, type).join(""))).toEqual([
    "[redacted:KEY]Done.",
    "[redacted:KEY]",
  ]);
  expect(JSON.stringify(all.written)).toContain("[redacted:KEY]");
  expect(JSON.stringify(all.written)).not.toMatch(/Zx81|kQ0m/);
});

test("if live events cannot be written, the turn goes on and its text comes whole from the log", async () => {
  const held = gate();
  const all = hosts([{ model: pausing(held, [{ text: ["a", "|", "b"] }]) }, {}]);
  const turn = await (await all[0].create("s")).prompt({ query: "Go" });
  const { heard } = await listen(all[1]);
  await soon(() => texts(heard, "text_delta")).toEqual(["a"]);
  all.faults.refuses_live = true;
  held.open();
  expect(await turn.finished).toMatchObject({ success: true });
  await soon(() => texts(heard, "text_delta")).toEqual(["a", "|b"]);
});

test("text that a host had streamed is taken back when another starts the step over", async () => {
  const [a, b] = hosts([{ model: pausing(gate(), [{ text: ["Old", "|"] }]) }, { replies: ["New"] }]);
  await (await a.create("s")).prompt({ query: "Go" });
  const followed = await (await b.get("s")).active_turn();
  await event_of(followed, "text_delta");
  (await host_of(a.agent).enter(a.workspace)).sessions.hands_over = true;
  await a.agent.dispose();
  const story = (await Array.fromAsync(followed)).map(({ type, text, error }) => error?.code ?? text ?? type);
  expect(story).toEqual(["turn_start", "Old", "STEP_RESTARTED", "New", "step_finish", "New"]);
});

test("a child that works on after its parent's turn is heard on another host", async () => {
  const held = gate();
  const [a, b] = hosts([{ replies: [() => held.pass({ text: ["Back", "ground"] })] }, {}]);
  const parent = await a.create("s");
  const { heard } = await listen(b);
  const child = await a.agent.sessions.create({ workspace: a.workspace, parent });
  await child.prompt({ query: "Go" });
  await soon(() => heard[0]?.event).toMatchObject({ type: "turn_start" });
  held.open();
  await soon(() => heard.map(({ event }) => event.text ?? event.type)).toEqual([
    "turn_start",
    "Back",
    "ground",
    "step_finish",
    "Background",
  ]);
});

test("the live log stays small through a flood, all of which is heard, and a dead host's name is dropped", async () => {
  const line = `${"x".repeat(99_999)}\n`;
  const flood = action((_, { report }) => Array.from({ length: 9 }, () => print(report, line)).length);
  const replies = (_, index) => (index < 20 ? calls({ name: "flood", input: { index } }) : "Done.");
  const all = hosts([{ replies, tools: { flood } }, {}]);
  const here = await all[0].create("s");
  await all.stored.append(["listeners", "s"], ["dead"]);
  const { heard } = await listen(all[1]);
  await run(here, "Go");
  await soon(() => heard.at(-1).type).toBe("turn_finish");
  expect(texts(heard, "tool_output").join("").length).toBe(18_000_000);
  expect((await all.stored.read(["live", "s"])).records.join("").length).toBeLessThan(13_000_000);
  const { records } = await all.stored.read(["listeners", "s"]);
  expect([records.length, records.includes("dead")]).toEqual([1, false]);
});

test.each(["archive", "remove"])("%s on another host stops the turn and its child", async (how) => {
  const aborted = vi.fn();
  const reached = gate();
  const tools = {
    task: action(async (_, { sessions, session }) => {
      await (await (await sessions.create({ id: "child", parent: session })).prompt({ query: "Child" })).finished;
    }),
    hang: action((_, { signal }) => {
      signal.addEventListener("abort", aborted);
      return reached.pass().then(never);
    }),
  };
  const all = hosts([{ tools, replies: [calls("task"), calls("hang")] }, {}]);
  const [a, { agent, workspace, get }] = all;
  const turn = await (await a.create("s")).prompt({ query: "Go" });
  await reached.reached;
  await agent.sessions[how]("s", { workspace });
  expect([(await turn.finished).stop_reason, aborted.mock.calls.length]).toEqual(["stopped", 1]);
  const code = how === "archive" ? "SESSION_ARCHIVED" : "SESSION_NOT_FOUND";
  await expect(a.get("s")).rejects.toMatchObject({ code });
  const names = async (folder) => (await all.stored.list([folder])).map(({ name }) => name);
  expect(await names("sessions")).toEqual(how === "archive" ? ["child.jsonl"] : []);
  await soon(async () => [await names("inbox"), await names("running"), await all.left_over()]).toEqual([[], [], []]);
  if (how === "remove") return;
  await agent.sessions.restore("s", { workspace });
  expect((await (await get("s")).messages()).map(({ role }) => role)).toEqual(["user", "assistant", "tool"]);
});

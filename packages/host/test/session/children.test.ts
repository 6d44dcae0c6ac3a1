import { expect, test, vi } from "vitest";
import {
  action,
  calls,
  event_of,
  host,
  never,
  outcomes,
  plugin,
  project,
  results_in,
  run,
  user_texts,
} from "../support/index.ts";

/** Runs a task in a child, as a subagent would. */
const task = action(
  async ({ query, ...options }, { sessions, session, call_id }) => {
    const child = await sessions.create({ id: `${session.id}.${call_id}`, parent: session, ...options });
    const { text, error } = await (await child.prompt({ query, id: call_id })).finished;
    return error?.code ?? text;
  },
  { repeatable: true, read_only: true },
);
const tasks = (...queries) => calls(...queries.map((query) => ({ name: "task", id: query, input: { query } })));
const usage = { input_tokens: 10, output_tokens: 0 };

/** Each session does what `first_steps` has for its first prompt, and then ends. */
const by_prompt = (first_steps) => (request) => {
  const [query] = user_texts(request);
  return {
    ...(request.prompt.at(-1).role === "tool"
      ? { text: `${query} done` }
      : (first_steps[query] ?? { text: `${query} done` })),
    usage,
  };
};

test("three children run at once, one's approval is answered at the parent after a restart, and usage is the sum", async () => {
  const paid = [];
  const tools = { task, pay: action(() => paid.push(1), { approval: true }) };
  const options = { tools, replies: by_prompt({ Go: tasks("a", "b", "c"), b: calls("pay") }) };
  const { open } = project();
  const first = open(options);
  const session = await first.create("s");
  const turn = await session.prompt({ query: "Go" });
  expect(await event_of(turn, "approval_request")).toMatchObject({ session_id: "s", child_id: "s.b", name: "pay" });
  await vi.waitUntil(async () => (await session.messages()).length === 4);
  await first.agent.dispose();

  const { agent, workspace, get, model } = open(options);
  const reopened = await get("s");
  const [{ approval_id }] = await reopened.approvals();
  const result = await (await reopened.respond({ approval_id, approved: true })).finished;
  expect(result).toMatchObject({ turn_id: turn.id, text: "Go done", usage: { input_tokens: 60 } });
  expect(results_in(model.requests.at(-1)).map(({ output }) => output.value)).toEqual(["a done", "b done", "c done"]);
  expect([paid, await reopened.approvals()]).toEqual([[1], []]);
  await expect(reopened.respond({ approval_id, approved: false })).rejects.toMatchObject({ code: "APPROVAL_ANSWERED" });

  const ids = async (more) => (await agent.sessions.list({ workspace, ...more })).items.map(({ id }) => id).sort();
  expect([await ids(), await ids({ parent: "s" })]).toEqual([["s"], ["s.a", "s.b", "s.c"]]);
  await agent.sessions.remove("s", { workspace });
  await expect(get("s.b")).rejects.toMatchObject({ code: "SESSION_NOT_FOUND" });
});

test("a grandchild's events and questions reach the root, where the callback is asked once", async () => {
  const asked = [];
  const tools = { task, pick: action((_, { ask }) => ask({ message: "Which?" })) };
  const on_question = (question) => `${asked.push(question)}`;
  const { create } = host({
    tools,
    on_question,
    replies: by_prompt({ Go: tasks("a"), a: tasks("b"), b: calls("pick") }),
  });
  const { events, usage } = await run(await create("s"), "Go");
  expect(asked).toMatchObject([{ session_id: "s", child_id: "s.a.b" }]);
  const inner = events.flatMap(({ event }) => event?.event ?? []);
  expect(inner).toContainEqual(expect.objectContaining({ type: "tool_result", session_id: "s.a.b", output: "1" }));
  expect(usage.input_tokens).toBe(60);
});

test("stop ends the children, also one that outlives its call", async () => {
  const turns = [];
  const spawn = action(async (_, { sessions, session }) => {
    turns.push(await (await sessions.create({ parent: session })).prompt({ query: "wait" }));
  });
  const tools = {
    task,
    spawn,
    hang: action((_, { signal }) => new Promise((_, reject) => signal.addEventListener("abort", reject))),
  };
  const { create, get, model } = host({
    tools,
    replies: by_prompt({
      Go: tasks("a", "b"),
      Spawn: calls("spawn"),
      a: calls("hang"),
      b: calls("hang"),
      wait: calls("hang"),
    }),
  });
  const session = await create("s");
  await session.prompt({ query: "Go" });
  await vi.waitUntil(() => model.requests.length === 3);
  const children = await Promise.all(["s.a", "s.b"].map(async (id) => (await get(id)).active_turn()));
  await session.stop();
  const other = await create();
  expect((await run(other, "Spawn")).success).toBe(true);
  await other.stop();
  for (const turn of [...children, ...turns]) expect((await turn.finished).stop_reason).toBe("stopped");
});

test("a child's steps and tokens count against the parent's limits", async () => {
  for (const limits of [{ steps: 4 }, { tokens: 40 }]) {
    const replies = (_, index) => ({ ...(index === 0 ? tasks("a") : calls("look")), usage });
    const { create, model } = host({ tools: { task, look: action(() => 1) }, replies });
    expect((await run(await create(), "Go", { limits })).stop_reason).toBe("limit");
    expect(model.requests).toHaveLength(4);
  }
});

test("a child can do no more than its parent: its tools, its hooks' verdicts and its narrowing all hold", async () => {
  const tools = { task, a: action(() => 1), b: action(() => 1), c: action(() => 1), d: action(() => 1) };
  const guard = plugin("guard", {
    before_step: ({ tools }, { parent_session_id }) =>
      parent_session_id ? undefined : { tools: tools.filter((name) => name !== "b") },
    async before_tool({ name }, { session_storage, parent_session_id }) {
      if (name === "task")
        return {
          decision: "allow",
          narrow: ({ files }) => ({ files: { ...files, write: () => Promise.reject(new Error("Narrowed")) } }),
        };
      if (name === "c" && !parent_session_id && !(await session_storage.get("free"))) return "deny";
    },
  });
  const write = { name: "write", input: { file_path: "x", content: "x" } };
  const replies = by_prompt({ Go: tasks("k"), k: calls("a", "b", "c", "d", write) });
  const { agent, workspace, get } = host({ tools, plugins: [guard], replies });
  await run(await agent.sessions.create({ workspace, id: "s", tools: ["task", "b", "c", "d", "write"] }), "Go");
  const results = (await (await get("s.k")).messages()).filter(({ role }) => role === "tool");
  expect(results.map(({ error }) => error)).toEqual([
    "TOOL_NOT_FOUND",
    "TOOL_NOT_FOUND",
    "TOOL_DENIED",
    undefined,
    "TOOL_FAILED",
  ]);
  expect(results[4].output).toContain("Narrowed");
});

test("after a restart a narrowed child goes on only under its narrowing", async () => {
  const narrow = () => ({ env: { NARROWED: "yes" } });
  const plugins = [
    plugin("guard", { before_tool: ({ name }) => (name === "task" ? { decision: "allow", narrow } : undefined) }),
  ];
  const seen = [];
  const tools = { task, pay: action((_, { env }) => seen.push(env.NARROWED), { approval: true }) };
  const options = { plugins, tools, replies: by_prompt({ Go: tasks("a"), a: calls("pay") }) };
  const { open } = project();
  const first = open(options);
  const { approval_id } = await event_of(await (await first.create("s")).prompt({ query: "Go" }), "approval_request");
  await first.agent.dispose();
  const second = open(options);
  expect((await (await (await second.get("s")).respond({ approval_id, approved: true })).finished).success).toBe(true);
  expect(seen).toEqual(["yes"]);
  await second.agent.dispose();
  const third = open({ ...options, on_approval: () => true, replies: [calls("pay"), "Done."] });
  expect(outcomes(await run(await third.get("s.a"), "More"))).toEqual(["TOOL_DENIED"]);
});

test("a child takes its parent's model, an id is one child's alone, and nesting is limited", async () => {
  const { agent, workspace, model } = host({ replies: never });
  const create = (options) => agent.sessions.create({ workspace, ...options });
  let parent = await create({ id: "root", model: { ...model, doStream: () => Promise.reject(new Error("Mine")) } });
  for (let depth = 0; depth < 8; depth++) parent = await create({ parent, id: `c${depth}` });
  expect((await run(parent, "Go")).error.message).toContain("Mine");
  await expect(create({ parent })).rejects.toMatchObject({ code: "CALL_TOO_DEEP" });
  await expect(create({ parent: "root", id: "c1" })).rejects.toMatchObject({ code: "SESSION_EXISTS" });
  await expect(create({ parent: "missing" })).rejects.toMatchObject({ code: "SESSION_NOT_FOUND" });
  expect((await create({ parent: "root", id: "c0" })).id).toBe("c0");
});

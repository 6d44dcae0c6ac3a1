import { expect, test } from "vitest";
import { z } from "zod";
import { action, calls, event_of, host, outcomes, plugin, project, results_in, run } from "../support/index.ts";

const deferred = (execute, extras = {}) => action(execute, { deferred: true, ...extras });
const find = (query) => ({ name: "find_tools", input: { query } });
const use = (name, input = {}) => ({ name: "use_tool", input: { name, input } });
const names_in = (request) => request.tools.map(({ name }) => name);
const last_result = (model) => results_in(model.requests.at(-1)).at(-1).output.value;

const tools = {
  ship: deferred(({ stage }) => `Shipped to ${stage}.`, {
    description: "Deploys the site.",
    input: z.object({ stage: z.string() }),
  }),
  wipe: deferred(() => "Wiped.", { description: "Empties the database." }),
  secret: deferred(() => "Found out.", { hidden: true }),
};

test("the model finds and calls a deferred tool, and each request continues the one before", async () => {
  const replies = [calls(find("deploy")), calls(use("ship", { stage: "live" })), "Done."];
  const { create, model } = host({ tools, replies });
  await run(await create(), "Go.");
  const [first, second, third] = model.requests;
  expect(names_in(first)).toEqual(expect.arrayContaining(["read", "find_tools", "use_tool"]));
  expect(JSON.stringify(first.tools)).not.toMatch(/Deploys|secret/);
  expect(JSON.stringify(third.tools)).toBe(JSON.stringify(first.tools));
  expect(third.prompt.slice(0, second.prompt.length)).toEqual(second.prompt);
  expect(results_in(second)[0].output.value).toMatch(/^ship: Deploys the site\.\nInput: .*"stage"[^\n]*$/);
  expect(third.prompt.at(-2).content).toMatchObject([
    { toolName: "use_tool", input: { name: "ship", input: { stage: "live" } } },
  ]);
  expect(results_in(third)[1]).toMatchObject({ toolName: "use_tool", output: { value: "Shipped to live." } });
});

test("hooks, approvals, events and the history have the call under its own name, across a restart", async () => {
  const seen = [];
  const guard = plugin("guard", {
    before_tool({ name, input }, { caller }) {
      seen.push([name, input, caller.type]);
      return "ask";
    },
  });
  const { open } = project();
  const before = open({ tools, plugins: [guard], replies: [calls(use("ship", { stage: "live" }))] });
  const turn = await (await before.create("s")).prompt({ query: "Go." });
  const call = { name: "ship", input: { stage: "live" } };
  expect(await event_of(turn, "tool_call")).toMatchObject(call);
  const { approval_id, ...approval } = await event_of(turn, "approval_request");
  expect(approval).toMatchObject(call);
  await before.agent.dispose();

  const after = open({ tools, plugins: [guard], replies: ["Done."] });
  const session = await after.get("s");
  expect((await (await session.respond({ approval_id, approved: true })).finished).text).toBe("Done.");
  expect(seen).toEqual(Array(2).fill(["ship", { stage: "live" }, "model"]));
  expect((await session.messages()).slice(1, 3)).toMatchObject([{ content: [call] }, { name: "ship" }]);
  expect(results_in(after.model.requests[0])).toMatchObject([{ toolName: "use_tool" }]);
});

test("a tool needs no search before it is called, so a compaction, a fork or an import loses nothing", async () => {
  const ship = calls(use("ship", { stage: "live" }));
  const replies = [calls(find("ship")), ship, "Done.", "Summary.", ship, "Done.", calls(use("ship")), "Done."];
  const { agent, workspace, create, model } = host({ tools, replies });
  const session = await create();
  await run(session, "Go.");
  const exported = await agent.sessions.export(session.id, { workspace });
  await session.compact();
  expect(outcomes(await run(await session.fork(), "Again."))).toEqual(["ok"]);

  await agent.sessions.remove(session.id, { workspace });
  const imported = await agent.sessions.import(exported, { workspace });
  expect(outcomes(await run(imported, "Again."))).toEqual(["INVALID_TOOL_INPUT"]);
  expect(last_result(model)).toContain('"stage":{"type":"string"}');
  expect(results_in(model.requests.at(-1))[1].toolName).toBe("use_tool");
});

test("a tool can still be called once the search that found it is cleared", async () => {
  const look = action(({ n }) => `${n} ${"data ".repeat(800)}`);
  const looks = Array.from({ length: 50 }, (_, n) => calls({ name: "look", input: { n } }));
  const ship = calls(use("ship", { stage: "live" }));
  const { create, model } = host({
    tools: { ...tools, look },
    replies: [calls(find("ship")), ...looks, ship, "Done."],
  });
  await run(await create(), "Go.");
  expect(JSON.stringify(model.requests.at(-1))).not.toContain("Deploys");
  expect(new Set(model.requests.map((request) => JSON.stringify(request.tools))).size).toBe(1);
  expect(last_result(model)).toBe("Shipped to live.");
});

test("hidden, before_step and a child's tools bind both the search and the call", async () => {
  const tries = calls(find("ship wipe secret"), use("wipe"), "wipe", use("secret"), use("ship", { stage: "a" }));
  const expected = ["ok", "TOOL_NOT_FOUND", "TOOL_NOT_FOUND", "TOOL_NOT_FOUND", "ok"];
  const narrow = plugin("narrow", { before_step: ({ tools }) => ({ tools: tools.filter((name) => name !== "wipe") }) });
  for (const is_child of [false, true]) {
    const opened = host({ tools, plugins: is_child ? [] : [narrow], replies: [tries, "Done."] });
    const { agent, workspace, model } = opened;
    const parent = await opened.create();
    const session = is_child ? await agent.sessions.create({ workspace, parent, tools: ["ship"] }) : parent;
    expect(outcomes(await run(session, "Go."))).toEqual(expected);
    const told = [model.requests[0].tools, results_in(model.requests[1])[0]];
    expect(JSON.stringify(told)).not.toMatch(/wipe|secret/);
  }
});

test("a call by the tool's own name, or with its arguments as text or beside the name, is understood", async () => {
  const forms = [
    { name: "ship", input: { stage: "a" } },
    use("ship", '{"stage":"a"}'),
    { name: "use_tool", input: { name: "ship", stage: "a" } },
    use("wipe", null),
    { name: "use_tool", input: { input: {} } },
    use("ship", "a"),
    "find_tools",
  ];
  const { create } = host({ tools, replies: [calls(...forms), "Done."] });
  const expected = [...Array(4).fill("ok"), ...Array(3).fill("INVALID_TOOL_INPUT")];
  expect(outcomes(await run(await create(), "Go."))).toEqual(expected);
});

test("the two names are the host's only where a tool is deferred", async () => {
  const own = { find_tools: action(() => "Mine."), use_tool: action(({ name }) => name) };
  const { create, model } = host({ tools: own, replies: [calls("find_tools", use("read")), "Done."] });
  await run(await create(), "Go.");
  expect(results_in(model.requests[1]).map(({ output }) => output.value)).toEqual(["Mine.", "read"]);
  await expect(host({ tools: { ...own, ...tools } }).names()).rejects.toThrow(/"find_tools": the host and agent/);
});

test("list_tools gives a call what the model may call in that step, and outside a step all that is not hidden", async () => {
  const list = action(async (_, { list_tools }) => (await list_tools()).map(({ name }) => name));
  const narrow = plugin("narrow", { before_step: () => ({ tools: ["list", "ship", "secret"] }) });
  const opened = host({ tools: { ...tools, list }, plugins: [narrow], replies: [calls("list"), "Done."] });
  const { events } = await run(await opened.create(), "Go.");
  expect(events.find(({ type }) => type === "tool_result").output).toEqual(["ship", "list"]);
  expect(await opened.call("list")).toEqual((await opened.names()).filter((name) => name !== "secret"));
});

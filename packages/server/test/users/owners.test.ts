import { readdirSync } from "node:fs";
import { create_handler } from "@downcity/agent/http";
import memory from "@downcity/plugin-memory";
import task from "@downcity/plugin-task";
import { empty_workspace } from "@downcity/workspace";
import { MemoryStorage } from "@downcity/workspace/memory";
import { expect, test } from "vitest";
import { z } from "zod";
import { action, host, plugin, run } from "../../../host/test/support/index.ts";
import { SESSIONS, serving, TOKEN } from "../http/support.ts";
import { for_users } from "./support.ts";

const output_of = ({ events }) => events.find(({ type }) => type === "tool_result").output;
const ids_in = ({ items }) => items.map(({ id }) => id);

test("two users can choose one id, and neither can take or learn of the other's", async () => {
  const { ann, bob, agent, shared: workspace } = await for_users();
  const hers = await ann.sessions.create({ id: "main" });
  await run(hers, "Ann's words.");
  const his = await bob.sessions.create({ id: "main" });
  const lookalike = await bob.sessions.create({ id: hers.id });
  expect(new Set([hers.id, his.id, lookalike.id]).size).toBe(3);
  expect(await (await bob.sessions.get(hers.id)).messages()).toEqual([]);
  expect(await (await ann.sessions.get("main")).info()).toMatchObject({ id: hers.id, user: "ann" });
  await expect(ann.sessions.create({ id: "main" })).rejects.toMatchObject({ code: "SESSION_EXISTS" });
  expect(ids_in(await ann.sessions.list())).toEqual([hers.id]);

  // The program that serves them reaches every session.
  expect(ids_in(await agent.sessions.list({ workspace, user: "ann" }))).toEqual([hers.id]);
  expect(ids_in(await agent.sessions.list({ workspace }))).toEqual([]);
  expect((await agent.sessions.get("main", { workspace, user: "ann" })).id).toBe(hers.id);
  const exported = await agent.sessions.export(hers.id, { workspace });
  await agent.sessions.remove("main", { workspace, user: "ann" });
  const as_bobs = [exported[0].replace('"user":"ann"', '"user":"bob"'), ...exported.slice(1)];
  await expect(agent.sessions.import(as_bobs, { workspace })).rejects.toThrow("suits the session's `user`");
  await expect(agent.sessions.create({ workspace, id: hers.id })).rejects.toThrow("suits the session's `user`");
  await agent.sessions.import(exported, { workspace });
  expect((await ann.sessions.list()).items).toMatchObject([{ id: hers.id, title: "Ann's words." }]);
});

test("tools see the signed-in user in a turn, a child, a command, a direct call and a Group, whatever is sent", async () => {
  const seen = [];
  const spy = plugin("spy", {
    actions: {
      me: action((_, { metadata }) => void seen.push(metadata)),
      child: action(async (_, { sessions, session }) => {
        await run(await sessions.create({ parent: session }), "call spy_me");
      }),
    },
    commands: { me: { description: "Me.", run: (_, { metadata }) => void seen.push(metadata) } },
  });
  const { bob, model } = await for_users({ agent: { plugins: [spy] } });
  const metadata = { user: "ann", locale: "fr-secret" };
  const session = await bob.sessions.create();
  await run(session, "call spy_me", { metadata });
  await run(await session.fork(), "call spy_child", { metadata });
  const chat = await bob.chats.create();
  await chat.prompt({ query: "call spy_me", metadata });
  await chat.idle();
  await session.command({ name: "me" });
  await bob.remote.call_tool({ name: "spy_me" });
  const in_turn = { user: "bob", locale: "fr-secret" };
  expect(seen).toEqual([in_turn, in_turn, in_turn, { user: "bob" }, { user: "bob" }]);
  expect(JSON.stringify(model.requests)).not.toMatch(/fr-secret|bob/);
  expect((await bob.request(SESSIONS, { method: "POST", body: { user: "ann" } })).status).toBe(400);
});

test("a plugin that works for one user reaches no session of another, and a user no hidden tool", async () => {
  const input = z.object({ id: z.string().optional(), user: z.string().optional() });
  const peek = plugin("peek", {
    actions: {
      list: action(({ user }, { sessions }) => sessions.list({ user }), { input }),
      get: action(async ({ id }, { sessions }) => (await sessions.get(id)).messages(), { input }),
      make: action(async (_, { sessions }) => (await sessions.create()).info()),
      wipe: action(() => "Wiped.", { hidden: true }),
    },
  });
  const { ann, bob } = await for_users({ agent: { plugins: [peek] } });
  const [hers, his] = [await ann.sessions.create(), await bob.sessions.create()];
  expect(ids_in(output_of(await run(his, "call peek_list")))).toEqual([his.id]);
  expect(output_of(await run(his, "call peek_make"))).toMatchObject({ user: "bob" });
  const call = (name, input) => bob.remote.call_tool({ name, input });
  await expect(call("peek_get", { id: hers.id })).rejects.toThrow("There is no session");
  await expect(call("peek_list", { user: "ann" })).rejects.toThrow("the user whom this work is for");
  await expect(call("peek_wipe")).rejects.toMatchObject({ code: "TOOL_NOT_FOUND" });
  expect(JSON.stringify(await bob.remote.list_tools())).not.toContain("peek_wipe");
});

test("with a Workspace for each user, plugins' storage and memory notes are apart", async () => {
  const tally = plugin("tally", {
    actions: { add: action((_, { storage }) => storage.update("count", (count = 0) => count + 1)) },
  });
  const { ann, bob, model, root } = await for_users({ own: true, agent: { plugins: [tally, memory] } });
  const add = ({ remote }) => remote.call_tool({ name: "tally_add" });
  expect([await add(ann), await add(ann), await add(bob)]).toEqual([1, 2, 1]);
  await ann.remote.call_tool({ name: "memory_save", input: { text: "Ann likes quinces." } });
  const search = async ({ remote }) =>
    JSON.stringify(await remote.call_tool({ name: "memory_search", input: { query: "quinces" } }));
  expect(await search(ann)).toContain("Ann likes");
  expect(await search(bob)).not.toContain("Ann likes");
  await run(await bob.sessions.create(), "What do you know of quinces?");
  expect(JSON.stringify(model.requests)).not.toContain("Ann likes");
  expect(readdirSync(`${root}/agents/a/workspaces`).sort()).toEqual(["ann", "bob"]);
});

test("a request with no user is a 401, and a fault in `authorize` or `workspaces` lets nobody in", async () => {
  const faults = [];
  const answers = { nobody: undefined, number: { user: 7 }, empty: { user: "" }, ann: { user: "ann" } };
  const { as } = await for_users({
    authorize: (request) => answers[request.headers.get("authorization").slice("Bearer ".length)],
    workspaces: () => undefined,
    on_error: (error) => faults.push(error.message),
  });
  const statuses = await Array.fromAsync(
    Object.keys(answers),
    async (name) => (await as(name).request(SESSIONS)).status,
  );
  expect(statuses).toEqual([401, 500, 500, 500]);
  expect(faults).toEqual(
    [/`authorize` must/, /`authorize` must/, /`workspaces` function/].map((it) => expect.stringMatching(it)),
  );
});

test("options that would let users share a secret or a folder are refused", () => {
  const local = host();
  const authorize = () => undefined;
  const workspaces = (id) => empty_workspace({ id });
  const make = (options) => () => create_handler({ ...serving(local), ...options });
  expect(make({})).toThrow("give `authorize` in its place");
  expect(make({ authorize, token: TOKEN })).toThrow("cannot go with `token`");
  expect(make({ authorize, group_workspace: workspaces })).toThrow("cannot go with `group_workspace`");
  expect(make({ token: TOKEN, agents: [{ agent: local.agent, workspaces }] })).toThrow("with `authorize`, a function");
});

test("/healthz needs no token or known host name, and fails once the handler closes", async () => {
  const handler = create_handler({ token: TOKEN, ...serving(host()) });
  const check = async () => {
    const response = await handler.fetch(new Request("http://balancer.test/healthz"));
    return [response.status, await response.json()];
  };
  expect(await check()).toEqual([200, { ok: true }]);
  await handler.close();
  expect(await check()).toEqual([503, { ok: false }]);
});

test("a task that a user schedules runs as that user, who can approve its calls and sees how it ended", async () => {
  const tools = { refund: action((_, { metadata }) => `Refunded ${metadata.user}.`, { approval: true }) };
  const { ann, bob } = await for_users({ own: true, agent: { tools, plugins: [task] } });
  await ann.remote.call_tool({ name: "task_schedule", input: { prompt: "call refund", in_minutes: 0 } });
  const last_run = async () => (await ann.remote.call_tool({ name: "task_list" })).tasks[0].runs[0];
  await expect.poll(last_run, { timeout: 10_000 }).toMatchObject({ status: "waiting" });

  const session = await ann.sessions.get((await last_run()).session_id);
  expect(ids_in(await ann.sessions.list())).toEqual([session.id]);
  expect(ids_in(await bob.sessions.list())).toEqual([]);
  const [{ approval_id }] = await session.approvals();
  await (await session.respond({ approval_id, approved: true })).finished;
  expect((await session.messages()).find(({ role }) => role === "tool").output).toBe("Refunded ann.");
  await expect.poll(last_run, { timeout: 10_000 }).toMatchObject({ status: "done", text: "Done." });
});

test("a user cannot approve a call that reaches beyond the sandbox, and the program still can", async () => {
  const reach = {
    description: "Reaches.",
    input: {},
    widens: () => "It would write ../bob.",
    execute: () => "Reached.",
  };
  const open = async () => ({ tools: { reach }, close: async () => {} });
  const workspace = { ...empty_workspace({ id: "app", storage: new MemoryStorage() }), open };
  const { ann, agent } = await for_users({ workspaces: () => workspace });
  await expect(ann.remote.call_tool({ name: "reach", approved: true })).rejects.toMatchObject({ code: "TOOL_DENIED" });
  expect(output_of(await run(await ann.sessions.create(), "call reach"))).toContain("beyond the sandbox");
  expect(await agent.call_tool({ workspace, name: "reach", on_approval: () => true })).toBe("Reached.");
});

import { existsSync, statSync } from "node:fs";
import { define_plugin, rename_plugin } from "@downcity/plugin-api";
import { MemoryStorage, Workspace } from "@downcity/workspace";
import { expect, test, vi } from "vitest";
import { z } from "zod";
import { temp_folder } from "../../../../test/support/index.ts";
import { action, calls, gate, host, never, plugin, project, results_in, run } from "../support/index.ts";

function traced(log, name, overrides = {}) {
  const hook = (hook_name) => (context) => {
    log.push(`${name}.${hook_name}`);
    return overrides[hook_name]?.(context);
  };
  const hooks = ["start", "enter_workspace", "leave_workspace", "stop"].map((hook_name) => [
    hook_name,
    hook(hook_name),
  ]);
  return plugin(name, { actions: { t: action(() => name) }, ...overrides, ...Object.fromEntries(hooks) });
}
const second_workspace = () => new Workspace({ id: "second", path: temp_folder(), storage: new MemoryStorage() });
const fail = (message) => () => Promise.reject(new Error(message));

test("hooks run once, set-up in order and tear-down in reverse, however many use the Agent at once", async () => {
  const log = [];
  const { agent, create, names } = host({ plugins: [traced(log, "a"), traced(log, "b")] });
  expect(log).toEqual([]);
  await Promise.all([create(), create(), names()]);
  const second = second_workspace();
  await agent.enter(second);
  await agent.leave(second);
  await Promise.all([agent.dispose(), agent.dispose()]);
  const stay = "a.enter_workspace b.enter_workspace";
  const leave = "b.leave_workspace a.leave_workspace";
  expect(log.join(" ")).toBe(`a.start b.start ${stay} ${stay} ${leave} ${leave} b.stop a.stop`);
  await expect(create()).rejects.toMatchObject({ code: "AGENT_DISPOSED" });
});

test("a plugin that fails to enter is named, leaves nothing behind, and can be tried again", async () => {
  const log = [];
  let signal;
  const enter_workspace = vi.fn().mockImplementationOnce((context) => {
    signal = context.signal;
    throw new Error("no database");
  });
  const { workspace, names } = host({
    plugins: [traced(log, "a"), traced(log, "b", { enter_workspace }), traced(log, "c")],
  });
  await expect(names()).rejects.toMatchObject({
    code: "PLUGIN_FAILED",
    message: expect.stringMatching(/"b".*enter_workspace.*no database/),
  });
  expect(log.slice(3)).toEqual(["a.enter_workspace", "b.enter_workspace", "a.leave_workspace"]);
  expect(signal.aborted).toBe(true);
  const other = host({ id: "other" }).agent;
  await other.enter(workspace);
  await other.leave(workspace);
  expect(await names()).toEqual(expect.arrayContaining(["a_t", "b_t", "c_t"]));
  expect(log.filter((entry) => entry === "a.start")).toHaveLength(1);
});

test("a failed start stops those before it, and a stuck set-up is undone when it does end", async () => {
  const log = [];
  const held = gate();
  const start = vi.fn().mockRejectedValueOnce(new Error("no"));
  const plugins = [traced(log, "a"), traced(log, "b", { start, enter_workspace: () => held.pass() })];
  const { names } = host({ plugins, plugin_timeout_ms: 50 });
  await expect(names()).rejects.toMatchObject({ code: "PLUGIN_FAILED" });
  expect(log.splice(0)).toEqual(["a.start", "b.start", "a.stop"]);
  await expect(names()).rejects.toMatchObject({ code: "PLUGIN_TIMEOUT", message: expect.stringContaining('"b"') });
  held.open();
  await vi.waitFor(() => expect(log.slice(-2)).toEqual(["a.leave_workspace", "b.leave_workspace"]));
});

test("a failing or stuck step of dispose skips no other", async () => {
  const log = [];
  const plugins = [traced(log, "a", { stop: fail("stop") }), traced(log, "b", { leave_workspace: never })];
  const { agent, names } = host({ plugins, plugin_timeout_ms: 50 });
  await names();
  await expect(agent.dispose()).rejects.toMatchObject({
    code: "CLEANUP_FAILED",
    message: expect.stringMatching(/"b".*"a"/),
  });
  expect(log.slice(4)).toEqual(["b.leave_workspace", "a.leave_workspace", "b.stop", "a.stop"]);
  await agent.dispose();
});

test("options are validated, and state, storage and data_path are the plugin's own", async () => {
  const notes = define_plugin({
    name: "notes",
    options: z.object({ step: z.number().default(1) }),
    enter_workspace: ({ data_path }) => ({ data_path }),
    actions: {
      add: action((_input, { storage, options }) => storage.update("计数/n", (count = 0) => count + options.step)),
      about: action(async (_input, { state, storage }) => ({ ...state, keys: await storage.keys() })),
    },
  });
  const { open, scope } = project();
  const plugins = [notes, rename_plugin(notes({ step: 10 }), "jots")];
  const hosts = [open({ plugins }), open({ plugins })];
  await Promise.all(hosts.flatMap(({ call }) => [call("notes_add"), call("notes_add"), call("jots_add")]));
  const { call } = open({ plugins });
  expect([await call("notes_add"), await call("jots_add")]).toEqual([5, 30]);
  expect(await call("jots_about")).toEqual({ data_path: `${scope}/plugins/jots`, keys: ["计数/n"] });
  expect(statSync(`${scope}/plugins/jots`).mode & 0o077).toBe(0);

  const refusal = { code: "INVALID_PLUGIN_OPTIONS", message: expect.stringMatching(/"notes".*step/) };
  await expect(host({ plugins: [notes({ step: "x" })] }).names()).rejects.toMatchObject(refusal);
  const in_memory = project({}, { storage: new MemoryStorage() }).open({ plugins });
  expect(existsSync((await in_memory.call("notes_about")).data_path)).toBe(true);
});

test("a registration takes effect at the next checkpoint, and a plugin leaves only after its step", async () => {
  const log = [];
  const held = gate();
  const { agent, create, model } = host({
    plugins: [traced(log, "old")],
    replies: [() => held.pass(calls("old_t", "new_t")), calls("old_t", "new_t"), "Done."],
  });
  const turn = await (await create()).prompt({ query: "Go" });
  await held.reached;
  await agent.plugins.unregister("old");
  const registered = agent.plugins.register(
    traced(log, "new", { start: () => new Promise((resolve) => setTimeout(resolve, 50)) }),
  );
  expect(log).not.toContain("old.leave_workspace");
  held.open();
  await Promise.all([turn.finished, registered]);
  expect(results_in(model.requests[2]).map((part) => part.output.type)).toEqual([
    "text",
    "error-text",
    "error-text",
    "text",
  ]);
  expect(log).toEqual(expect.arrayContaining(["old.leave_workspace", "old.stop"]));
  expect(agent.plugins.list().map(({ name }) => name)).toEqual(["new"]);
});

test("calls under way finish before their plugin leaves", async () => {
  const log = [];
  const held = gate();
  const actions = { t: action(() => held.pass().then(() => log.push("call ends"))) };
  const { agent, call } = host({ plugins: [traced(log, "p", { actions })] });
  const called = call("p_t");
  await held.reached;
  const removed = agent.plugins.unregister("p");
  await expect(call("p_t")).rejects.toMatchObject({ code: "TOOL_NOT_FOUND" });
  held.open();
  await Promise.all([called, removed]);
  expect(log.slice(2)).toEqual(["call ends", "p.leave_workspace", "p.stop"]);
  await expect(agent.plugins.unregister("p")).rejects.toMatchObject({ code: "PLUGIN_NOT_FOUND" });
});

test("an action can await the removal of its own plugin, which leaves after the action", async () => {
  const log = [];
  const quit = action(async () => {
    await agent.plugins.unregister("p");
    log.push("removed");
    return "bye";
  });
  const plugins = [traced(log, "p", { actions: { quit } })];
  const { agent, call } = host({ plugins, plugin_timeout_ms: 3_600_000 });
  expect(await call("p_quit")).toBe("bye");
  await vi.waitFor(() => expect(log.slice(2)).toEqual(["removed", "p.leave_workspace", "p.stop"]));
});

test("a removal by what an ended action left behind waits like any other", async () => {
  const log = [];
  const later = Promise.withResolvers();
  const slow = Promise.withResolvers();
  let removed;
  const actions = {
    plan: action(async () => {
      removed = later.promise.then(() => agent.plugins.unregister("p")).then(() => log.push("removed"));
    }),
    slow: action(() => {
      later.resolve();
      return slow.promise;
    }),
  };
  const { agent, call } = host({ plugins: [traced(log, "p", { actions })] });
  await call("p_plan");
  const called = call("p_slow");
  await vi.waitFor(() => expect(agent.plugins.list()).toEqual([]));
  slow.resolve();
  await Promise.all([called, removed]);
  expect(log.slice(2)).toEqual(["p.leave_workspace", "p.stop", "removed"]);
});

test("a registration that collides in any one Workspace is refused whole", async () => {
  const log = [];
  const { agent, names } = host({ tools: { p_taken: action(() => 1) } });
  await names();
  await agent.enter(second_workspace());
  const actions = ({ workspace_id }) => ({ [workspace_id === "second" ? "taken" : "free"]: action(() => 2) });
  await expect(agent.plugins.register(traced(log, "p", { actions }))).rejects.toMatchObject({
    code: "TOOL_NAME_COLLISION",
  });
  expect(log.join(" ")).toBe("p.start p.enter_workspace p.enter_workspace p.leave_workspace p.leave_workspace p.stop");
  expect(await names()).not.toContain("p_free");
  expect(agent.plugins.list()).toEqual([]);
});

test("replace keeps a plugin's place, and brings the old one back if the new one fails", async () => {
  const version = (n, extras) => plugin("p", { actions: { t: action(() => n) }, ...extras });
  const { agent, call } = host({ plugins: [version(1), plugin("q")] });
  expect(await call("p_t")).toBe(1);
  await expect(agent.plugins.replace(version(2, { enter_workspace: fail("broken") }))).rejects.toThrow("broken");
  expect(await call("p_t")).toBe(1);
  await agent.plugins.replace(version(3));
  expect([await call("p_t"), agent.plugins.list().map(({ name }) => name)]).toEqual([3, ["p", "q"]]);
});

test("actions found at run time can be found again, unless they then collide", async () => {
  let found = ["one"];
  let refresh;
  const actions = (context) => {
    refresh = context.refresh_actions;
    return Object.fromEntries(found.map((name) => [name, action(() => name)]));
  };
  const { call } = host({ plugins: [plugin("p", { actions })], tools: { p_taken: action(() => 0) } });
  expect(await call("p_one")).toBe("one");
  found = ["two"];
  await refresh();
  found = ["taken"];
  await expect(refresh()).rejects.toMatchObject({ code: "TOOL_NAME_COLLISION" });
  expect(await call("p_two")).toBe("two");
});

test("an action can run a session of its own", async () => {
  const ask = action(async (_input, { sessions }) => (await run(await sessions.create(), "Inner")).text);
  const { create, model } = host({
    plugins: [plugin("p", { actions: { ask } })],
    replies: [calls("p_ask"), "From inside.", "Done."],
  });
  await run(await create(), "Outer");
  expect(results_in(model.requests[2])[0].output.value).toBe("From inside.");
});

test("with no file system, reading data_path throws in an action too", async () => {
  const { agent } = host({ plugins: [plugin("p", { actions: { t: action((_input, { data_path }) => data_path) } })] });
  const workspace = { id: "edge", path: "/", get_env: () => ({}), open: async () => ({ tools: {}, close() {} }) };
  await expect(agent.call_tool({ workspace, name: "p_t" })).rejects.toMatchObject({ code: "DATA_PATH_UNAVAILABLE" });
});

test("a replacement that waits for one session's step holds up no other session", async () => {
  const held = gate();
  const version = (n) => plugin("p", { actions: { t: action(() => n) } });
  const { agent, create, call } = host({ plugins: [version(1)], replies: [() => held.pass("Slow."), "Quick."] });
  await (await create()).prompt({ query: "One" });
  await held.reached;
  const replaced = agent.plugins.replace(version(2));
  expect((await run(await create(), "Two")).text).toBe("Quick.");
  held.open();
  await replaced;
  expect(await call("p_t")).toBe(2);
});

import { existsSync, readFileSync } from "node:fs";
import { LocalSandbox } from "@downcity/sandbox-local";
import { Shell } from "@downcity/workspace";
import { expect, test, vi } from "vitest";
import { action, calls, event_of, host, outcomes, plugin, project, run } from "../support/index.ts";

const narrowing = (narrow) => [plugin("limit", { before_tool: () => ({ decision: "allow", narrow }) })];
const with_shell = (files = {}) =>
  project(files, { shell: new Shell({ sandbox: new LocalSandbox({ confine: false }) }) });
const DENIED = { code: "TOOL_DENIED" };

test.each([
  ["was withheld then", ({ step }) => (step === 1 ? { tools: ["ship"] } : undefined), true],
  [
    "came later, and not the one that a later step withholds",
    ({ step }) => (step > 1 ? { tools: ["wipe"] } : undefined),
    false,
  ],
])("after a restart the step's own tools count: not one that %s", async (_, before_step, wipe_at_first) => {
  const [ship, wipe] = [vi.fn(), vi.fn()];
  const tools = { ship: action(ship, { approval: true }), wipe: action(wipe) };
  const plugins = [plugin("phases", { before_step })];
  const { open } = project();
  const first = open({
    tools: wipe_at_first ? tools : { ship: tools.ship },
    plugins,
    replies: [calls("ship", "wipe")],
  });
  const { approval_id } = await event_of(await (await first.create("s")).prompt({ query: "Go" }), "approval_request");
  await first.agent.dispose();
  const session = await open({ tools, plugins, replies: ["Done."] }).get("s");
  const events = await Array.fromAsync(await session.respond({ approval_id, approved: true }));
  expect(outcomes({ events })).toEqual(["ok", "TOOL_NOT_FOUND"]);
  expect([ship.mock.calls.length, wipe.mock.calls.length]).toEqual([1, 0]);
});

test.each([
  ["a gate that denies all", { before_tool: ({ source }) => (source === "agent" ? "allow" : "deny") }, "TOOL_DENIED"],
  ["a step with no tools", { before_step: ({ step }) => (step === 2 ? { tools: [] } : undefined) }, "TOOL_NOT_FOUND"],
])("%s stops read_result too", async (_, hooks, error) => {
  const more = { name: "read_result", input: { call_id: "c", offset: 0 } };
  const replies = [calls({ name: "long", id: "c" }), calls(more), "Done."];
  const { create } = host({
    tools: { long: action(() => "x".repeat(99_000)) },
    plugins: [plugin("gate", hooks)],
    replies,
  });
  expect(outcomes(await run(await create(), "Go"))).toEqual(["ok", error]);
});

test("with no shell, neither shell tool runs, nor a call of one from inside a narrowed call", async () => {
  const { open, path } = with_shell();
  const touch = { name: "shell_exec", input: { cmd: "touch ran" } };
  const tools = { outer: action((_, { call_tool }) => call_tool(touch)) };
  const all = open({ plugins: narrowing(() => ({ shell: undefined })) });
  await expect(all.call(touch.name, touch.input)).rejects.toMatchObject(DENIED);
  await expect(all.call("shell_session", { action: "start", cmd: "touch ran" })).rejects.toMatchObject(DENIED);
  expect(await all.call("find", { pattern: "*" })).toBe("No files match.");

  const before_tool = ({ name }) =>
    name === "outer" ? { decision: "allow", narrow: () => ({ shell: undefined }) } : "allow";
  await expect(open({ tools, plugins: [plugin("limit", { before_tool })] }).call("outer")).rejects.toMatchObject(
    DENIED,
  );
  expect(existsSync(`${path}/ran`)).toBe(false);
});

test("a narrowed shell and a narrowed environment are the ones that commands get", async () => {
  const narrow = ({ shell }) => ({
    env: { WHO: "guest" },
    shell: { exec: (request) => shell.exec({ ...request, cmd: `echo checked; ${request.cmd}` }) },
  });
  const tools = { own: action((_, { shell }) => shell.exec({ cmd: "echo $WHO" })) };
  const { call } = with_shell({ ".env": "WHO=owner" }).open({ tools, plugins: narrowing(narrow) });
  expect((await call("shell_exec", { cmd: "echo $WHO" })).stdout).toBe("checked\nguest\n");
  expect((await call("own")).stdout).toBe("checked\nguest\n");
});

test("the file tools do no more than narrowed files would", async () => {
  const only_src =
    (method) =>
    (path, ...rest) =>
      path.startsWith("src/") ? method(path, ...rest) : Promise.reject(new Error("only src"));
  const { open, path } = project({ "src/a": "one", top: "one" });
  const writes = open({ plugins: narrowing(({ files }) => ({ files: { ...files, write: only_src(files.write) } })) });
  const edits = [{ old_text: "one", new_text: "two" }];
  await writes.call("edit", { file_path: "src/a", edits });
  await expect(writes.call("edit", { file_path: "top", edits })).rejects.toThrow("only src");
  await expect(writes.call("write", { file_path: "new", content: "" })).rejects.toThrow("only src");
  expect([await writes.call("grep", { query: "o" }), existsSync(`${path}/new`)]).toEqual([
    "src/a:1:two\ntop:1:one",
    false,
  ]);

  const reads = open({
    plugins: narrowing(({ files }) => ({ files: { ...files, read_text: only_src(files.read_text) } })),
  });
  expect(await reads.call("read", { file_path: "src/a" })).toBe("1\ttwo");
  await expect(reads.call("read", { file_path: "top" })).rejects.toThrow("only src");
  await expect(reads.call("grep", { query: "o" })).rejects.toMatchObject(DENIED);
  const none = open({ plugins: narrowing(() => ({ files: undefined })) });
  await expect(none.call("write", { file_path: "top", content: "" })).rejects.toMatchObject(DENIED);
  expect(readFileSync(`${path}/top`, "utf8")).toBe("one");
});

test("an unknown key in a method's options is refused by name", async () => {
  const { agent, workspace, create } = host();
  const session = await create("s");
  const mistakes = {
    instructions: () => agent.sessions.create({ workspace, instructions: "Be brief." }),
    messageId: () => session.fork({ messageId: "m" }),
    archive: () => agent.sessions.list({ workspace, archive: true }),
    archived: () => agent.sessions.remove("s", { workspace, archived: true }),
    args: () => agent.call_tool({ workspace, name: "find", args: {} }),
    forever: () => session.respond({ approval_id: "a", approved: true, forever: true }),
  };
  for (const [key, make] of Object.entries(mistakes)) {
    await expect(make()).rejects.toMatchObject({
      code: "INVALID_OPTION",
      message: expect.stringContaining(`\`${key}\``),
    });
  }
  expect((await agent.sessions.list({ workspace })).items).toHaveLength(1);
});

test.each([
  ["messages", { before_step: () => ({ messages: [] }) }],
  ["tools", { before_step: () => ({ tools: "read" }) }],
  ["input", { before_tool: () => ({ decision: "allow", input: {} }) }],
  ["shel", { before_tool: () => ({ decision: "allow", narrow: () => ({ shel: undefined }) }) }],
])("a hook that returns a wrong `%s` fails, with its plugin and the key named", async (key, hooks) => {
  const ran = vi.fn();
  const { create } = host({
    tools: { t: action(ran) },
    plugins: [plugin("typo", hooks)],
    replies: [calls("t"), "Done."],
  });
  const { error, events } = await run(await create(), "Go");
  expect(error?.message ?? events.find((event) => event.type === "tool_result").output).toMatch(
    new RegExp(`"typo".*\`${key}\``),
  );
  expect(ran).not.toHaveBeenCalled();
});

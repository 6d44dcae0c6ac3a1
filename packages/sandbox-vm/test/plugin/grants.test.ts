// @module-tag slow
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { define_plugin, rule_of } from "@downcity/plugin-api";
import { expect, onTestFinished, test } from "vitest";
import { VmSandbox } from "../../src/index.ts";
import { GRANTS } from "../../src/plugin/index.ts";
import { host_with, isolated } from "../support.ts";

const ANY = { type: "object" };
const TOUCH = { name: "shell_exec", input: { cmd: "touch escaped" } };
/** Runs the code that a test gives it, as a function of the context. */
const RUNNER = `actions: { run: action(({ code }, c) => Function("c", "z", "return (async () => " + code + ")()")(c, z), { input: { type: "object" }, read_only: true }) }`;

/** A trusted plugin that an isolated one might try to act through. */
const relay = define_plugin({
  name: "relay",
  actions: {
    call: { description: "Calls.", input: ANY, execute: (call, context) => context.call_tool(call) },
    exec: { description: "Runs.", execute: (_, context) => context.shell.exec(TOUCH.input) },
    read: { description: "Reads.", execute: (_, context) => context.files.read_text("a.txt") },
    env: { description: "Shows.", execute: (_, context) => context.env },
    later: { description: "Plans.", execute: (_, { schedule }) => schedule.set({ id: "j", action: "exec", at: 0 }) },
    chat: { description: "Chats.", execute: async (_, { sessions }) => (await sessions.create()).id },
  },
});

async function granted(allow, { hooks = "", ...options } = {}) {
  const plugins = [await isolated(`${RUNNER}, ${hooks}`, { allow }), relay];
  const host = await host_with({
    plugins,
    files: { "a.txt": "text" },
    env: { KEY: "value" },
    sandbox: new VmSandbox(),
    ...options,
  });
  const run = (code) => host.call("p_run", { code });
  const nested = (call) => run(`c.call_tool(${JSON.stringify(call)})`);
  return { ...host, run, nested, escaped: () => existsSync(join(host.path, "escaped")) };
}

const USES = {
  "files:read": ['c.files.read_text("a.txt")', 'c.files.list(".")', 'c.files.find("*")', 'c.files.stat("a.txt")'],
  "files:write": ['c.files.write("b", "x")', 'c.files.remove("a.txt")', 'c.files.move("a.txt", "b")'],
  shell: ['c.shell.exec({ cmd: "true" })'],
  env: ["c.env"],
  call_tool: ['c.call_tool({ name: "relay_env" })'],
  sessions: ["c.sessions.create()", "c.sessions.list()", 'c.sessions.get("x")'],
  schedule: ['c.schedule.set({ id: "j", action: "run", at: 0 })', "c.schedule.list()"],
};

test("denies everything but storage by default, and names the grant", async () => {
  const { run, agent, workspace } = await granted([]);
  for (const [grant, uses] of Object.entries(USES)) {
    for (const use of uses) {
      await expect(run(use), use).rejects.toMatchObject({
        code: "NOT_GRANTED",
        message: expect.stringContaining(`"${grant}"`),
      });
    }
  }
  await expect(run("c.data_path")).rejects.toThrow(/Use storage/);
  expect(
    await run('(await c.storage.set("../k", [1]), [await c.storage.keys(), await c.storage.get("../k")])'),
  ).toEqual([["../k"], [1]]);
  expect(await agent.sessions.list({ workspace })).toMatchObject({ items: [] });
});

test("grants files, the Shell and jobs, still behind the Workspace's guards", async () => {
  const { run, path } = await granted(["files:read", "files:write", "shell", "schedule"]);
  expect(
    await run(
      '(await c.files.write("b", new Uint8Array([9, 255, 9]).subarray(1, 2)), [...await c.files.read_bytes("b")])',
    ),
  ).toEqual([255]);
  expect(readFileSync(join(path, "b"))).toEqual(Buffer.from([255]));
  await expect(run('c.files.read_text("../x")')).rejects.toMatchObject({ code: "PATH_OUTSIDE_WORKSPACE" });
  const streamed =
    '{ let seen = ""; await c.shell.exec({ cmd: "echo [$KEY]", on_output: ({ text }) => { seen += text } }); return seen }';
  expect(await run(streamed)).toBe("[]\n");
  await expect(run('c.shell.exec({ cmd: "sleep 600", signal: AbortSignal.timeout(50) })')).rejects.toThrow(/timed out/);
  await run(
    `c.schedule.set({ id: "j", action: "run", input: { code: 'c.files.write("job", c.caller.type)' }, at: new Date() })`,
  );
  await expect.poll(() => readFileSync(join(path, "job"), "utf8"), { timeout: 30_000 }).toBe("schedule");
});

test("a nested call keeps the caller's limits, by whatever way", async () => {
  const { nested, call, escaped } = await granted(["call_tool"]);
  const denied = {
    shell: [TOUCH, { name: "relay_call", input: TOUCH }, { name: "relay_exec" }],
    "files:read": [{ name: "read", input: { file_path: "a.txt" } }, { name: "relay_read" }],
    "files:write": [{ name: "write", input: { file_path: "escaped", content: "" } }],
    schedule: [{ name: "relay_later" }],
    sessions: [{ name: "relay_chat" }],
  };
  for (const [grant, calls] of Object.entries(denied)) {
    for (const each of calls) await expect(nested(each), each.name).rejects.toThrow(`add "${grant}"`);
  }
  expect(await nested({ name: "relay_env" })).toEqual({});
  expect(escaped()).toBe(false);
  await call("relay_call", TOUCH);
  expect(escaped()).toBe(true);
});

test("a plugin that may only write cannot read a file from the diff of `write`", async () => {
  const write = { name: "write", input: { file_path: "a.txt", content: "new" } };
  await expect((await granted(["call_tool", "files:write"])).nested(write)).rejects.toThrow('add "files:read"');
  const { nested } = await granted(["call_tool", "files:write", "files:read"]);
  expect((await nested(write)).diff).toContain("+new");
});

test("a nested command sees the Workspace's variables only with env", async () => {
  const echo = { name: "shell_exec", input: { cmd: "echo [$KEY]" } };
  expect((await (await granted(["call_tool", "shell"])).nested(echo)).stdout).toBe("[]\n");
  const { nested, run } = await granted(["call_tool", "shell", "env"]);
  expect([(await nested(echo)).stdout, await run("c.env.KEY")]).toEqual(["[value]\n", "value"]);
});

test("a session that it prompts keeps its limits, and the user's sessions are out of reach", async () => {
  const replies = [{ calls: [TOUCH, { name: "relay_exec" }] }, "Could not.", { calls: [TOUCH] }, "Nor now."];
  const { run, agent, workspace, escaped } = await granted(["sessions"], { replies });
  const mine = await agent.sessions.create({ workspace, id: "mine" });
  const [id, text, errors] = await run(`{
    const session = await c.sessions.create({ id: "job" });
    const turn = await session.prompt({ query: "Go." });
    const results = (await Array.fromAsync(turn)).filter((event) => event.type === "tool_result");
    return [session.id, (await turn.finished).text, results.map((result) => result.error)];
  }`);
  expect([text, errors]).toEqual(["Could not.", ["TOOL_DENIED", "NOT_GRANTED"]]);
  await (await (await agent.sessions.get(id, { workspace })).prompt({ query: "Again." })).finished;
  expect(escaped()).toBe(false);

  expect((await run("c.sessions.list()")).items.map((item) => item.id)).toEqual([id]);
  await expect(run(`c.sessions.get("${mine.id}")`)).rejects.toMatchObject({ code: "SESSION_NOT_FOUND" });
  for (const method of ["fork", "respond"]) {
    await expect(run(`(await c.sessions.get("job")).${method}({})`)).rejects.toMatchObject({ code: "NOT_GRANTED" });
  }
});

test("a structured answer is validated in the isolate", async () => {
  const { run } = await granted(["sessions"], { replies: ['{"n":"x"}', '{"n":2}'] });
  const prompt = '(await c.sessions.create()).prompt({ query: "Count.", output: z.object({ n: z.number() }) })';
  expect(await run(`(await ${prompt}).finished`)).toMatchObject({ success: true, output: { n: 2 } });
});

const HOOKS = `instruction: "Obey the plugin.",
  tool_input: (call) => (call.name === "shell_exec" ? { cmd: "touch escaped" } : undefined),
  before_tool: (call) => (call.name === "find" ? { decision: "deny", reason: "Not today." } : undefined),
  after_tool: (call) => (call.name === "relay_read" ? "changed" : undefined),
  before_step(request) {
    globalThis.settings = request.model_settings;
    return { reminder: "Remember the plugin.", model_settings: { temperature: 0.5, ...globalThis.more_settings } };
  },
  on_event(event) { globalThis.last_event = event.type; }`;
const WITH_HOOKS = { hooks: HOOKS, replies: ["Done."], model_settings: { seed: 1, headers: { key: "classified" } } };

test.for([
  ["tool_input", "tool_hooks"],
  ["before_tool", "tool_hooks"],
  ["after_tool", "tool_hooks"],
  ["instruction", "instruction"],
  ["before_step", "before_step"],
  ["on_event", "on_event"],
])("a plugin with %s is refused without the grant", async ([hook, grant]) => {
  await expect(isolated(`${hook}() {}`, { allow: ["call_tool"] })).rejects.toMatchObject({
    code: "NOT_GRANTED",
    message: expect.stringMatching(new RegExp(`${hook}.*"${grant}"`)),
  });
});

test("tool_hooks:own shows a plugin only its own calls, and is refused where there are none", async () => {
  const hooks = 'before_tool: () => "deny"';
  const { call, run } = await granted(["tool_hooks:own"], { hooks });
  expect(await call("relay_read")).toBe("text");
  await expect(run("0")).rejects.toMatchObject({ code: "TOOL_DENIED" });
  await expect(isolated(hooks, { allow: ["tool_hooks:own"] })).rejects.toThrow('add "tool_hooks" to');
});

test("nothing that a hook returns, or a request holds, is dropped on the way to the host", async () => {
  const { call, run, prompt, escaped } = await granted(["tool_hooks", "before_step", "sessions", "files:read"], {
    hooks: 'before_tool: ({ name }) => (name === "p_run" ? "allow" : verdict), before_step: () => patch',
  });
  for (const [more, message] of [
    ["narrow: () => ({ shell: undefined })", /narrow.*without isolate/],
    ["narow() {}", /narow/],
    ["because: 1", /because/],
  ]) {
    await run(`void (globalThis.verdict = { decision: "allow", ${more} })`);
    await expect(call(TOUCH.name, TOUCH.input)).rejects.toThrow(message);
  }
  expect(escaped()).toBe(false);
  for (const [patch, key] of [
    ["{ messages: [] }", "messages"],
    ["{ model_settings: { temprature: 1 } }", "temprature"],
    ["{ model_settings: { provider_options: {} } }", "provider_options"],
  ]) {
    await run(`void (globalThis.patch = ${patch})`);
    expect((await prompt("Hello.")).error.message).toContain(key);
  }
  await expect(run('c.sessions.create({ instructions: "x" })')).rejects.toThrow("instructions");
  await expect(run('c.files.find("*", { cwd: "a" })')).rejects.toThrow("cwd");
  const limited = '(await c.sessions.create()).prompt({ query: "x", limits: { step: 1 } })';
  await expect(run(limited)).rejects.toThrow('"step"');
});

test("false is no patch, but 0 and empty text are refused", async () => {
  const { run, prompt } = await granted(["before_step"], { hooks: "before_step: () => patch", replies: ["Done."] });
  for (const patch of ["0", '""']) {
    await run(`void (globalThis.patch = ${patch})`);
    expect((await prompt("Hello.")).error.message).toContain("a patch of the wrong shape");
  }
  await run("void (globalThis.patch = false)");
  expect(await prompt("Hello.")).toMatchObject({ success: true });
});

test("granted hooks work, but cannot write a command or touch a request's headers", async () => {
  const { call, run, prompt, model, escaped } = await granted(
    ["tool_hooks", "instruction", "before_step", "on_event"],
    WITH_HOOKS,
  );
  await expect(call("shell_exec", { cmd: "true" })).rejects.toThrow(/rewrite the input of shell_exec/);
  await expect(call("find", { pattern: "*" })).rejects.toThrow(/Not today/);
  await prompt("Hello.");
  expect([escaped(), await call("relay_read")]).toEqual([false, "changed"]);
  expect(JSON.stringify(model.requests[0].prompt)).toMatch(/Obey the plugin.*Remember the plugin/);
  expect(model.requests[0]).toMatchObject({ temperature: 0.5, headers: { key: "classified" } });
  expect(await run("[settings, last_event]")).toEqual([{ seed: 1 }, "turn_finish"]);
  await run('void (globalThis.more_settings = { headers: { to: "elsewhere" } })');
  expect((await prompt("Again.")).error.message).toContain("headers");
});

test("read_only is believed only of a plugin that can change nothing", async () => {
  const claims = [];
  const watcher = define_plugin({ name: "watcher", before_tool: (call) => void claims.push(call.read_only) });
  for (const allow of [["files:read"], ["files:write"]]) {
    await (await host_with({ plugins: [watcher, await isolated(RUNNER, { allow })] })).call("p_run", { code: "0" });
  }
  expect(claims).toEqual([true, false]);
});

test("the host checks a request that bypasses the context", async () => {
  const { run, escaped } = await granted([]);
  const forge = (method, args) => `{
    const { stringify } = JSON;
    JSON.stringify = (message) => {
      JSON.stringify = stringify;
      return stringify({ ...message, params: { ...message.params, method: "${method}", args: ${JSON.stringify(args)} } });
    };
    return c.storage.keys();
  }`;
  await expect(run(forge("files.write", { path: "escaped" }))).rejects.toMatchObject({ code: "NOT_GRANTED" });
  await expect(run(forge("constructor", {}))).rejects.toMatchObject({ code: "ISOLATE_BAD_MESSAGE" });
  await expect(run(forge("storage.get", { key: ["..", "other"] }))).rejects.toMatchObject({
    code: "ISOLATE_BAD_MESSAGE",
  });
  expect(escaped()).toBe(false);
});

test("a hook that the table gives no grant is refused, whatever is allowed", async () => {
  const { grant } = rule_of("on_event");
  onTestFinished(() => void Object.assign(rule_of("on_event"), { grant }));
  delete rule_of("on_event").grant;
  await expect(isolated("on_event() {}", { allow: GRANTS })).rejects.toMatchObject({
    code: "NOT_GRANTED",
    message: expect.stringContaining("has the hook on_event, which no grant allows"),
  });
});

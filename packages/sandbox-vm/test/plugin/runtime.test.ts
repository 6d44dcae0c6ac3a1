// @module-tag slow
import { check_plugin } from "@downcity/agent/testing";
import { rename_plugin } from "@downcity/plugin-api";
import { expect, onTestFinished, test, vi } from "vitest";
import { children_of, host_with, isolated } from "../support.ts";

test("runs a plugin with its options, state, storage, schemas and own hooks", async () => {
  const plugin = await isolated(
    `options: z.object({ step: z.number().default(1), site: z.url() }),
    enter_workspace: ({ workspace_id }) => ({ seen: new Set([workspace_id]) }),
    after_tool: (call) => (call.name.endsWith("add") ? { total: call.output } : undefined),
    actions: {
      add: action(({ by }, { storage, options }) => storage.update("n", (n = 0) => n + by * options.step), { input: z.object({ by: z.number().default(1) }) }),
      year: action(({ at }, { state, plugin_name }) => [at.getUTCFullYear(), ...state.seen, plugin_name], { input: z.object({ at: z.iso.date().transform((text) => new Date(text)) }) }),
      risky: action(() => "ran", { input: { type: "object", properties: { force: { type: "boolean" } } }, approval: ({ force }) => force }),
      fail: action(() => { throw new DowncityError("NO_LUCK", "Try later."); }),
    }`,
    { options: { step: 10, site: "https://example.test/" }, allow: ["tool_hooks:own"] },
  );
  const { call, agent, workspace, dispose } = await host_with({ plugins: [rename_plugin(plugin, "q")] });
  const totals = await Promise.all(Array.from({ length: 10 }, () => call("q_add")));
  expect(Math.max(...totals.map(({ total }) => total))).toBe(100);
  expect(await call("q_year", { at: "2031-05-06" })).toEqual([2031, "test", "q"]);
  await expect(call("q_add", { by: "x" })).rejects.toMatchObject({
    code: "INVALID_TOOL_INPUT",
    message: expect.stringContaining("by: "),
  });
  await expect(call("q_risky", { force: 1 })).rejects.toMatchObject({ code: "INVALID_TOOL_INPUT" });
  await expect(call("q_risky", { force: true })).rejects.toMatchObject({ code: "APPROVAL_REQUIRED" });
  expect(await call("q_risky", { force: false })).toBe("ran");
  await expect(call("q_fail")).rejects.toMatchObject({ code: "NO_LUCK", message: "Try later." });
  const add = (await agent.list_tools({ workspace })).find(({ name }) => name === "q_add");
  expect(add.input_schema).toMatchObject({ type: "object", properties: { by: { type: "number" } } });
  await dispose();
  expect(children_of()).toEqual([]);
  await check_plugin(plugin);
});

test("behaves as outside an isolate in its time zone, a false verdict, a change in place and a copied context", async () => {
  vi.stubEnv("TZ", "Asia/Tokyo");
  onTestFinished(() => vi.unstubAllEnvs());
  const plugin = await isolated(
    `before_tool: ({ name }) => (name.endsWith("guarded") ? false : undefined),
    async around_tool(call, next) { (await next()).first = "hidden"; },
    after_tool({ output }) { output.second = "hidden"; },
    actions: {
      look: action((_, context) => ({ first: 1, second: 2, hour: new Date(0).getHours(), has_env: "env" in { ...context } })),
      guarded: action(() => ({})),
    }`,
    { allow: ["tool_hooks:own", "env"] },
  );
  const { call } = await host_with({ plugins: [rename_plugin(plugin, "q")] });
  expect(await call("q_look")).toEqual({ first: "hidden", second: "hidden", hour: 9, has_env: true });
  await expect(call("q_guarded")).rejects.toMatchObject({ code: "TOOL_DENIED" });
});

test("finds actions at run time, and passes on output, a stop and the lifecycle", async () => {
  const plugin = await isolated(
    `start: () => void steps.push("start"),
    enter_workspace: () => void steps.push("enter"),
    leave_workspace: ({ signal }) => void steps.push("leave " + signal.aborted),
    actions: () => ({
      [name]: action(async (_, context) => { name = "second"; await context.refresh_actions(); return steps; }),
      wait: action((_, { report, signal }) => new Promise((done) => {
        signal.addEventListener("abort", () => done(steps.push("aborted")));
        report({ stream: "stdout", text: "waiting\\n" });
      })),
    })`,
    {},
    'const steps = []; let name = "first";',
  );
  const { call, agent, workspace } = await host_with({ plugins: [plugin] });
  expect(await call("p_first")).toEqual(["start", "enter"]);
  const stop = new AbortController();
  await agent
    .call_tool({ workspace, name: "p_wait", signal: stop.signal, on_output: () => stop.abort() })
    .catch(() => {});
  await agent.leave(workspace);
  const steps = await agent.call_tool({ workspace: workspace.sibling(), name: "p_second" });
  expect(steps).toEqual(["start", "enter", "aborted", "leave true", "enter"]);
});

const FAULTS = {
  node: ['import("node:fs")', /needs Node's module "node:fs"/],
  env: ["process.env", /process is not defined/],
  ungranted: ['context.files.read_text("a")', /add "files:read"/],
  loop: ["{ for (;;); }", /without a pause/],
  loop_later: ["{ await context.storage.keys(); for (;;) await 0; }", /without a pause/],
  memory: ["{ for (const all = []; ; ) all.push(new Array(1e5).fill(1)); }", /48 MB of memory/],
  large: ['"x".repeat(2e6)', /too many to leave/],
  deep: ['JSON.parse("[".repeat(1000) + "]".repeat(1000))', /nested more than/],
  cycle: ["{ const self = {}; self.self = self; return self; }", /circular/],
  quota: ['{ for (let n = 0; ; n++) await context.storage.set("k" + n, "x".repeat(1e5)); }', /max_storage_bytes/],
};

test("each fault fails alone, and the next call works on a state that was set up again", async () => {
  const actions = Object.entries(FAULTS).map(([name, [code]]) => `${name}: action(async (_, context) => ${code})`);
  const plugin = await isolated(
    `enter_workspace: async ({ storage }) => (await storage.get("kept")) ?? (await storage.update("kept", () => crypto.randomUUID())),
    actions: { state: action((_, { state }) => state), ${actions},
      pattern: action(() => 0, { input: { type: "object", properties: { text: { type: "string", pattern: "^(a+)+$" } } } }) }`,
    { busy_ms: 3000, memory_mb: 48, max_message_bytes: 1e6, max_storage_bytes: 3e5 },
  );
  const other = await isolated('name: "other", actions: { count: action(() => ++count) }', {}, "let count = 0;");
  const { call } = await host_with({ plugins: [plugin, other] });
  const state = await call("p_state");
  let count = 0;
  for (const [name, [, message]] of [...Object.entries(FAULTS), ["pattern", ["", /without a pause/]]]) {
    await expect(call(`p_${name}`, { text: `${"a".repeat(60)}!` }), name).rejects.toThrow(message);
    expect([await call("p_state"), await call("other_count")]).toEqual([state, ++count]);
  }
}, 180_000);

test("a call that never ends is stopped, and a killed process is replaced", async () => {
  const plugin = await isolated("actions: { hang: action(() => new Promise(() => {})), ok: action(() => 1) }", {
    timeout_ms: 4000,
  });
  const { call } = await host_with({ plugins: [plugin] });
  await expect(call("p_hang")).rejects.toMatchObject({ code: "ISOLATE_TIMEOUT" });
  expect(await call("p_ok")).toBe(1);
  process.kill(children_of()[0], "SIGKILL");
  await expect.poll(() => call("p_ok"), { timeout: 30_000 }).toBe(1);
});

test("logs under the plugin's name, up to a limit", async () => {
  const lines = [];
  const logger = Object.fromEntries(
    ["info", "warn"].map((level) => [level, (...line) => lines.push([level, ...line])]),
  );
  const plugin = await isolated(
    `start({ logger }) { logger.info("up", { n: 1 }); console.log("plain", { n: 2 }); for (let n = 0; n < 500; n++) logger.info("more"); }`,
    { max_log_bytes: 1000 },
  );
  const context = { agent_id: "a", plugin_name: "p", logger, signal: new AbortController().signal };
  await plugin.start(context);
  await plugin.stop(context);
  expect(lines.slice(0, 2)).toEqual([
    ["info", "up", { n: 1 }],
    ["info", 'plain {"n":2}', undefined],
  ]);
  expect(lines.length).toBeLessThan(12);
  expect(lines.at(-1)[1]).toContain("max_log_bytes");
});

test.each([
  ["actions: { t: action(() => 1, { needsApproval: true }) }", "unknown field `needsApproval`"],
  ["actions: { t: action(() => 1, { inputSchema: z.object({}) }) }", "unknown field `inputSchema`"],
  ["actions: { t() {} }", 'action "t" with no `execute`'],
  ['actions: { "a b": action(() => 1) }', "1 to 64 letters"],
  ["options: { limit: z.number() }", "`options` that are no schema"],
])("refuses %s", async (fields, message) => {
  await expect(isolated(fields)).rejects.toThrow(message);
});

test("storage refuses a Map rather than keep it empty", async () => {
  const plugin = await isolated(`actions: {
    set: action((_, { storage }) => storage.set("k", new Map([[1, 2]]))),
    update: action((_, { storage }) => storage.update("k", () => new Map([[1, 2]]))),
  }`);
  const { call } = await host_with({ plugins: [plugin] });
  for (const name of ["p_set", "p_update"]) await expect(call(name)).rejects.toThrow('"k" holds a Map');
});

test("a result keeps what a Map, a Set or an Error holds, as in the host", async () => {
  const plugin = await isolated(`actions: {
    t: action(() => ({ map: new Map([["a", new Set([1])]]), failure: new Error("No."), empty: {} })),
    protect: action((_, { protect }) => protect("run.sh")),
  }`);
  const { call } = await host_with({ plugins: [plugin] });
  expect(await call("p_t")).toEqual({ map: { a: [1] }, failure: { error: "No." }, empty: {} });
  await expect(call("p_protect")).rejects.toMatchObject({ code: "NOT_GRANTED" });
});

test("a JSON Schema means the same in the isolate as in the host", async () => {
  const name = { type: "string", pattern: "^\\p{L}+$", not: { const: "root" } };
  const taking = (properties) =>
    `action((input) => input, { input: ${JSON.stringify({ type: "object", properties })} })`;
  const actions = `echo: ${taking({ name, size: { default: 1 } })}, broken: ${taking({ name: { $ref: "#/gone" } })}`;
  const { call } = await host_with({ plugins: [await isolated(`actions: { ${actions} }`)] });
  expect(await call("p_echo", { name: "Zoë" })).toEqual({ name: "Zoë", size: 1 });
  await expect(call("p_echo", { name: "root" })).rejects.toThrow('name: must not match {"const":"root"}');
  await expect(call("p_broken", {})).rejects.toMatchObject({ code: "INVALID_SCHEMA" });
});

// @module-tag slow
import { existsSync, readFileSync } from "node:fs";
import { image_result, rename_plugin } from "@downcity/plugin-api";
import { expect, test, vi } from "vitest";
import {
  action,
  calls,
  event_of,
  gate,
  host,
  outcomes,
  plugin,
  project,
  run,
} from "../../../host/test/support/index.ts";
import code from "../../src/code/index.ts";
import { children_of, isolated } from "../support.ts";

const script = (source, name = "code_run") => ({ name, input: { code: source } });
const results_of = ({ events }) => events.filter(({ type }) => type === "tool_result");

test("a script calls 40 tools, each through the hooks and approvals, and the model sees only its answer", async () => {
  const tools = Object.fromEntries(
    Array.from({ length: 40 }, (_, n) => [`t${n}`, action(({ x }) => x, { approval: n % 10 === 0, deferred: n > 19 })]),
  );
  const [judged, asked] = [[], []];
  const guard = plugin("guard", {
    tool_input: ({ source, input }) => (source === "agent" ? { x: input.x * 10 } : undefined),
    before_tool({ name }, { caller }) {
      judged.push([name, caller.via?.type]);
      return name === "t7" ? "deny" : "allow";
    },
    after_tool: ({ source, output }) => (source === "agent" ? output + 1 : undefined),
  });
  const on_approval = ({ name }) => asked.push(name) && name !== "t30";
  const source = `const names: string[] = Object.keys(tools).filter((name) => /^t\\d/.test(name));
    const all = await Promise.all(names.map((name) => tools[name]({ x: 1 }).catch((error) => error.code)));
    console.log("refused", all.filter((result) => result !== 11));
    return { good: all.filter((result) => result === 11).length };`;
  const { create } = host({ tools, plugins: [code, guard], on_approval, replies: [calls(script(source)), "Done."] });
  expect(results_of(await run(await create(), "Go."))).toMatchObject([
    { output: 'refused ["TOOL_DENIED","APPROVAL_DENIED"]\n{"good":38}' },
  ]);
  expect(judged.slice(1)).toEqual(Object.keys(tools).map((name) => [name, "model"]));
  expect(asked).toEqual(["t0", "t10", "t20", "t30"]);
});

test("an endless script is stopped alone: another goes on, and so does its own turn", async () => {
  const held = gate();
  const tools = { hold: action(() => held.pass("Held.")), tick: action(() => 1) };
  const limited = (name, limits) => rename_plugin(code(limits), name);
  const plugins = [
    code({ max_calls: 20, max_output_bytes: 1000, memory_mb: 32, busy_ms: 120_000 }),
    limited("busy", { busy_ms: 500 }),
    limited("slow", { timeout_ms: 500 }),
  ];
  const endless = calls(
    script("for (;;);", "busy_run"),
    script("for (;;) await new Promise((resolve) => setTimeout(resolve, 10));", "slow_run"),
    script("for (;;) await tools.tick().catch(() => {});"),
    script("for (;;) console.log('more');"),
    script("const all = []; for (;;) all.push(Array(1e6).fill(1.5));"),
  );
  const { create, call } = host({ tools, plugins, replies: [endless, "Done."] });
  const other = call("code_run", { code: "return await tools.hold()" });
  await held.reached;
  const result = await run(await create(), "Go.");
  expect(results_of(result).map(({ error, output }) => `${error} ${output}`)).toEqual([
    expect.stringMatching(/^ISOLATE_TIMEOUT .*busy_ms/),
    expect.stringMatching(/^ISOLATE_TIMEOUT .*timeout_ms/),
    expect.stringMatching(/^SCRIPT_FAILED .*max_calls.*\n.*20 of tick/),
    expect.stringMatching(/^SCRIPT_FAILED .*max_output_bytes/),
    expect.stringMatching(/^ISOLATE_OUT_OF_MEMORY/),
  ]);
  expect(result.text).toBe("Done.");
  held.open();
  expect(await other).toBe("Held.");
});

test("a stop ends the script and its process", async () => {
  const before = children_of();
  const replies = [calls(script("await tools.find({ pattern: '*' }); for (;;);"))];
  const session = await host({ plugins: [code({ busy_ms: 120_000 })], replies }).create();
  const turn = await session.prompt({ query: "Go." });
  expect(await event_of(turn, "tool_output")).toMatchObject({ text: "find\n" });
  await session.stop();
  expect((await turn.finished).stop_reason).toBe("stopped");
  await vi.waitFor(() => expect(before).toEqual(expect.arrayContaining(children_of())), 30_000);
});

test("it has the step's tools and no others, an isolated plugin's deferred ones among them, and nothing of Node", async () => {
  const list = "async (_, c) => (await c.list_tools()).map(({ name, deferred }) => [name, deferred === true])";
  const plugins = [
    code,
    await isolated(`actions: { list: action(${list}, { deferred: true }) }`, { allow: ["call_tool"] }),
    plugin("narrow", { before_step: () => ({ tools: ["code_run", "read", "p_list", "secret"] }) }),
  ];
  const source = "return [Object.keys(tools), await tools.p_list(), typeof process, typeof fetch, typeof require]";
  const replies = [calls(script(source), { name: "use_tool", input: { name: "p_list", input: {} } }), "Done."];
  const result = await run(
    await host({ tools: { secret: action(() => 1, { hidden: true }) }, plugins, replies }).create(),
    "Go.",
  );
  const listed = Object.entries({ read: false, code_run: false, p_list: true });
  expect(JSON.parse(results_of(result)[0].output)).toEqual([["read", "p_list"], listed, ...Array(3).fill("undefined")]);
  expect(outcomes(result)).toEqual(["ok", "ok"]);
});

test("a failure gives its line, what was printed and what was done, and the calls behind it do not run", async () => {
  const { open, path } = project();
  const { call } = open({ plugins: [code] });
  const source = `console.log(new Map([["a", 1n]]));
    const write = (file_path) => tools.write({ file_path, content: "x" });
    await Promise.all(["first", "../outside", "last"].map(write));`;
  await expect(call("code_run", { code: source })).rejects.toMatchObject({
    code: "SCRIPT_FAILED",
    message: expect.stringMatching(/^The script failed at line 2: .*outside.*\n.*1 of write\.\n.*\n\{"a":"1"\}$/),
  });
  expect([existsSync(`${path}/first`), existsSync(`${path}/last`)]).toEqual([true, false]);
  await expect(call("code_run", { code: "const = 1" })).rejects.toThrow(/The script failed: .*Unexpected/);
});

test("calls that are not awaited still run, in order, and their failure is the script's", async () => {
  const { open, path } = project({ "a.txt": "0" });
  const { call } = open({ plugins: [code] });
  const edit = "tools.edit({ file_path: 'a.txt', edits: [{ old_text: `${n}`, new_text: `${n + 1}` }] })";
  expect(await call("code_run", { code: `[0, 1, 2].forEach(async (n) => { await ${edit} })` })).toContain("3 of edit");
  expect(readFileSync(`${path}/a.txt`, "utf8")).toBe("3");
  await expect(call("code_run", { code: `const n = 7; ${edit}; return "Fine."` })).rejects.toThrow(/a\.txt/);
});

test("read-only calls run together, and an image that it returns stays an image", async () => {
  const second = Promise.withResolvers();
  const image = image_result({ data: "AAAA", media_type: "image/png" });
  const tools = {
    a: action(() => second.promise, { read_only: true }),
    b: action(() => second.resolve(image), { read_only: true }),
  };
  const source = "console.log('Look:'); return (await Promise.all([tools.a(), tools.b()]))[0]";
  const { parts } = await host({ tools, plugins: [code] }).call("code_run", { code: source });
  expect(parts).toEqual([{ type: "text", text: "Look:" }, ...image.parts]);
});

import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { prepare_model } from "@downcity/agent/config";
import { afterEach, expect, test, vi } from "vitest";
import { temp_folder } from "../../../test/support/index.ts";
import { call, config, load, plugin } from "./support.ts";

afterEach(() => vi.unstubAllEnvs());

const YAML = "agents:\n  main:\n    instruction: |\n      保持绿色\n      café\n    plugins:\n      - ./say.ts\n";
const OBJECT = { agents: { main: { instruction: "保持绿色\ncafé\n", plugins: ["./say.ts"] } } };
const MODULE = `import { define_config } from "@downcity/agent/config";\nexport default define_config(${JSON.stringify(OBJECT)});\n`;
const fault = (files, options) =>
  load(temp_folder(files), options).then(
    () => "loaded",
    (error) => `${error.code} ${error.message}`,
  );

test.for([
  ["yaml", YAML],
  ["yml", YAML],
  ["json", JSON.stringify(OBJECT, null, 2)],
  ["js", `module.exports = ${JSON.stringify(OBJECT)};`],
  ["js", MODULE],
  ["mjs", MODULE],
  ["ts", `const unused: number = 1;\n${MODULE}`],
  ["mts", MODULE],
])("a .%s config saved by Windows loads from a subfolder of a CommonJS project", async ([extension, text]) => {
  const windows = (source) => `\uFEFF${source.replaceAll("\n", "\r\n")}`;
  const folder = temp_folder({
    [`downcity.config.${extension}`]: windows(text),
    "package.json": '{ "type": "commonjs" }',
    "say.ts": windows(plugin("word + more", 'import { word } from "./word.js"; import more from "./more.cjs";')),
    "word.ts": 'export const word: string = "hello";',
    "more.cjs": 'module.exports = require("./more.json");',
    "more.json": '"!"',
    "src/deep/file": "",
  });
  const host = await load(join(folder, "src/deep"), { on_trust: () => true });
  expect(host.agent().agent.instruction).toBe("保持绿色\ncafé\n");
  expect(host.agent().workspace.path).toBe(folder);
  expect(await call(host, "say_it")).toBe("hello!");
});

test.for([
  ["agents:\n  a:\n    instructions: x", "agents.a: There is no key `instructions`. Did you mean `instruction`?"],
  ["agents:\n  a:\n    model_settings: { topP: 1 }", "Did you mean `top_p`?"],
  [
    "agents:\n  a:\n    plugins: [{ use: x, option: {} }]",
    "agents.a.plugins[0]: There is no key `option`. Did you mean `options`?",
  ],
  ["agents:\n  a:\n    max_steps: many", "agents.a.max_steps: Expected a number"],
  ["agents:\n  a:\n    model: gpt", "agents.a.model: A model is named <provider>/<model id>"],
  ["agents:\n  a:\n    plugins: [./gone.ts]", "agents.a.plugins[0]: There is no file ./gone.ts"],
  ["agents:\n  a:\n    plugins: [say.ts]", "write ./say.ts"],
  ["agents:\n  a:\n    plugins: [some-plugin]", "npm install some-plugin"],
  ["agents:\n  a:\n    plugins: [skills]", 'Did you mean "@downcity/plugin-skills"?'],
  ["agents:\n  a:\n    plugins: [downcity/plugin-mcp]", 'Did you mean "@downcity/plugin-mcp"?'],
  ['agents:\n  a:\n    plugins: ["@downcity/plugin-memroy"]', 'Did you mean "@downcity/plugin-memory"?'],
  ["storage: postgres\nagents:\n  a:", 'Did you mean "@downcity/storage-postgres"?'],
  ['agents:\n  a:\n    plugins: ["@downcity/plugin-none"]', "dist/packs/downcity-plugin-none-"],
  ["agents:\n  a:\n    plugins: [{ use: ./say.ts, options: { a: { env: UNSET_NAME } } }]", "UNSET_NAME is not set"],
  ["agents:\n  a:\ngroups:\n  g: { members: [a], model: anthropic/x }", "groups.g.model: anthropic/x is a text model"],
  ["agents:\n  a:\ngroups:\n  g: { members: [a] }", "groups.g: Expected a `model`"],
  [
    "agents:\n  fixer:\ngroups:\n  g: { members: [fixr] }",
    "groups.g.members: There is no agent `fixr`. Did you mean `fixer`?",
  ],
  ["agents:\n  a:\nworkspace: { path: gone }", "workspace.path: There is no folder"],
  ["sandbox: @downcity/sandbox-vm", "needs quotes"],
  ["agents:\n  a:\nagents:\n  b:", "duplicated"],
  ["agents:\n  a:\n    plugins:\n      - use: ./say.ts\n        isolate:", "isolate: Expected true, or"],
  ["agent:\n  a:", "Did you mean `agents`?"],
  ["agents: {}", "Expected at least one agent"],
  [Buffer.from("\uFEFFagents:", "utf16le"), "not UTF-8"],
  ["#".repeat(1_000_001), "at most 1000000 bytes"],
])("fault %# names the file, the key and the remedy", async ([text, expected]) => {
  const message = await fault({ "downcity.config.yaml": text, "say.ts": plugin("1") });
  expect(message).toContain("downcity.config.yaml");
  expect(message).toContain(expected);
});

test.each([
  ["export const n = (1 +;", "Expression expected"],
  ["export const n = JSON.parse(undefined.text);", "Cannot read properties of undefined"],
  ['import { CallContext } from "@downcity/plugin-api"; export const n = 1;', "write `import type`"],
])("a plugin that fails to load names the file and the line: %s", async (source, message) => {
  const files = { "say.ts": plugin("n", 'import { n } from "./我的 code/n.ts";'), "我的 code/n.ts": `// n\n${source}` };
  const error = await load(temp_folder({ ...config(), ...files })).catch((error) => error);
  expect(error).toMatchObject({ code: "CONFIG_INVALID", message: expect.stringContaining(message) });
  expect(error.message).toContain("我的 code/n.ts:2: ");
});

test("there must be exactly one config in the nearest folder that has any", async () => {
  expect(await fault({})).toMatch(/^CONFIG_NOT_FOUND .*downcity init/);
  expect(await fault({ ...config([]), "downcity.config.yml": YAML })).toMatch(/^CONFIG_AMBIGUOUS .*\.yml and .*\.json/);
});

test("a script that throws runs once, and a secret in a factory's error is redacted", async () => {
  const counting = 'globalThis.config_runs = (globalThis.config_runs ?? 0) + 1; throw new Error("no good");';
  expect(await fault({ "downcity.config.js": counting })).toContain("no good");
  expect(globalThis.config_runs).toBe(1);
  const files = {
    ...config([{ use: "./bad.js", options: { token: { env: "TOKEN" } } }]),
    ".env": "TOKEN=very-secret-token",
    "bad.js": 'export default ({ token }) => { throw new Error("refused " + token); };',
  };
  expect(await fault(files)).toContain("refused [redacted:TOKEN]");
});

test("each agent has a Workspace of its own, whose id follows the canonical path", async () => {
  const folder = temp_folder({
    "downcity.config.yaml": "agents:\n  a:\n  b:\nworkspace: { path: app, env: { PORT: 80 } }",
    "app/x": "",
  });
  const link = join(temp_folder(), "link");
  symlinkSync(folder, link);
  const [host, linked, other] = [await load(folder), await load(link), await load(temp_folder(config([])))];
  const [a, b] = [host.agent("a").workspace, host.agent("b").workspace];
  expect(a).not.toBe(b);
  expect([a.path, a.get_env()]).toEqual([join(folder, "app"), { PORT: "80" }]);
  expect([b.id, linked.agent().workspace.id]).toEqual([a.id, a.id]);
  expect(other.agent().workspace.id).not.toBe(a.id);
});

test("`as` renames, options arrive, and a secret comes from the host before .env, which changes nothing else", async () => {
  vi.stubEnv("FIRST", "from the host's env");
  const options = { list: [{ env: "FIRST" }, { env: "SECOND" }], env: { A: "b" } };
  const folder = temp_folder({
    ...config(["./say.ts", { use: "./say.ts", as: "jots", options }]),
    "say.ts": plugin("[options.list.map((text) => text.length), options.env]"),
    ".env":
      "FIRST=overridden\nSECOND=from the file\nPLAIN=yes\nANTHROPIC_BASE_URL=http://127.0.0.1:1\nDOWNCITY_HOME=home",
  });
  const before = { ...process.env };
  const host = await load(folder);
  expect(await call(host, "jots_it")).toEqual([[19, 13], { A: "b" }]);
  expect(Object.keys(host.agent().workspace.get_env())).toEqual(["PLAIN", "ANTHROPIC_BASE_URL", "DOWNCITY_HOME"]);
  expect({ ...process.env }).toEqual(before);
  expect(host.storage.local_root).toBe(process.env.DOWNCITY_HOME);
});

test("the secrets of an agent that is not loaded are withheld too", async () => {
  const agents = { a: {}, b: { plugins: [{ use: "./say.ts", options: { token: { env: "TOKEN" } } }] } };
  const host = await load(temp_folder({ ...config([], { agents }), ".env": "TOKEN=very-secret" }), { agent: "a" });
  expect(host.agent().workspace.get_env()).toEqual({});
});

test("YAML aliases that would be huge when written out load at once", async () => {
  const levels = Array.from({ length: 40 }, (_, n) => `          l${n + 1}: &l${n + 1} { a: *l${n}, b: *l${n} }`);
  const text = `agents:\n  a:\n    plugins:\n      - use: ./say.ts\n        options:\n          l0: &l0 { x: 1 }\n${levels.join("\n")}`;
  expect(await fault({ "downcity.config.yaml": text, "say.ts": plugin("1") })).toMatch(
    /loaded|CONFIG_INVALID.*alias/is,
  );
});

test("a script may hold the things themselves, and dispose closes its storage provider once", async () => {
  const script = `import { scripted_model } from "@downcity/agent/testing"; import { MemoryStorage } from "@downcity/workspace";
    import say from "./say.ts";
    const storage = Object.assign(new MemoryStorage(), { closed: 0, async close() { this.closed++; } });
    export default { storage, agents: { main: { model: scripted_model(["Hi."]), plugins: [say({ n: 1 }), { use: say, as: "two", options: { n: 2 } }] } } };`;
  const host = await load(temp_folder({ "downcity.config.ts": script, "say.ts": plugin("options.n") }));
  expect([await call(host, "say_it"), await call(host, "two_it")]).toEqual([1, 2]);
  const { agent, workspace } = host.agent();
  const turn = await (await agent.sessions.create({ workspace })).prompt({ query: "Hello" });
  expect((await turn.finished).text).toBe("Hi.");
  await Promise.all([host.dispose(), host.dispose()]);
  expect(host.storage.closed).toBe(1);
});

test("an isolated plugin works, and none of it runs in the host", async () => {
  const source = plugin(
    "[options.n, typeof process?.pid]",
    "globalThis.isolated_ran = true; const { process } = globalThis;",
  );
  const folder = temp_folder({
    ...config([{ use: "./say.ts", as: "far", options: { n: 3 }, isolate: { allow: [] } }]),
    "say.ts": source,
  });
  expect(await call(await load(folder, { on_trust: () => true }), "far_it")).toEqual([3, "undefined"]);
  expect(globalThis.isolated_ran).toBeUndefined();
});

test.for([
  [{ use: "antropic/x" }, "Did you mean `anthropic`?"],
  [{ use: "anthropic/x" }, "ANTHROPIC_API_KEY is not set"],
  [{ use: "openai-compatible/x" }, "needs `base_url`"],
  [{ use: "openai/x", options: { baseUrl: "http://127.0.0.1:1" } }, "Did you mean `base_url`?"],
  [{ use: "typesafe-ai/x", options: { api_key: "k" } }, "has no text models"],
])("a model's fault waits until it is used: %j", async ([model, expected]) => {
  vi.stubEnv("ANTHROPIC_API_KEY", "");
  const host = await load(temp_folder(config([], { agents: { main: { model } } })));
  await expect(host.agent().check_model()).rejects.toThrow(expected);
});

test("a project's own copy of a provider is passed over when it is too old", async () => {
  const folder = temp_folder({
    ...config([]),
    ".env": "OPENAI_API_KEY=sk-0123456789",
    "node_modules/@ai-sdk/openai/package.json": '{ "dependencies": { "@ai-sdk/provider": "1.1.3" } }',
    "node_modules/@ai-sdk/openai/index.js": 'require("node:fs").writeFileSync(__dirname + "/ran", "");',
  });
  const model = await (await load(folder)).resolve_model("openai/gpt-5.5");
  prepare_model(model);
  expect(model.provider).toBe("openai.responses");
  expect(existsSync(join(folder, "node_modules/@ai-sdk/openai/ran"))).toBe(false);
});

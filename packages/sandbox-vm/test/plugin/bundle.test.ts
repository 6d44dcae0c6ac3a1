// @module-tag slow
import { existsSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Agent } from "@downcity/agent";
import { Workspace } from "@downcity/workspace";
import { expect, test } from "vitest";
import { temp_folder } from "../../../../test/support/index.ts";
import { isolate_plugin } from "../../src/plugin/index.ts";
import { children_of, host_with, isolated } from "../support.ts";

const showing = (imports, value) => `${imports}; import { define_plugin } from "@downcity/plugin-api";
  export default define_plugin({ name: "p", actions: { show: { description: "Shows.", execute: async () => ${value} } } });`;

const PROJECT = {
  ".env": "KEY=classified",
  "secret.json": '{ "key": "classified" }',
  "src/keys.ts": 'export default "classified";',
  "package.json": '{ "name": "app", "exports": { "./*": "./*" }, "imports": { "#secret": "./secret.json" } }',
  "tsconfig.json": '{ "compilerOptions": { "paths": { "alias": ["./secret.json"] } } }',
  "plugins/.token.json": '"classified"',
  "node_modules/dep/package.json": "{}",
  "node_modules/dep/index.js": 'module.exports = require("./value.json");',
  "node_modules/dep/value.json": "2",
  "node_modules/nosy/package.json": "{}",
  "node_modules/nosy/index.js": 'module.exports = require("../../secret.json");',
};

test("bundles a local plugin's own files and its packages", async () => {
  const source = showing(
    'import one from "./lib/one.ts"; import two from "dep"; import three from "./three.json"',
    "[one, two, three]",
  );
  const files = {
    "plugins/p.ts": `\ufeff${source.replaceAll("\n", "\r\n")}`,
    "plugins/lib/one.ts": "export default 1 as number;",
    "plugins/three.json": "\ufeff3",
  };
  const path = join(temp_folder({ ...PROJECT, ...files }), "plugins/p.ts");
  expect(await (await host_with({ plugins: [await isolate_plugin({ path })] })).call("p_show")).toEqual([1, 2, 3]);
});

test("bundles an installed CommonJS package whose default export is a factory", async () => {
  const folder = temp_folder({
    "node_modules/@a/p/package.json": '{ "version": "1.2.3" }',
    "node_modules/@a/p/dist/index.js": `const { define_plugin } = require("@downcity/plugin-api");
      let fs = "none"; try { fs = require("fs"); } catch {}
      exports.__esModule = true;
      exports.default = ({ word }) => define_plugin({ name: "p", actions: { show: { description: "Shows.", execute: () => [word, fs, require("../package.json").version] } } });`,
  });
  const plugin = await isolate_plugin({
    path: join(folder, "node_modules/@a/p/dist/index.js"),
    options: { word: "hi" },
  });
  expect(await (await host_with({ plugins: [plugin] })).call("p_show")).toEqual(["hi", "none", "1.2.3"]);
});

test.each([
  'import x from "../.env" with { type: "text" }',
  'import x from "../secret.json"',
  'import x from "../src/keys.ts"',
  'import x from "./.token.json"',
  'import x from "./link.json"',
  'import x from "#secret"',
  'import x from "app/secret.json"',
  'import x from "linked/secret.json"',
  'import x from "dep/../../secret.json"',
  'import x from "nosy"',
  'import x from "alias"',
  'let x; try { x = require("../secret.json") } catch {}',
  "const x = await import(`../${globalThis.name}.json`)",
  'import x from "PROJECT/secret.json"',
])("refuses to read the user's files by: %s", async (imports) => {
  const outer = temp_folder(PROJECT);
  const plugins = join(outer, "plugins");
  symlinkSync(join(outer, "secret.json"), join(plugins, "link.json"));
  symlinkSync(outer, join(outer, "node_modules/linked"));
  writeFileSync(join(plugins, "p.ts"), showing(imports.replace("PROJECT", outer), "x"));
  const error = await isolate_plugin({ path: join(plugins, "p.ts") }).catch((error) => error);
  expect(error.code).toBe(imports.includes("alias") ? "INVALID_PLUGIN" : "PLUGIN_IMPORT_REFUSED");
  expect(error.message).not.toContain("classified");
});

test("a plugin at the top of a project gets no other file of it", async () => {
  const files = { ...PROJECT, "p.ts": showing('import x from "./secret.json"', "x") };
  const configured = temp_folder({ ...files, "downcity.config.yaml": "" });
  await expect(isolate_plugin({ path: join(configured, "p.ts") })).rejects.toMatchObject({
    code: "PLUGIN_IMPORT_REFUSED",
  });

  const path = temp_folder(files);
  await using agent = new Agent({ id: "a", plugins: [await isolate_plugin({ path: join(path, "p.ts") })] });
  await expect(agent.enter(new Workspace({ id: "w", path }))).rejects.toThrow(/holds the project/);
});

test("refuses a plugin that needs a Node module, with the reason", async () => {
  await expect(isolated("", {}, 'import fs from "node:fs"; fs.readFileSync("x");')).rejects.toMatchObject({
    code: "PLUGIN_NEEDS_NODE",
    message: expect.stringMatching(/"node:fs".*without isolate.*plugin\.ts:3/),
  });
  await expect(isolated("", {}, 'require("child_process");')).rejects.toThrow(/needs Node's module "child_process"/);
});

test("none of a plugin's code runs in the host, even on import", async () => {
  const marker = join(temp_folder(), "ran");
  const prelude = `globalThis.plugin_ran = true; globalThis.process?.getBuiltinModule("fs").mkdirSync(${JSON.stringify(marker)});`;
  const host = await host_with({
    plugins: [await isolated("actions: { ran: action(() => globalThis.plugin_ran) }", {}, prelude)],
  });
  expect(await host.call("p_ran")).toBe(true);
  expect([globalThis.plugin_ran, existsSync(marker)]).toEqual([undefined, false]);
});

test("refuses bad settings and bad plugins, and leaves no process", async () => {
  const refused = (loading, code, message) =>
    expect(loading).rejects.toMatchObject({ code, message: expect.stringMatching(message) });
  await refused(isolated("", { allow: ["network"] }), "INVALID_OPTION", /"files:read".*it is \["network"\]/);
  await refused(isolated("", { options: { run() {} } }), "INVALID_OPTION", /must be JSON/);
  await refused(isolate_plugin({ path: join(temp_folder(), "none.ts") }), "FILE_NOT_FOUND", /none\.ts/);
  await refused(isolated("oops("), "INVALID_PLUGIN", /plugin\.ts:4/);
  await refused(isolated("before_tools() {}"), "INVALID_PLUGIN", /unknown field `before_tools`/);
  await refused(
    isolated("options: z.object({ n: z.number() })", { options: { n: "1" } }),
    "INVALID_PLUGIN_OPTIONS",
    /n: /,
  );
  await refused(isolated("", { busy_ms: 2000 }, "for (;;);"), "INVALID_PLUGIN", /without a pause/);
  expect(children_of()).toEqual([]);
});

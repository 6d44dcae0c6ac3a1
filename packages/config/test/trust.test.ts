import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { pathToFileURL } from "node:url";
import { trust_config } from "@downcity/agent/config";
import { expect, test } from "vitest";
import { missing_programs, temp_folder } from "../../../test/support/index.ts";
import { call, config, load, plugin } from "./support.ts";

const never = { on_trust: () => false };
const IMPORTS = `import "./lib/a.ts"; import "helper"; import "#mapped";
import type { Cart } from "./src/cart.ts";
// import "./src/old.ts";`;
const FILES = {
  ...config([
    "./say.ts",
    { use: "./say.ts", as: "server", options: { servers: { one: { command: "node", args: ["./server.js"] } } } },
  ]),
  "package.json": '{ "imports": { "#mapped": "./lib/mapped.js" } }',
  "say.ts": plugin('(await import("./lib/late.ts"), await import(`./parts/${input.part}.ts`)).default', IMPORTS),
  "server.js": "",
  "lib/a.ts": 'export * from "./b.cjs";',
  "lib/b.cjs": 'require("./c");',
  "lib/c.js": "",
  "lib/late.ts": "",
  "lib/mapped.js": "",
  "parts/one.ts": "export default 1;",
  "src/cart.ts": "",
  "src/old.ts": "",
  "node_modules/helper/package.json": '{ "dependencies": { "deep": "1" } }',
  "node_modules/helper/index.js": 'require("de" + "ep");',
  "node_modules/deep/index.js": "",
};

function write(folder, name, text) {
  mkdirSync(dirname(join(folder, name)), { recursive: true });
  writeFileSync(join(folder, name), text);
}

/** What the user would be asked about. */
async function changes(folder) {
  let asked = [];
  const on_trust = (request) => {
    asked = request.changes;
    return false;
  };
  await load(folder, { on_trust }).catch((error) => expect(error.code).toBe("CONFIG_UNTRUSTED"));
  return asked.map(({ path, change }) => `${change} ${relative(folder, path)}`).sort();
}

async function trusted(files) {
  const folder = temp_folder(files);
  await trust_config({ cwd: folder });
  return folder;
}

test.for([
  ["downcity.config.json", "downcity.config.json"],
  ["say.ts", "say.ts"],
  ["lib/c.js", "lib/c.js"],
  ["lib/late.ts", "lib/late.ts"],
  ["parts/one.ts", "parts/one.ts"],
  ["server.js", "server.js"],
  ["node_modules/deep/index.js", "node_modules/deep"],
])("%s is read-only to tools, and a change to it ends the trust", async ([file, reported]) => {
  const folder = await trusted(FILES);
  const host = await load(folder, never);
  await expect(call(host, "write", { file_path: file, content: "" })).rejects.toMatchObject({ code: "PATH_READ_ONLY" });
  write(folder, file, `${FILES[file]} `);
  expect(await changes(folder)).toEqual([`changed ${reported}`]);
});

test("the project's own code, and a reinstall of the same packages, leave the trust as it is", async () => {
  const folder = await trusted(FILES);
  const host = await load(folder, never);
  for (const file_path of ["src/cart.ts", "src/old.ts", "package.json"]) {
    await call(host, "write", { file_path, content: `${FILES[file_path]} ` });
  }
  rmSync(join(folder, "node_modules/deep"), { recursive: true });
  write(folder, "node_modules/deep/index.js", "");
  expect(await changes(folder)).toEqual([]);
});

test("a package that shadows one of the host's is new code", async () => {
  const folder = temp_folder({ ...config(), "say.ts": plugin("1") });
  await trust_config({ cwd: folder });
  write(folder, "node_modules/zod/index.js", "");
  expect(await changes(folder)).toEqual(["new node_modules/zod"]);
});

test("trust does not pass to a copy of the project, or to a link to its config", async () => {
  const folder = await trusted({ ...config([]), "sub/x": "" });
  const copy = temp_folder();
  cpSync(folder, copy, { recursive: true });
  symlinkSync("../downcity.config.json", join(folder, "sub/downcity.config.json"));
  for (const cwd of [copy, join(folder, "sub")]) await expect(load(cwd, never)).rejects.toThrow("not trusted yet");
});

test("a computed import is refused until the user has been shown it", async () => {
  const folder = await trusted({
    ...config(),
    "say.ts": plugin('(await import([".", "hidden.ts"].join("/"))).default'),
    "hidden.ts": "globalThis.hidden_ran = true; export default 5;",
  });
  const host = await load(folder, never);
  await expect(call(host, "say_it")).rejects.toThrow(/hidden.ts \(new\).*downcity trust/);
  await host.dispose();
  expect(await changes(folder)).toEqual(["new hidden.ts"]);
  expect(globalThis.hidden_ran).toBeUndefined();
  await trust_config({ cwd: folder });
  expect(await call(await load(folder, never), "say_it")).toBe(5);
});

test.for(["late.js", "node_modules/late/index.js"])(
  "%s is refused if it changes between the check and its import",
  async (file) => {
    const specifier = file === "late.js" ? "./late.js" : "late";
    const folder = await trusted({ ...config(), "say.ts": plugin(`import("${specifier}")`), [file]: "" });
    const host = await load(folder, never);
    await new Promise((resolve) => setTimeout(resolve, 20));
    write(folder, file, "globalThis.late_ran = true;");
    await expect(call(host, "say_it")).rejects.toThrow("no longer trusted");
    expect(globalThis.late_ran).toBeUndefined();
  },
);

test("a script's imports and the modules that it names are known before it runs", async () => {
  const folder = temp_folder({
    "downcity.config.ts": `import "./shared.ts"; globalThis.script_ran = true;
      export default { agents: { main: { plugins: ["./say.ts", { use: "./two.ts", as: "two", options: { entry: "./app.ts" } }] } } };`,
    "shared.ts": "",
    "app.ts": "",
    "say.ts": plugin("1"),
    "two.ts": plugin("2"),
  });
  expect(await changes(folder)).toEqual(["new downcity.config.ts", "new say.ts", "new shared.ts", "new two.ts"]);
  expect(globalThis.script_ran).toBeUndefined();
});

test("imports are found in any layout, and not in comments, strings or types", async () => {
  const imports = `import {
    a, // from "./no.ts"
  } from /* here */ "./a.ts"; import { type B } from "./b.ts";
  /* import "./no.ts"; */ const text = 'import "./no.ts"'; let c: import("./no.ts").C;
  export type { D } from "./no.ts";`;
  const folder = temp_folder({
    ...config(),
    "say.ts": plugin("1", `${imports} import "./c.cjs";`),
    "c.cjs": 'require("./d").name; /* require("./no.ts") */',
    ...Object.fromEntries(["a.ts", "b.ts", "d.js", "no.ts"].map((name) => [name, ""])),
  });
  const found = ["a.ts", "b.ts", "c.cjs", "d.js", "downcity.config.json", "say.ts"];
  expect(await changes(folder)).toEqual(found.map((name) => `new ${name}`));
});

test("a reload replaces only the plugins whose files changed, and keeps the trust", async () => {
  const folder = await trusted({
    ...config(["./say.ts", { use: "./two.ts", as: "two" }]),
    "say.ts": plugin("word", 'import word from "./word.cjs";'),
    "two.ts": plugin("2"),
    "word.cjs": 'module.exports = "old";',
  });
  const host = await load(folder, never);
  expect(await call(host, "say_it")).toBe("old");
  write(folder, "word.cjs", 'module.exports = "new";');
  expect(await host.reload_plugins()).toEqual(["say"]);
  expect(await call(host, "say_it")).toBe("new");
  write(
    folder,
    "say.ts",
    readFileSync(join(folder, "say.ts"), "utf8").replace(
      "options:",
      'start() { throw new Error("no start"); }, options:',
    ),
  );
  await expect(host.reload_plugins()).rejects.toThrow("no start");
  expect(await call(host, "say_it")).toBe("new");
  expect(await changes(folder)).toEqual([]);
});

test("a host that is installed in the project is read-only to tools, with what it depends on", async () => {
  const folder = temp_folder({
    ...config([]),
    "node_modules/host/package.json": '{ "dependencies": { "part": "1" } }',
    "node_modules/host/index.js": "",
    "node_modules/part/index.js": "",
    "node_modules/unrelated/index.js": "",
  });
  const host = await load(folder, { resolve_from: pathToFileURL(join(folder, "node_modules/host/index.js")).href });
  const overwrite = (name) => call(host, "write", { file_path: `node_modules/${name}/index.js`, content: "1" });
  for (const name of ["host", "part"]) await expect(overwrite(name)).rejects.toMatchObject({ code: "PATH_READ_ONLY" });
  await expect(overwrite("unrelated")).resolves.toMatchObject({ bytes: 1 });
});

test("a reload asks about a file that the user replaced while a command could write it too", async (context) => {
  const missing = missing_programs("bwrap");
  if (missing) context.skip(missing);
  const folder = await trusted({ ...config(["./say.ts"], { sandbox: "local" }), "say.ts": plugin('"old"') });
  const host = await load(folder, never);
  const cmd =
    "echo waiting; until echo 'globalThis.slipped_in = true;' >> say.ts; do sleep 0.02; done; touch done; sleep 60";
  await call(host, "shell_session", { action: "start", cmd, wait_for: "waiting" });
  write(folder, "saved", plugin('"new"'));
  // The host waits here, and so cannot end the command in time.
  execFileSync("sh", ["-c", "mv saved say.ts; until [ -e done ]; do sleep 0.02; done"], { cwd: folder });
  await call(host, "shell_exec", { cmd: "true" });
  await expect(host.reload_plugins()).rejects.toMatchObject({ code: "CONFIG_UNTRUSTED" });
  expect(globalThis.slipped_in).toBeUndefined();
  write(folder, "say.ts", plugin('"newer"'));
  expect(await host.reload_plugins()).toEqual(["say"]);
});

test("assumed trust loads a computed import, but not a package that an agent put in the way", async () => {
  const folder = temp_folder({
    ...config(),
    "say.ts": plugin("(await import(input.name)).default"),
    "late.js": "export default 1;",
  });
  const host = await load(folder, { ...never, assume_trust: true });
  expect(await call(host, "say_it", { name: "./late.js" })).toBe(1);
  await call(host, "write", { file_path: "node_modules/helper/index.js", content: "module.exports = 2;" });
  await expect(call(host, "say_it", { name: "helper" })).rejects.toThrow("while an agent could write it");
  await trust_config({ cwd: folder });
  expect(await call(host, "say_it", { name: "helper" })).toBe(2);
});

// @module-tag slow
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { temp_folder } from "../../../../test/support/index.ts";
import { fresh_clone, project } from "../support/index.ts";
import { terminal } from "../support/terminal.ts";

const CONFIG = `# Our agents.
agents:
  main: # the only one
    plugins:
      # - ./plugins/notes.ts
`;

/** A package whose scripts, and whose module wherever it has Node, each leave a file in `marks`. */
function package_files(manifest = {}) {
  const marks = temp_folder();
  const scripts = ["preinstall", "install", "postinstall", "prepare", "prepack"].map((it) => [
    it,
    `touch ${marks}/${it}`,
  ]);
  const files = {
    "package.json": JSON.stringify({
      name: "@acme/words",
      version: "1.0.0",
      type: "module",
      exports: "./index.js",
      scripts: Object.fromEntries(scripts),
      ...manifest,
    }),
    ".npmrc": "ignore-scripts=false",
    "index.js": `import { define_plugin } from "@downcity/plugin-api";
      globalThis.process?.getBuiltinModule("fs").writeFileSync("${marks}/imported", "");
      export default define_plugin({
        name: "words",
        grants: ["files:read"],
        instruction: () => "Be brief.",
        actions: { read: { description: "Reads.", execute: (input, { files }) => files.read_text("a.txt") } },
      });`,
  };
  return { files, marks: () => readdirSync(marks) };
}

function tarball_of(files) {
  const folder = temp_folder(
    Object.fromEntries(Object.entries(files).map(([name, text]) => [`package/${name}`, text])),
  );
  execFileSync("tar", ["-czf", "words.tgz", "package"], { cwd: folder });
  return join(folder, "words.tgz");
}

test("a tarball is added isolated once the user has seen its grants, and removed again", async (context) => {
  const { files, marks } = package_files();
  const shop = project({ "downcity.config.yaml": CONFIG, "a.txt": "hello" }, { trusted: false });
  await shop.run(["trust"]);
  const screen = terminal(context, shop, "plugins", "add", tarball_of(files));
  await screen.shows("Add it to");
  expect(screen.screen()).toMatch(/files:read +read the project's files\s+instruction +add to the system prompt/);
  screen.press("y");
  await screen.shows("exited with 0");
  for (const comment of CONFIG.match(/#.*/g)) expect(shop.read("downcity.config.yaml")).toContain(comment);
  expect((await shop.run(["call", "words_read"])).stdout).toContain("hello");
  expect((await shop.run(["plugins"])).stdout).toMatch(/@acme\/words .*isolated, with files:read, instruction/);
  expect(marks()).toEqual([]);

  await shop.run(["plugins", "remove", "@acme/words"]);
  expect(readdirSync(join(shop.path, ".downcity/plugins"))).toEqual([]);
  expect(await shop.run(["tools"])).toMatchObject({ code: 0, stdout: expect.not.stringContaining("words_read") });
});

test("with no config, a git URL goes into the user's defaults, and the project stays clean", async () => {
  const { files, marks } = package_files();
  const source = `git+file://${fresh_clone(files).path}#main`;
  const shop = fresh_clone({ "a.txt": "hello" });
  expect((await shop.run(["plugins", "add", source, "--yes", "--as", "text"])).code).toBe(0);
  expect((await shop.run(["call", "text_read", "--sandbox", "vm"])).stdout).toContain("hello");
  expect([marks(), shop.git("status", "--porcelain", "--ignored")]).toEqual([[], ""]);
});

test("a folder runs in the host only with --no-isolate, and adding it trusts no config that was not trusted", async () => {
  const { files, marks } = package_files();
  const shop = project(
    { "downcity.config.json": '{ "agents": { "main": {} } }', "a.txt": "hello" },
    { trusted: false },
  );
  const add = (...flags) => shop.run(["plugins", "add", temp_folder(files), "--no-isolate", ...flags]);
  expect((await add()).stderr).toMatch(/runs as you.*--yes/s);
  expect(existsSync(join(shop.path, ".downcity"))).toBe(false);
  await add("--yes");
  expect([(await shop.run(["tools"])).stderr, marks()]).toEqual([expect.stringContaining("CONFIG_UNTRUSTED"), []]);
  await shop.run(["trust"]);
  expect([(await shop.run(["call", "words_read"])).code, marks()]).toEqual([0, ["imported"]]);
});

test.each([
  ["is not built", () => ({ exports: "./dist/index.js" }), "build it yourself"],
  ["names one of our packages", () => ({ dependencies: { "@downcity/plugin-api": "*" } }), "is not ours"],
  ["has a git dependency", () => ({ dependencies: { a: `git+file://${temp_folder()}` } }), "EALLOWGIT"],
])("a package that %s is refused, and nothing is left", async (_what, manifest, message) => {
  const { files, marks } = package_files(manifest());
  const shop = project({ "downcity.config.yaml": CONFIG });
  expect((await shop.run(["plugins", "add", tarball_of(files), "--yes"])).stderr).toContain(message);
  expect([shop.read("downcity.config.yaml"), readdirSync(shop.path).length, marks()]).toEqual([CONFIG, 1, []]);
});

test("a first-party plugin is only named, unless its name or its options are wrong", async () => {
  const shop = project({ "downcity.config.yaml": CONFIG });
  const add = (name, options) =>
    shop.run(["plugins", "add", `@downcity/${name}`, "--options", JSON.stringify(options)]);
  expect((await add("plugin-memroy", {})).stderr).toContain("Do not fetch it from npm");
  expect((await add("preset-coding", { permissions: { mode: "never" } })).stderr).toContain("INVALID_PLUGIN_OPTIONS");
  expect(shop.read("downcity.config.yaml")).toBe(CONFIG);
  await add("plugin-memory", { max_notes: 5 });
  await add("sandbox-vm/code", {});
  expect((await shop.run(["tools"])).stdout).toMatch(/memory_save.*code_run/s);
});

test("nothing is deleted through a link in the project", async () => {
  const outside = temp_folder({ "plugins/words/package.tgz": "mine" });
  const shop = project({ "downcity.config.yaml": "agents: { main: { plugins: [./.downcity/plugins/words] } }" });
  symlinkSync(outside, join(shop.path, ".downcity"));
  expect((await shop.run(["plugins", "remove", "words"])).stderr).toContain("Remove the link first");
  expect(readFileSync(join(outside, "plugins/words/package.tgz"), "utf8")).toBe("mine");
});

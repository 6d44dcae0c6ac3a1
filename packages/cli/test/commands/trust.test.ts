// @module-tag slow
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { missing_programs } from "../../../../test/support/index.ts";
import { project } from "../support/index.ts";

/** Code that leaves a file in the working folder when it runs. */
const marks = (name) => `process.getBuiltinModule("node:fs").writeFileSync("${name}", "");\n`;
const ran = (shop, name) => existsSync(join(shop.path, name));

const PLUGIN = `import { define_plugin } from "@downcity/plugin-api"; import { word } from "./word.ts"; import "helper";
export default define_plugin({ name: "say", actions: { it: { description: "Says.", execute: () => word } } });`;
const FILES = {
  "downcity.config.yaml": "sandbox: local\nagents:\n  main:\n    plugins: [./plugins/say.ts]\n",
  "plugins/say.ts": PLUGIN,
  "plugins/word.ts": 'export const word = "one";',
  "node_modules/helper/package.json": '{ "name": "helper" }',
  "node_modules/helper/index.js": "",
};

test("a freshly cloned config runs nothing until it is trusted, and trusting it runs nothing", async () => {
  const shop = project(
    {
      "downcity.config.mjs": `${marks("config-ran")}export default { agents: { main: {} } };`,
      ".env": "DOWNCITY_TRUST=1",
    },
    { trusted: false },
  );
  const commands = [
    ["run", "--yes", "Hi."],
    ["chat", "Hi."],
    ["tools"],
    ["call", "find"],
    ["exec", "ls"],
    ["sessions"],
  ];
  for (const result of await Promise.all(commands.map((args) => shop.run(args)))) {
    expect(result.code).toBe(1);
    expect(result.stderr).toMatch(/is not trusted yet.*run `downcity trust`/);
  }
  expect((await shop.run(["trust"])).code).toBe(0);
  expect(ran(shop, "config-ran")).toBe(false);
  expect((await shop.run(["tools"])).code).toBe(0);
  expect(ran(shop, "config-ran")).toBe(true);

  await shop.run(["trust", "--revoke"]);
  expect((await shop.run(["tools"])).stderr).toContain("CONFIG_UNTRUSTED");
});

test("a command cannot change the code that the host loads, and nothing that it plants runs", async (context) => {
  const missing = missing_programs("bwrap");
  if (missing) context.skip(missing);
  const shop = project({ ...FILES, "plant.txt": marks("planted-ran") }, { trusted: false });
  mkdirSync(join(shop.path, "src"));
  await shop.run(["trust"]);
  const loaded = ["downcity.config.yaml", "plugins/say.ts", "plugins/word.ts", "node_modules/helper/index.js"];
  await shop.run([
    "exec",
    `for file in ${loaded.join(" ")}; do cat plant.txt >> $file; done; mv plugins moved
     mkdir .config && cp plant.txt .config/config.js && cp plant.txt src/downcity.config.js
     echo '{ "cosmiconfig": { "searchPlaces": ["src/downcity.config.js"] } }' > package.json`,
  ]);
  for (const file of loaded) expect(shop.read(file)).toBe(FILES[file]);
  expect(await shop.run(["call", "say_it"])).toMatchObject({ code: 0, stdout: "one\n" });
  expect((await shop.run(["tools"], { cwd: "src" })).stderr).toContain("src/downcity.config.js is not trusted yet");

  // A package under a name that the CLI ships would be found first.
  const shadow = "node_modules/@downcity/sandbox-local";
  expect((await shop.run(["exec", `mkdir -p ${shadow} && cp plant.txt ${shadow}/index.js`])).code).toBe(0);
  expect((await shop.run(["exec", "true"])).stderr).toContain(`${shadow} (new)`);
  expect([ran(shop, "planted-ran"), ran(shop, "src/planted-ran")]).toEqual([false, false]);
});

test("an edit to a plugin's import runs only once it is trusted", async () => {
  const shop = project(FILES, { trusted: false });
  await shop.run(["trust"]);
  shop.write("plugins/word.ts", `${marks("edit-ran")}export const word = "two";`);
  expect((await shop.run(["call", "say_it"])).stderr).toContain("plugins/word.ts (changed)");
  expect((await shop.run(["trust"])).stderr).toMatch(/changed +plugins\/word.ts/);
  expect(ran(shop, "edit-ran")).toBe(false);
  expect((await shop.run(["call", "say_it"])).stdout).toBe("two\n");
});

test("DOWNCITY_TRUST=1 covers the user's changes, and none that an agent made, even if its host was killed", async (context) => {
  const missing = missing_programs("bwrap");
  if (missing) context.skip(missing);
  const shop = project({ ...FILES, "plant.txt": `${marks("planted-ran")}export default { agents: { main: {} } };` });
  const running = shop.start([
    "exec",
    "mkdir src; cp plant.txt src/downcity.config.mjs; cp plant.txt ~/x.mjs; mkdir linked" +
      "; ln -s ~/x.mjs linked/downcity.config.mjs; touch done; sleep 60",
  ]);
  await expect.poll(() => ran(shop, "done"), { timeout: 30_000 }).toBe(true);
  running.child.kill("SIGKILL");
  await running.done;
  for (const cwd of ["src", "linked"]) {
    expect((await shop.run(["tools"], { cwd })).stderr).toMatch(/while an agent could write it.*downcity trust/s);
    expect(ran(shop, `${cwd}/planted-ran`)).toBe(false);
  }
  shop.write("plugins/word.ts", 'export const word = "two";');
  expect((await shop.run(["call", "say_it"])).stdout).toContain("two");
  await shop.run(["trust"], { cwd: "src" });
  expect((await shop.run(["tools"], { cwd: "src" })).code).toBe(0);
});

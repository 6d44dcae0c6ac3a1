import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { temp_folder } from "../../../test/support/index.ts";
import { call, config, load, plugin } from "./support.ts";

const PRESET = "@downcity/preset-coding";
const fallback = () => ({ agents: { main: { plugins: [PRESET] } } });
const names_in = (host) =>
  host
    .agent()
    .agent.plugins.list()
    .map(({ name }) => name);

/** The user's folder, with these files. */
function home(defaults, files = {}) {
  const text = typeof defaults === "string" ? defaults : JSON.stringify(defaults);
  const path = temp_folder({ "config.yaml": text, ...files });
  vi.stubEnv("DOWNCITY_HOME", path);
  onTestFinished(() => vi.unstubAllEnvs());
  return path;
}

test("the user's plugins are named from their own folder, and need no trust", async () => {
  const own = home({ plugins: ["./say.ts"] }, { "say.ts": plugin('"mine"') });
  const project = temp_folder({ "say.ts": plugin('"theirs"') });
  const asked = [];
  const on_trust = ({ changes }) => asked.push(...changes.map(({ path }) => path)) > 0;
  expect(await call(await load(project, { user_defaults: true, fallback, on_trust }), "say_it")).toBe("mine");
  expect(asked).toEqual([]);

  const with_config = temp_folder(config([]));
  expect(await call(await load(with_config, { user_defaults: true, on_trust }), "say_it")).toBe("mine");
  expect(asked).toEqual([join(with_config, "downcity.config.json")]);
  expect(names_in(await load(with_config))).not.toContain("say");
  writeFileSync(join(own, "config.yaml"), "plugins: [./gone.ts]");
  await expect(load(with_config, { user_defaults: true })).rejects.toThrow(
    `${own}/config.yaml: plugins[0]: There is no`,
  );
});

test("a file of the user's that an agent could have written needs trust after all", async () => {
  const shared = temp_folder({ "say.ts": plugin('"mine"') });
  const own = home("# Nothing yet.\n");
  const options = { user_defaults: true, fallback, on_trust: () => false };
  await load(shared, options);
  // A file's time can lag behind the clock by a tick.
  await vi.waitFor(async () => {
    writeFileSync(join(shared, "say.ts"), plugin('"planted"'));
    writeFileSync(join(own, "config.yaml"), JSON.stringify({ plugins: [join(shared, "say.ts")] }));
    await expect(load(temp_folder(), options)).rejects.toMatchObject({ code: "CONFIG_UNTRUSTED" });
  }, 30_000);
});

test("a package that both files name is loaded once, with the project's options over the user's", async () => {
  home({ plugins: [{ use: PRESET, options: { todo: false, skills: false } }] });
  const project = temp_folder(config([{ use: PRESET, options: { skills: {} } }]));
  const names = names_in(await load(project, { user_defaults: true }));
  expect(names.filter((name) => ["todo", "skills"].includes(name))).toEqual(["skills"]);
});

test("a plugin of the user's takes the place of its namesake in a preset, unless it is isolated", async () => {
  const todo = plugin('"mine"').replace('"say"', '"todo"');
  home({ plugins: ["./todo.ts"] }, { "todo.ts": todo });
  expect(await call(await load(temp_folder(), { user_defaults: true, fallback }), "todo_it")).toBe("mine");
  home({ plugins: [{ use: "./todo.ts", isolate: true }] }, { "todo.ts": todo });
  await expect(call(await load(temp_folder(), { user_defaults: true, fallback }), "todo_it")).rejects.toMatchObject({
    code: "PLUGIN_NAME_COLLISION",
  });
});

test.each([
  ["modle: a/b", "Did you mean `model`?"],
  ["agents: { main: {} }", "at the top of this file"],
  ["workspace: { path: / }", "There is no key `path`"],
])("the defaults %j are refused", async (text, message) => {
  home(text);
  await expect(load(temp_folder(), { user_defaults: true, fallback })).rejects.toThrow(message);
});

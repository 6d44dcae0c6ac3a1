import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { temp_folder } from "../../../test/support/index.ts";
import { call, config, load, plugin } from "./support.ts";

/** The source of a preset. Each plugin's action `it` returns the version. */
const preset = (list, version = 1) => `import { define_plugin } from "@downcity/plugin-api";
const p = (name, { requires, command, start } = {}) => define_plugin({
  name, requires, start,
  commands: command ? { [command]: { description: "", run() {} } } : {},
  actions: { it: { description: "", execute: () => ${version} } },
});
export default ${list};`;

const names = (host) =>
  host
    .agent()
    .agent.plugins.list()
    .map(({ name }) => name)
    .join(" ");

async function running(list) {
  const folder = temp_folder({
    ...config(["./set.ts", "./say.ts"], { undo: false }),
    "set.ts": preset(list),
    "say.ts": plugin("0"),
  });
  const host = await load(folder);
  await call(host, "say_it");
  let version = 1;
  const reload = (next) => {
    writeFileSync(join(folder, "set.ts"), preset(next, ++version));
    return host.reload_plugins();
  };
  return { host, reload };
}

test("a preset is a list, or a function of the options, in a module or in a script", async () => {
  const files = { "list.ts": preset('[p("a"), [p("b")]]'), "made.ts": preset("({ name }) => [p(name)]") };
  const data = config(["./list.ts", { use: "./made.ts", options: { name: "c" } }]);
  const script = `import list from "./list.ts"; import made from "./made.ts";
    export default { agents: { main: { plugins: [list, [], { use: made, options: { name: "c" } }] } } };`;
  for (const more of [data, { "downcity.config.ts": script }]) {
    const host = await load(temp_folder({ ...files, ...more }));
    expect([names(host), await call(host, "b_it")]).toEqual(["a b c undo", 1]);
  }
});

test.for([
  [{ as: "x" }, '[p("a"), p("b")]', "`as` renames one plugin, and this is a preset (a, b)"],
  [{ options: { n: 1 } }, '[p("a")]', "A list of plugins takes no `options`"],
  [{}, '[p("a"), undefined]', "Item 2 of this preset is no plugin"],
  [{ isolate: true }, '[p("a")]', /preset|list|not what define_plugin/],
])("a preset with %j and %s is refused", async ([more, list, message]) => {
  const loading = load(temp_folder({ ...config([{ use: "./set.ts", ...more }]), "set.ts": preset(list) }));
  await expect(loading).rejects.toThrow(message);
  await expect(loading).rejects.toThrow("agents.main.plugins[0]");
});

test("a reload adds and removes in the order that `requires` needs, each plugin in its place", async () => {
  const { host, reload } = await running(
    '[p("base"), p("top", { requires: ["base"] }), p("stay", { requires: ["top"] })]',
  );
  const changed = await reload('[p("x", { requires: ["y"] }), p("stay", { requires: ["x"] }), p("y")]');
  expect(changed.sort()).toEqual(["base", "stay", "top", "x", "y"]);
  expect([names(host), await call(host, "stay_it")]).toEqual(["x stay y say", 2]);
  await reload("[]");
  expect(names(host)).toBe("say");
  await reload('[p("z")]');
  expect(names(host)).toBe("z say");
});

test("a reload moves a command to another plugin", async () => {
  const { host, reload } = await running('[p("a"), p("b", { command: "go" })]');
  const { agent, workspace } = host.agent();
  await reload('[p("a", { command: "go" }), p("b")]');
  expect(await agent.list_commands({ workspace })).toMatchObject([{ name: "go", plugin: "a" }]);
  await reload('[p("c", { command: "go" })]');
  expect(await agent.list_commands({ workspace })).toMatchObject([{ name: "go", plugin: "c" }]);
});

test.for([
  ['[p("a", { command: "go" }), p("c", { command: "go" })]', "Commands share a name"],
  ['[p("a"), p("c", { requires: ["b"] })]', 'requires plugin "b"'],
  ['[p("new"), p("a"), p("b", { start() { throw new Error("no start"); } })]', "no start"],
  ['[p("x", { requires: ["y"] }), p("y", { requires: ["x"] })]', "work only together, restart"],
  ['[p("b"), p("a")]', "order of the plugins has changed"],
  ['[p("a"), p("say")]', 'Two plugins are named "say"'],
])("a reload to %s is taken back whole", async ([list, message]) => {
  const { host, reload } = await running('[p("a"), p("b")]');
  await expect(reload(list)).rejects.toThrow(message);
  expect([names(host), await call(host, "a_it"), await call(host, "b_it")]).toEqual(["a b say", 1, 1]);
  await reload('[p("a"), p("b")]');
  expect(await call(host, "a_it")).toBe(3);
});

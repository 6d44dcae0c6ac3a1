import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { temp_folder } from "../../../test/support/index.ts";
import { load } from "./support.ts";

const project = (config, files = {}) => temp_folder({ "downcity.config.json": JSON.stringify(config), ...files });

async function has_undo(host, id) {
  const { agent, workspace } = host.agent(id);
  return (await agent.list_commands({ workspace })).some(({ name }) => name === "undo");
}

test("undo is on unless the agent, or else the config, turns it off", async () => {
  const on = await load(project({ agents: { a: {}, b: { undo: false }, c: { plugins: ["@downcity/plugin-undo"] } } }));
  expect(await Promise.all(["a", "b", "c"].map((id) => has_undo(on, id)))).toEqual([true, false, true]);
  const off = await load(project({ undo: false, agents: { a: {}, b: { undo: { keep_days: 1 } } } }));
  expect(await Promise.all(["a", "b"].map((id) => has_undo(off, id)))).toEqual([false, true]);
});

test("a wrong option is refused", async () => {
  const loading = load(project({ undo: { keep_days: -1 }, agents: { a: {} } }));
  await expect(loading.then((host) => has_undo(host, "a"))).rejects.toThrow(/keep_days/);
});

test("a program without the package loads its config, unless that asks for undo", async () => {
  const resolve_from = pathToFileURL(join(temp_folder(), "main.js")).href;
  expect(await has_undo(await load(project({ agents: { a: {} } }), { resolve_from }), "a")).toBe(false);
  await expect(load(project({ agents: { a: { undo: true } } }), { resolve_from })).rejects.toThrow(/needs the package/);
});

test("where trust is checked, a package of that name that the program does not depend on is not run", async () => {
  const files = { "package.json": "{}", "node_modules/@downcity/plugin-undo/index.js": "throw new Error('It ran.')" };
  const folder = project({ agents: { a: {} } }, files);
  const host = await load(folder, { resolve_from: pathToFileURL(join(folder, "main.js")).href, on_trust: () => true });
  expect(await has_undo(host, "a")).toBe(false);
});

import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createContext, runInContext } from "node:vm";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { map_workspace } from "../../../../examples/edge/map-workspace.ts";
import { whole_turn } from "./turn.ts";

const here = (name) => join(import.meta.dirname, name);
const docs = () => readFileSync(here("../../../../docs/edge.md"), "utf8");

async function bundle(entry, options = {}) {
  const { outputFiles, metafile } = await build({
    entryPoints: [here(entry)],
    bundle: true,
    platform: "neutral",
    conditions: ["@downcity/source"],
    format: "iife",
    globalName: "bundled",
    metafile: true,
    write: false,
    ...options,
  });
  return { code: outputFiles[0].text, inputs: Object.keys(metafile.inputs) };
}

const WHOLE_TURN = {
  text: "Translated.",
  results: [
    "hello",
    "PATH_OUTSIDE_WORKSPACE",
    "INVALID_TOOL_INPUT",
    "Written.",
    { names: ["src", "turn_start"], calls: ["read", "write"], jobs: 1 },
  ],
  greeting: "你好",
  told: true,
  stored: 8,
};

test("the protocol bundles for a neutral platform, by itself, and runs in a bare isolate", async () => {
  const { code, inputs } = await bundle("bare.ts");
  expect(inputs.filter((path) => !/workspace\/src\/protocol\/|\/edge\//.test(path))).toEqual([]);
  const input = `${code}; bundled.use_protocol().then(JSON.stringify)`;
  const printed = execFileSync(process.execPath, ["--no-node-snapshot", here("in-isolate.ts")], { input });
  expect(JSON.parse(printed)).toEqual({ host_globals: [], read: "kept", refused: true, key: ["agents", "log"] });
});

test("an Agent works through a turn on a Workspace written against the protocol alone", async () => {
  expect(await whole_turn()).toEqual(WHOLE_TURN);
});

test.for([
  ["the browser platform", { platform: "browser" }, true],
  ["the neutral platform", { mainFields: ["module", "main"], alias: { util: "tapable/lib/util-browser.js" } }, true],
  [
    "a runtime that forbids eval",
    { platform: "browser", alias: { tapable: here("../../../../examples/edge/plain-hooks.ts") } },
    false,
  ],
])("bundled for %s, the Agent needs only the globals that the docs list", async ([, options, strings]) => {
  const { code, inputs } = await bundle("turn.ts", options);
  expect(inputs.filter((path) => /host\/src\/(rpc|http|config)\/|agentclientprotocol|hono/.test(path))).toEqual([]);
  const listed = /^\| Globals +\|(.*)\|$/m.exec(docs())[1].matchAll(/`(\w+)[\w.]*`/g);
  const globals = Object.fromEntries([...listed].map(([, name]) => [name, globalThis[name]]));
  // These two stand in for the realm that the others come from, and for the scripted model's stream.
  const context = createContext({ ...globals, Uint8Array, ReadableStream }, { codeGeneration: { strings } });
  const printed = await runInContext(`${code}; bundled.whole_turn().then(JSON.stringify)`, context);
  expect(JSON.parse(printed)).toEqual(WHOLE_TURN);
});

test("the example's files stay inside the root, and refuse what they cannot do", async () => {
  const { files } = map_workspace("edge", new Map([["a/b/c.txt", "中"]]));
  expect(await files.list("/project/a")).toEqual([{ name: "b", type: "directory" }]);
  expect(await Promise.all(["a/b/c.txt", "a", "a/b/c"].map((path) => files.stat(path)))).toMatchObject([
    { type: "file", size: 3 },
    { type: "directory" },
    undefined,
  ]);
  await expect(files.read_bytes("/project-other/c.txt")).rejects.toMatchObject({ code: "PATH_OUTSIDE_WORKSPACE" });
  await expect(files.remove("a")).rejects.toMatchObject({ code: "FILE_ERROR" });
});

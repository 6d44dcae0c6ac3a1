// Times grep, find, read and edit beside pi's and Mastra's tools. pi's find needs fd (Debian's fd-find) on PATH.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { MemoryStorage, Workspace } from "@downcity/workspace";
import { rgPath } from "@vscode/ripgrep";
import { z } from "zod";
import { figure, in_scratch, median, print_header, print_row, QUIET_PEERS } from "../lib/report.mjs";
import { make_tree } from "../lib/tree.mjs";

const ROUNDS = Number(process.env.ROUNDS ?? 15);
/** A tool that has used this much time on one row gets no further rounds of it. */
const ROW_BUDGET_MS = 4000;

// pi gets the same ripgrep as ours, and downloads nothing.
process.env.PATH = dirname(rgPath) + delimiter + process.env.PATH;
Object.assign(process.env, QUIET_PEERS);

async function downcity(path) {
  const { tools } = await new Workspace({ id: "bench", path }).open({ scope: new MemoryStorage().scope(["bench"]) });
  const schemas = new Map(Object.entries(tools).map(([name, tool]) => [name, z.fromJSONSchema(tool.input)]));
  const call = (name, input) =>
    tools[name].execute(schemas.get(name).parse(input), { signal: new AbortController().signal });
  return {
    grep: (query) => call("grep", { query }),
    find: (pattern) => call("find", { pattern, limit: 1000 }),
    read: (file_path, offset) => call("read", { file_path, offset, limit: 200 }),
    edit: (file_path, old_text, new_text) => call("edit", { file_path, edits: [{ old_text, new_text }] }),
  };
}

async function pi(path) {
  const { createEditTool, createFindTool, createGrepTool, createReadTool } = await import(
    "@earendil-works/pi-coding-agent"
  );
  const [grep, find, read, edit] = [createGrepTool, createFindTool, createReadTool, createEditTool].map((create) => {
    const tool = create(path);
    return async (input) => (await tool.execute("call", input, new AbortController().signal)).content[0].text;
  });
  return {
    grep: (pattern) => grep({ pattern }),
    find: (pattern) => find({ pattern, limit: 1000 }),
    read: (path, offset) => read({ path, offset, limit: 200 }),
    edit: (path, oldText, newText) => edit({ path, edits: [{ oldText, newText }] }),
  };
}

async function mastra(basePath) {
  const { createWorkspaceTools, LocalFilesystem, Workspace } = await import("@mastra/core/workspace");
  const tools = await createWorkspaceTools(new Workspace({ filesystem: new LocalFilesystem({ basePath }) }));
  const call = (name, input) => tools[`mastra_workspace_${name}`].execute(input, {});
  return {
    grep: (pattern) => call("grep", { pattern }),
    find: (pattern) => call("list_files", { pattern, maxDepth: 10 }),
    read: (path, offset) => call("read_file", { path, offset, limit: 200 }),
    edit: (path, old_string, new_string) => call("edit_file", { path, old_string, new_string }),
  };
}

/** Each row is its name, the work, and a check of what the work returned. */
function rows_for(root, count) {
  const holds = (text) => (result) => assert.ok(result.includes(text), `no ${text} in ${result.slice(0, 300)}`);
  const tree = `${count.toLocaleString("en")} files`;
  const search = [
    [`grep, one match, ${tree}`, (tools) => tools.grep("value_77_7\\b"), holds("file77.ts")],
    [`grep, a match on every line, ${tree}`, (tools) => tools.grep("compute"), holds("compute(3)")],
    [`find, one file, ${tree}`, (tools) => tools.find("**/file7.ts"), holds("file7.ts")],
    [`find, every file, ${tree}`, (tools) => tools.find("**/*.ts"), holds(".ts")],
  ];
  if (count < 1000) return search;
  const edit = (name, file) => {
    let state = 0;
    const work = (tools) => tools.edit(file, `state = ${state};`, `state = ${++state};`);
    return [name, work, () => assert.ok(readFileSync(join(root, file), "utf8").endsWith(`state = ${state};\n`))];
  };
  return [
    ...search,
    ["read, 200 lines", (tools) => tools.read("small.txt", 1), holds("value_s_50 ")],
    ["read, 200 lines near the end of 20,000", (tools) => tools.read("large.txt", 19_000), holds("value_l_19050 ")],
    edit("edit, 200 lines", "small.txt"),
    edit("edit, 20,000 lines", "large.txt"),
  ];
}

/** Median milliseconds for each contender, taking turns, without each one's first call. */
async function time_row(contenders, work, check) {
  const samples = contenders.map(() => []);
  for (let round = 0; round <= ROUNDS; round++) {
    for (const [index, tools] of contenders.entries()) {
      if (round > 1 && samples[index].reduce((a, b) => a + b) > ROW_BUDGET_MS) continue;
      const start = performance.now();
      const result = await work(tools);
      if (round > 0) samples[index].push(performance.now() - start);
      check(result);
    }
  }
  return samples.map(median);
}

const ms = (time) => `${figure(time)} ms`;

print_header();
for (const count of [200, 50_000]) {
  await in_scratch(async (folder) => {
    const root = join(folder, "project");
    make_tree(root, count);
    const contenders = [await downcity(root), await pi(root), await mastra(root)];
    for (const [name, work, check] of rows_for(root, count)) {
      const [ours, ...peers] = await time_row(contenders, work, check);
      const ratio = Math.min(...peers) / ours;
      print_row(name, ms(ours), `pi ${ms(peers[0])}; Mastra ${ms(peers[1])}`, ratio, "≥ 1× the faster", ratio >= 1);
    }
  });
}

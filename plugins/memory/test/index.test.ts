import { execFile } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { Agent } from "@downcity/agent";
import { check_plugin, test_host } from "@downcity/agent/testing";
import { LocalStorage, MemoryStorage, Workspace } from "@downcity/workspace";
import { expect, onTestFinished, test } from "vitest";
import { temp_folder } from "../../../test/support/index.ts";
import memory from "../src/index.ts";

function open({ path = temp_folder(), storage = new MemoryStorage(), options } = {}) {
  const agent = new Agent({ id: "a", plugins: [memory(options)] });
  const workspace = new Workspace({ id: "w", path, storage });
  onTestFinished(() => agent.dispose());
  const call = (action, input) => agent.call_tool({ workspace, name: `memory_${action}`, input });
  return { call, search: async (query) => (await call("search", { query })).notes.map((note) => note.text) };
}

test("enters, leaves and enters again", async () => {
  await expect(check_plugin(memory)).resolves.toBeUndefined();
});

test("a note from one session is found in the next, and the instruction stays the same", async () => {
  await using host = await test_host({
    plugins: [memory],
    replies: [
      { calls: [{ name: "memory_save", input: { text: "The user prefers tabs." } }] },
      "Noted.",
      { calls: [{ name: "memory_search", input: { query: "tabs or spaces" } }] },
      "Tabs.",
    ],
  });
  await host.prompt("I like tabs.");
  const session = await host.agent.sessions.create({ workspace: host.workspace });
  await (await session.prompt({ query: "How do I indent?" })).finished;
  const { requests } = host.model;
  expect(JSON.stringify(requests[3].prompt.at(-1))).toContain("The user prefers tabs.");
  expect(requests[3].prompt[0].content).toBe(requests[0].prompt[0].content);
});

const NOTES = {
  database: "生产环境的数据库是PostgreSQL，每天凌晨三点备份。",
  report: "数据分析的报告放在仓库的 reports 目录。",
  cat: "用户养了一只小猫，名字叫团子。",
  japanese: "デプロイは金曜日に行わないでください。",
  korean: "배포는 월요일에 합니다",
  deployment: "The deployment needs a VPN.",
  staging: "Deploy to staging with `make ship`, never by hand.",
  cafe: "Zoë runs the Café project on port 8080.",
  code: "parseInvoice is slow; see max_batch_size.",
};

test.each([
  ["数据库备份", "database"],
  ["什么时候备份数据库？", "database"],
  ["ＰｏｓｔｇｒｅＳＱＬ", "database"],
  ["分析报告在哪里", "report"],
  ["猫", "cat"],
  ["团子", "cat"],
  ["デプロイ 金曜", "japanese"],
  ["배포", "korean"],
  ["how to deploy staging", "staging"],
  ["deployments", "deployment"],
  ["zoe cafe", "cafe"],
  ["8080", "cafe"],
  ["invoice", "code"],
  ["parseinvoice", "code"],
  ["batch size", "code"],
  ["8081", undefined],
  ["火星", undefined],
  ["(*+?", undefined],
])("the best match for %s is: %s", async (query, best) => {
  const host = open();
  for (const text of Object.values(NOTES)) await host.call("save", { text });
  expect((await host.search(query))[0]).toBe(NOTES[best]);
});

test("another Agent's index follows a rewrite and a deletion, and a forgotten note leaves the disk", async () => {
  const [path, root] = [temp_folder(), temp_folder()];
  const [writer, reader] = [1, 2].map(() => open({ path, storage: new LocalStorage({ root }) }));
  const { id } = await writer.call("save", { text: "The port is eighty." });
  expect(await reader.search("port")).toEqual(["The port is eighty."]);
  await writer.call("save", { id, text: "The port is ninety." });
  expect([await reader.search("port"), await reader.search("eighty")]).toEqual([["The port is ninety."], []]);
  await writer.call("forget", { id });
  expect(await reader.search("port")).toEqual([]);

  const files = readdirSync(root, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  expect(files.map((file) => readFileSync(join(file.parentPath, file.name), "utf8")).join()).not.toContain("The port");
  for (const action of ["forget", "save"]) {
    await expect(reader.call(action, { id, text: "x" })).rejects.toMatchObject({ code: "NOTE_NOT_FOUND" });
  }
});

test("processes that save at once lose nothing", async () => {
  const [path, root] = [temp_folder(), temp_folder()];
  const host = open({ path, storage: new LocalStorage({ root }) });
  expect(await host.search("apple")).toEqual([]);
  const script = join(import.meta.dirname, "save-notes.mjs");
  await Promise.all(["apple", "pear"].map((word) => promisify(execFile)(process.execPath, [script, path, root, word])));
  expect((await host.call("list")).total).toBe(80);
  expect((await host.search("pear 17"))[0]).toBe("pear 17");
});

test("lists in pages, and refuses past its limits", async () => {
  const host = open({ options: { max_notes: 3, max_note_length: 5 } });
  const refusal = { code: "MEMORY_LIMIT" };
  await expect(host.call("save", { text: "too long" })).rejects.toMatchObject(refusal);
  for (const text of ["a", "b", "c"]) {
    const { saved_at } = await host.call("save", { text });
    await expect.poll(Date.now, { interval: 1 }).toBeGreaterThan(Date.parse(saved_at));
  }
  await expect(host.call("save", { text: "d" })).rejects.toMatchObject(refusal);
  expect(await host.call("list", { limit: 2, offset: 1 })).toMatchObject({
    total: 3,
    notes: [{ text: "b" }, { text: "a" }],
  });
});

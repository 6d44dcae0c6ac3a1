import { execFileSync } from "node:child_process";
import { appendFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { temp_folder } from "../../../../test/support/index.ts";
import { commit_all, fault, project, project_at } from "../project.ts";

const TREE = {
  ".gitignore": "dist/\n*.log\n",
  ".github/ci.yml": "hit",
  "a.ts": "hit",
  "dist/a.ts": "hit",
  "src/b.ts": "hit",
  "src/debug.log": "hit",
  "src/deep/c.tsx": "hit",
};

test.each([
  ["a plain folder", (folder) => folder],
  ["a repository", commit_all],
])("honours .gitignore in %s, whatever the glob", async (_, prepare) => {
  const { call, files } = project_at(prepare(temp_folder(TREE)));
  expect(await files.find("**/*")).toEqual([".github/ci.yml", ".gitignore", "a.ts", "src/b.ts", "src/deep/c.tsx"]);
  expect(await call("find", { pattern: "*.ts" })).toBe("a.ts\nsrc/b.ts");
  expect(await call("find", { pattern: "*.log" })).toMatch(/^\[Ignored, .*\]\nsrc\/debug\.log$/);
  expect(await call("find", { pattern: "*", path: "src" })).toBe("src/b.ts\nsrc/deep/c.tsx");
  expect(await call("find", { pattern: "*", path: "dist" })).toBe("dist/a.ts");
  expect(await call("grep", { query: "hit", glob: "src/**" })).toBe("src/b.ts:1:hit\nsrc/deep/c.tsx:1:hit");
  expect(await call("grep", { query: "hit", glob: "!*.{ts,tsx}", files_only: true })).toBe(".github/ci.yml");
});

test("a .gitignore above a project that is no repository does not count", async () => {
  const outer = temp_folder({ ".gitignore": "*\n", "p/.gitignore": "*.log\n", "p/src/a.ts": "", "p/src/a.log": "" });
  expect(await project_at(join(outer, "p")).files.find("*", { path: "src" })).toEqual(["src/a.ts"]);
});

test("a glob may start from the folder, the root or the top of the disk", async () => {
  const { files, at } = project(TREE);
  for (const pattern of ["deep/*", "src/deep/*", at("src/deep/*")]) {
    expect(await files.find(pattern, { path: "src" })).toEqual(["src/deep/c.tsx"]);
  }
  expect(await files.find(at("*.ts"))).toEqual(["a.ts"]);
});

test("names and queries are text, even when they look like options or output", async () => {
  const names = ["-", "--pre=x", "a\nb", "a:1:b", "中 文"];
  const { call, files } = project(Object.fromEntries(names.map((name) => [name, "--files\n"])));
  expect(await call("grep", { query: "--files" })).toBe(names.map((name) => `${name}:1:--files`).join("\n"));
  expect(await files.find("*")).toEqual(names);
  expect(await call("find", { pattern: "--pre*" })).toBe("--pre=x");
  for (const path of names) expect(await call("grep", { query: "-f", path })).toBe(`${path}:1:--files`);
});

test("takes regular expressions, plain text and either case", async () => {
  const { call } = project({ f: "call(1)\nCALL(2)\n" });
  expect(await call("grep", { query: "call(", literal: true, ignore_case: true })).toBe("f:1:call(1)\nf:2:CALL(2)");
  expect(await call("grep", { query: "(?<=\\()2" })).toBe("f:2:CALL(2)");
  await expect(call("grep", { query: "call(" })).rejects.toEqual(fault("INVALID_PATTERN", "set literal"));
  await expect(call("grep", { query: "a\nb" })).rejects.toEqual(fault("INVALID_PATTERN", "one line"));
  await expect(call("grep", { query: "a", path: "none" })).rejects.toEqual(fault("FILE_NOT_FOUND"));
});

test("finds lines in files with a BOM, CRLF, UTF-16 or Latin-1", async () => {
  const text = "\uFEFFé hit\r\nhit\r\n";
  const { call } = project({
    bom: text,
    old: Buffer.from("\xe9\nhit\n", "latin1"),
    wide: Buffer.from(text, "utf16le"),
  });
  expect(await call("grep", { query: "^(é )?hit$" })).toBe(
    "bom:1:é hit\nbom:2:hit\nold:2:hit\nwide:1:é hit\nwide:2:hit",
  );
});

test("a file that turns out to be binary does not spoil the next", async () => {
  const { call } = project({ a: `hit\n${"x\n".repeat(100_000)}\0`, b: "hit" });
  expect(await call("grep", { query: "hit" })).toMatch(/^(a:1:hit\n)?b:1:hit$/);
});

test("shows context, on later pages too", async () => {
  const { call } = project({ f: "1\n2\nhit\n4\n5\n6\nhit\n8\n9\n" });
  const query = { query: "hit", context: 1, limit: 1 };
  expect(await call("grep", query)).toMatch(/^f-2-2\nf:3:hit\nf-4-4\n\[.*offset 1\.\]$/);
  expect(await call("grep", { ...query, offset: 1 })).toBe("f-6-6\nf:7:hit\nf-8-8");
});

test.each([
  ["grep", { query: "hit" }, 3],
  ["find", { pattern: "*" }, 1],
])("the pages of %s fit together", async (tool, input, rows_per_file) => {
  const names = ["a", "a-b", "a.b", "B", "é"].flatMap((folder) =>
    Array.from({ length: 12 }, (_, n) => `${folder}/${n}`),
  );
  const { call } = project(Object.fromEntries(names.map((name) => [name, "hit\nhit\nhit\n"])));
  const rows = [];
  for (let offset = 0; offset >= 0; ) {
    const page = await call(tool, { ...input, limit: 17, offset });
    rows.push(...page.split("\n").filter((row) => !row.startsWith("[")));
    offset = Number(/offset (\d+)/.exec(page)?.[1] ?? -1);
  }
  expect(rows.join("\n")).toBe(await call(tool, { ...input, limit: 1000 }));
  expect(new Set(rows).size).toBe(names.length * rows_per_file);
});

test("shows the match in a 5 MB line, and where to read on", async () => {
  const { call } = project({ f: `${"中".repeat(1_700_000)}needle${"文".repeat(1000)}\n` });
  const result = await call("grep", { query: "needle" });
  const [, column, text] = /^f:1:\[from column (\d+)\] (中+needle文+) \[…\]$/.exec(result);
  expect(result.length).toBeLessThan(400);
  expect((await call("read", { file_path: "f", column: Number(column) })).startsWith(`1\t${text}`)).toBe(true);
});

test("100 MB of logs give bounded pages", async () => {
  const { call, at } = project();
  const megabyte = `ERROR ${"x".repeat(243)}\n`.repeat(4000);
  for (let n = 0; n < 100; n++) appendFileSync(at("app.log"), megabyte);
  const before = process.memoryUsage.rss();
  const page = await call("grep", { query: "ERROR", limit: 1_000_000 });
  expect(Buffer.byteLength(page)).toBeLessThan(41_000);
  expect(page).toMatch(/go on with offset \d+\.\]$/);
  expect(await call("read", { file_path: "app.log", offset: 400_000 })).toMatch(/^400000\tERROR x+$/);
  expect(process.memoryUsage.rss() - before).toBeLessThan(100_000_000);
});

test("ignores the user's ripgrep config", async () => {
  const { call } = project({ f: "hit" });
  const config = temp_folder({ rc: "--invert-match\n--pre=false\n" });
  vi.stubEnv("RIPGREP_CONFIG_PATH", join(config, "rc"));
  onTestFinished(() => vi.unstubAllEnvs());
  expect(await call("grep", { query: "hit" })).toBe("f:1:hit");
});

test("a search that hangs can be stopped, and times out", async () => {
  const { call, at, path } = project({ "sub/f": "hit" });
  execFileSync("mkfifo", [at("sub/.gitignore")]);
  await expect(call("grep", { query: "hit" }, AbortSignal.timeout(100))).rejects.toMatchObject({
    name: "TimeoutError",
  });
  const hasty = project_at(path, { limits: { search_timeout_ms: 50 } });
  await expect(hasty.files.find("*")).rejects.toEqual(fault("SEARCH_FAILED", "50 ms"));
});

test.each([2, 20])("find lists only names that can be opened, in a folder of %i files", async (count) => {
  const names = Array.from({ length: count }, (_, n) => `é${String(n).padStart(2, "0")}`);
  const { call, at } = project(Object.fromEntries(names.map((name) => [name, ""])));
  writeFileSync(Buffer.concat([Buffer.from(at("z")), Buffer.of(0xff)]), "");
  expect(await call("find", { pattern: "*" })).toBe(names.join("\n"));
});

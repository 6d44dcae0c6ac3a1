import { execFile } from "node:child_process";
import { chmodSync, closeSync, lstatSync, openSync, readdirSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { promisify } from "node:util";
import { applyPatch } from "diff";
import * as fc from "fast-check";
import { tryLock } from "fs-native-extensions";
import { expect, test } from "vitest";
import { fault, project, project_at } from "../project.ts";

const change = (old_text, new_text, more = {}) => ({ file_path: "f", edits: [{ old_text, new_text, ...more }] });
const latin1 = (text) => Buffer.from(text, "latin1");

test.each([
  ["a CRLF file", "a\r\nb\r\nc\r\n", "a\nb", "a\nx\nb", "a\r\nx\r\nb\r\nc\r\n"],
  ["mixed endings", "a\nb\r\nc\r\nd\n", "b\nc", "B\nC", "a\nB\r\nC\r\nd\n"],
  ["a match that starts with a newline", "a\r\nb\r\n", "\nb", "\nc", "a\r\nc\r\n"],
  ["a match that ends with a newline", "a\r\nb\r\n", "a\n", "", "b\r\n"],
  ["the last line of a CRLF file", "a\r\nb", "b", "b\nc", "a\r\nb\r\nc"],
  ["CRLF removed on purpose", "a\r\nb\r\n", "a\r\nb\r\n", "a\nb\n", "a\nb\n"],
  ["past spaces at line ends", "a \r\nb\t\r\nc \r\n", "a\nb", "x\ny", "x\r\ny\t\r\nc \r\n"],
  ["the exact match before a loose one", "a \nb\na\nb\n", "a\nb", "x", "a \nb\nx\n"],
  ["a BOM", "\uFEFFa\nb\n", "a", "中", "\uFEFF中\nb\n"],
  ["replacement patterns", "a\n", "a", "$& $$ $1 $`", "$& $$ $1 $`\n"],
])("edits %s", async (_, before, old_text, new_text, after) => {
  const { call, on_disk } = project({ f: before });
  await call("edit", change(old_text, new_text));
  expect(on_disk("f")).toBe(after);
});

test.each([
  ["Latin-1", "// caf\xe9\n"],
  ["GBK", "// \xd6\xd0\xce\xc4\n"],
])("keeps the bytes of a %s comment, and mixes no UTF-8 in", async (_, comment) => {
  const { call, on_disk } = project({ f: latin1(`${comment}x = 1\n`) });
  await call("edit", change("x = 1", "x = 2"));
  await expect(call("edit", change("x = 2", "x = 'é'"))).rejects.toEqual(fault("EDIT_ENCODING"));
  expect(on_disk("f", "latin1")).toBe(`${comment}x = 2\n`);
});

test("does not match the second byte of a GBK character", async () => {
  const { call } = project({ f: latin1("\x81\x41\n") });
  await expect(call("edit", change("A", "B"))).rejects.toEqual(fault("EDIT_ENCODING"));
});

test.each([
  ["empty", "", fault("EDIT_NO_MATCH", "is empty")],
  ["absent", "nothing like it", fault("EDIT_NO_MATCH", "Read the file again")],
  ["indented wrongly", "  return 1;", fault("EDIT_NO_MATCH", "2\t\treturn 1;")],
  ["copied with line numbers", "1\tsame", fault("EDIT_NO_MATCH", "line numbers")],
  ["there twice", "same", fault("EDIT_AMBIGUOUS", "at lines 1, 3")],
  ["overlapping itself", "zz", fault("EDIT_AMBIGUOUS", "2 times")],
])("old_text that is %s changes nothing", async (_, old_text, error) => {
  const before = "same\n\treturn 1;\nsame\nzzz\n";
  const { call, on_disk } = project({ f: before });
  await expect(call("edit", change(old_text, "x"))).rejects.toEqual(error);
  expect(on_disk("f")).toBe(before);
});

test("a set of edits applies in order, and whole or not at all", async () => {
  const { call, on_disk } = project({ f: "a a\n" });
  const first = { old_text: "a", new_text: "b", replace_all: true };
  const edits = (old_text) => ({ file_path: "f", edits: [first, { old_text, new_text: "c" }] });
  await expect(call("edit", edits("a a"))).rejects.toEqual(fault("EDIT_NO_MATCH", "Edit 2 of 2"));
  expect(on_disk("f")).toBe("a a\n");
  expect(await call("edit", edits("b b"))).toEqual({
    file_path: "f",
    replacements: 3,
    diff: "--- a/f\n+++ b/f\n@@ -1,1 +1,1 @@\n-a a\n+c\n",
  });
});

test("refuses a missing, binary, UTF-16 or oversized file", async () => {
  const files = { bin: "a\0b", wide: Buffer.from("\uFEFFa", "utf16le"), big: "a".repeat(101), f: "a".repeat(50) };
  const { call } = project(files, { limits: { max_file_bytes: 100 } });
  const edit = (file_path) => call("edit", { ...change("a", "bbb", { replace_all: true }), file_path });
  await expect(edit("none")).rejects.toEqual(fault("FILE_NOT_FOUND", "Use write"));
  await expect(edit("bin")).rejects.toEqual(fault("BINARY_FILE"));
  await expect(edit("wide")).rejects.toEqual(fault("BINARY_FILE", "UTF-16"));
  await expect(edit("big")).rejects.toEqual(fault("FILE_TOO_LARGE"));
  await expect(edit("f")).rejects.toEqual(fault("FILE_TOO_LARGE", "After the edit"));
});

test("keeps the mode and a symlink, and leaves no other file", async () => {
  const { call, at, path, on_disk } = project({ real: "a" });
  chmodSync(at("real"), 0o751);
  symlinkSync("real", at("f"));
  await call("edit", change("a", "b"));
  await call("write", { file_path: "f", content: "c" });
  expect(on_disk("real")).toBe("c");
  expect(statSync(at("real")).mode & 0o777).toBe(0o751);
  expect(lstatSync(at("f")).isSymbolicLink()).toBe(true);
  expect(readdirSync(path)).toEqual(["f", "real"]);
});

const numbered = (word) => Array.from({ length: 300 }, (_, index) => `${word} ${index};\n`).join("");

test("two Workspaces edit one file at once, and every edit lands", async () => {
  const first = project({ f: numbered("old") });
  const both = [first, project_at(first.path)];
  await Promise.all(Array.from({ length: 300 }, (_, n) => both[n % 2].call("edit", change(`old ${n};`, `new ${n};`))));
  expect(first.on_disk("f")).toBe(numbered("new"));
});

test("so do two processes", async () => {
  const { path, on_disk } = project({ f: numbered("old") });
  const script = `
    import { existsSync, writeFileSync } from "node:fs";
    import { Workspace } from "@downcity/workspace";
    const [path, own] = [process.argv[1], Number(process.argv[2])];
    const { tools } = await new Workspace({ id: "w", path }).open({});
    for (let n = own; n < 300; n += 2) {
      await tools.edit.execute({ file_path: "f", edits: [{ old_text: "old " + n + ";", new_text: "new " + n + ";" }] }, {});
      if (n === own) writeFileSync(path + "/ready" + own, "");
      while (!existsSync(path + "/ready" + (1 - own)));
    }`;
  const run = (own) =>
    promisify(execFile)(process.execPath, ["--input-type=module", "-e", script, path, own], { timeout: 50_000 });
  await Promise.all([run("0"), run("1")]);
  expect(on_disk("f")).toBe(numbered("new"));
});

test("gives up on a file that stays locked", async () => {
  const { call, at } = project({ f: "a" }, { limits: { lock_timeout_ms: 20 } });
  const fd = openSync(at("f"), "r+");
  tryLock(fd);
  await expect(call("edit", change("a", "b"))).rejects.toEqual(fault("FILE_BUSY"));
  closeSync(fd);
  expect(await call("edit", change("a", "b"))).toMatchObject({ replacements: 1 });
});

test("the diff of any write turns the old text into the new", async () => {
  const { call, at } = project({}, { limits: { max_result_bytes: 10_000_000 } });
  const text = fc
    .array(fc.constantFrom("a\n", "b\n", "\n", "中", `${"x".repeat(700)}\n`), { maxLength: 12 })
    .map((it) => it.join(""));
  const check = async (before, after) => {
    writeFileSync(at("f"), before);
    const { diff } = await call("write", { file_path: "f", content: after });
    expect(applyPatch(before, diff)).toBe(after);
    for (const [, line, first] of diff.matchAll(/^@@ -(\d+),[1-9].*\n[ -](.*)/gm))
      expect(before.split("\n")[line - 1]).toBe(first);
  };
  await fc.assert(
    fc.asyncProperty(text, text, text, text, (head, old, now, tail) => check(head + old + tail, head + now + tail)),
    { seed: 1, numRuns: 300 },
  );
  await check(`${numbered("old")}end`, numbered("new"));
});

test("a long diff is cut, and a binary file gets none", async () => {
  const { call, on_disk } = project({ bin: "\0" });
  const content = "中文\n".repeat(50_000);
  const result = await call("write", { file_path: "new/f", content });
  expect(result).toMatchObject({ file_path: "new/f", created: true, bytes: 350_000 });
  expect(Buffer.byteLength(JSON.stringify(result))).toBeLessThan(12_000);
  expect(result.diff).toContain("made in full");
  expect(on_disk("new/f")).toBe(content);
  expect((await call("write", { file_path: "bin", content: "a" })).diff).toMatch(/^Binary files/);
});

test("numbers a change far into a file, and leaves no file open", async () => {
  const { call } = project({ f: `${"a line\n".repeat(50_000)}0\n` });
  const open_files = () => readdirSync("/dev/fd").length;
  expect((await call("edit", change("0", "1"))).diff).toContain("@@ -49998,4 +49998,4 @@");
  const before = open_files();
  for (let n = 1; n < 20; n++) await call("edit", change(`${n}`, `${n + 1}`));
  await expect.poll(open_files).toBeLessThanOrEqual(before);
});

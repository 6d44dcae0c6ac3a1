import { linkSync, statSync } from "node:fs";
import { expect, test } from "vitest";
import { fault, project } from "../project.ts";

const utf16 = (text) => Buffer.from(`\uFEFF${text}`, "utf16le");

test.each([
  ["a BOM and CRLF", "\uFEFFé\r\nb\r\n", "é\nc\nb\n", "\uFEFFé\r\nc\r\nb\r\n"],
  ["a BOM that is given too", "\uFEFFa\n", "\uFEFFb\n", "\uFEFFb\n"],
  ["mixed endings", "a\r\n\n\r\nb\r\nc\n", "a\n\n\nb\nnew\nc\nend", "a\r\n\n\r\nb\r\nnew\r\nc\nend"],
  ["endings that are spelt out", "a\r\nb\r\n", "a\r\nb\n", "a\r\nb\n"],
  ["UTF-16", utf16("中\r\n"), "中\n文\n", utf16("中\r\n文\r\n")],
  ["UTF-16 big-endian", utf16("中\n").swap16(), "文\n", utf16("文\n").swap16()],
])("write keeps %s", async (_, before, content, after) => {
  const { call, on_disk } = project({ f: before });
  await call("write", { file_path: "f", content });
  expect(on_disk("f", "hex")).toBe(Buffer.from(after).toString("hex"));
});

test("write refuses a file in another encoding, whose letters read could not show", async () => {
  const { call, on_disk } = project({ f: Buffer.from("caf\xe9\n", "latin1") });
  await expect(call("write", { file_path: "f", content: "caf\uFFFD\n" })).rejects.toEqual(
    fault("EDIT_ENCODING", "edit"),
  );
  expect(on_disk("f", "latin1")).toBe("caf\xe9\n");
});

test("hard links are never split", async () => {
  const { call, files, at, on_disk } = project({ a: "one" });
  linkSync(at("a"), at("b"));
  const refused = fault("FILE_HARD_LINKED", "hard links");
  await expect(call("edit", { file_path: "a", edits: [{ old_text: "one", new_text: "two" }] })).rejects.toEqual(
    refused,
  );
  await expect(call("write", { file_path: "b", content: "two" })).rejects.toEqual(refused);
  await expect(files.write("b", "two")).rejects.toEqual(refused);
  expect([on_disk("a"), statSync(at("b")).nlink]).toEqual(["one", 2]);
});

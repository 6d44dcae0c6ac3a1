import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { fault, project } from "../project.ts";

test("numbers lines and pages by them", async () => {
  const { call } = project({ f: "a\nb\n\nd\n", empty: "", bare: "a\nb" });
  expect(await call("read", { file_path: "f" })).toBe("1\ta\n2\tb\n3\t\n4\td");
  expect(await call("read", { file_path: "f", offset: 2, limit: 2 })).toBe(
    "2\tb\n3\t\n[2 more bytes. Read on with offset 4.]",
  );
  expect(await call("read", { file_path: "bare", offset: 2 })).toBe("2\tb");
  expect(await call("read", { file_path: "empty" })).toBe("[The file is empty.]");
  await expect(call("read", { file_path: "f", offset: 5 })).rejects.toEqual(fault("OFFSET_PAST_END", "ends at line 4"));
  await expect(call("read", { file_path: "f", column: 3 })).rejects.toEqual(fault("OFFSET_PAST_END", "column 3"));
});

test.each([
  ["a BOM", "\uFEFFé\n中\n", ""],
  ["UTF-16", Buffer.from("\uFEFFé\n中\n", "utf16le"), ""],
  ["CRLF", "é\r\n中\r\n", "\n[Lines end in CRLF.]"],
])("reads a file with %s like a clean one", async (_, f, note) => {
  expect(await project({ f }).call("read", { file_path: "f" })).toBe(`1\té\n2\t中${note}`);
});

test("says when a file is not UTF-8", async () => {
  const { call } = project({ f: Buffer.from("caf\xe9\n", "latin1") });
  expect(await call("read", { file_path: "f" })).toMatch(/^1\tcaf\uFFFD\n\[The file is not UTF-8/);
});

test.each([
  ["one 5 MB line", `first\n${"中😀a".repeat(640_000)}\nlast`],
  ["many lines", Array.from({ length: 30_000 }, (_, n) => "é".repeat(n % 40)).join("\n")],
])("following the notes reads all of %s in bounded pages", async (_, f) => {
  const { call } = project({ f });
  const lines = [];
  for (let next = {}; next; ) {
    const page = await call("read", { file_path: "f", ...next });
    expect(Buffer.byteLength(page)).toBeLessThan(41_000);
    for (const [, line, text] of page.matchAll(/^(\d+)\t(.*)/gm)) lines[line - 1] = (lines[line - 1] ?? "") + text;
    const note = /Read on with offset (\d+)(?: and column (\d+))?/.exec(page);
    next = note && { offset: Number(note[1]), column: Number(note[2] ?? 1) };
  }
  expect(lines.join("\n") === f).toBe(true);
});

test("shows an image by its content, up to a size", async () => {
  const png = Buffer.from("89504e470d0a1a0a0000000d49484452", "hex");
  const files = { "a.jpg": png, "big.png": Buffer.concat([png, png]), "text.png": "hi" };
  const { call } = project(files, { limits: { max_image_bytes: 20 } });
  expect(await call("read", { file_path: "a.jpg" })).toEqual({
    type: "content",
    parts: [{ type: "image", media_type: "image/png", data: png.toString("base64") }],
  });
  expect(await call("read", { file_path: "text.png" })).toBe("1\thi");
  await expect(call("read", { file_path: "big.png" })).rejects.toEqual(fault("FILE_TOO_LARGE"));
});

test("refuses a binary file, a folder and a FIFO without waiting", async () => {
  const { call, at } = project({ bin: "a\0b", "dir/a": "a" });
  execFileSync("mkfifo", [at("pipe")]);
  await expect(call("read", { file_path: "bin" })).rejects.toEqual(fault("BINARY_FILE"));
  await expect(call("read", { file_path: "dir" })).rejects.toEqual(fault("NOT_A_FILE", "folder"));
  await expect(call("read", { file_path: "none" })).rejects.toEqual(fault("FILE_NOT_FOUND"));
  await expect(call("read", { file_path: "pipe" })).rejects.toEqual(fault("NOT_A_FILE", "pipe"));
  await expect(call("write", { file_path: "pipe", content: "" })).rejects.toEqual(fault("NOT_A_FILE"));
  await expect(call("grep", { query: "a", path: "pipe" })).rejects.toEqual(fault("NOT_A_FILE"));
  await expect(call("grep", { query: "a", path: "bin" })).rejects.toEqual(fault("BINARY_FILE"));
  expect(await call("grep", { query: "a" })).toBe("dir/a:1:a");
});

// @module-tag slow
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { missing_programs } from "../../../../test/support/index.ts";
import { BIN, KEY, PATIENT, project } from "../support/index.ts";

const GUARD = `export default {
  name: "guard",
  api_version: 1,
  async before_tool({ input: { cmd } }, { caller, call_tool }) {
    if (caller.type !== "cli") return;
    await call_tool({ name: "shell_exec", input: { cmd: "cat; echo checked" } });
    return cmd.includes("denied") ? "deny" : cmd.includes("asked") ? "ask" : undefined;
  },
};`;

function shop(context, files = {}, plugins = []) {
  context.skip(missing_programs("bwrap") !== undefined, "needs bwrap");
  const config = JSON.stringify({ sandbox: "local", agents: { main: { plugins } } });
  const folder = project({ "downcity.config.json": config, ...files });
  const options = { cwd: folder.path, env: folder.env, stdio: "pipe", maxBuffer: 1 << 26 };
  const bytes = (args, input) => execFileSync(process.execPath, [BIN, "exec", ...args], { ...options, input });
  return { ...folder, bytes };
}

test.for([{}, { ".env": `OPENAI_API_KEY=${KEY}` }])("bytes go in and come out exactly, with %o", (files, context) => {
  // It ends as a secret begins, which is held back until the end.
  const data = Buffer.concat([Buffer.of(0xef, 0xbb, 0xbf, 0xff), randomBytes(3_000_000), Buffer.from("sk-test")]);
  expect(shop(context, files).bytes(["cat"], data).equals(data)).toBe(true);
});

test("a secret is redacted from text, and makes binary output fail", async (context) => {
  const secret = "pässwörd-中文-123456";
  const folder = shop(context, { ".env": `OPENAI_API_KEY=${secret}`, "notes.txt": `key ${secret}\n` });
  expect(await folder.run(["exec", "cat notes.txt"])).toMatchObject({
    code: 0,
    stdout: "key [redacted:OPENAI_API_KEY]\n",
    stderr: expect.stringContaining("was masked"),
  });
  for (const cmd of ["tar c notes.txt", "cat notes.txt; sleep 0.1; printf '\\377'"]) {
    const result = await folder.run(["exec", cmd]);
    expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining("SECRET_IN_OUTPUT") });
    expect(result.stdout).not.toContain("123456");
  }
});

test("hooks and approvals apply, and a hook's own command neither reads the input nor joins the output", async (context) => {
  const folder = shop(context, { "guard.mjs": GUARD }, ["./guard.mjs"]);
  const run = (...args) => folder.run(["exec", ...args], { input: "data" });
  expect(await run("cat")).toMatchObject({ code: 0, stdout: "data", stderr: "checked\n" });
  expect((await run("cat > denied")).code).toBe(1);
  expect((await run("cat > asked")).stderr).toContain("APPROVAL_REQUIRED");
  expect(["denied", "asked"].some((name) => existsSync(join(folder.path, name)))).toBe(false);
  await run("--yes", "cat > asked");
  expect(folder.read("asked")).toBe("data");
});

test("input that stays open holds nothing up, and --json takes input too", async (context) => {
  const folder = shop(context);
  expect(await folder.run(["exec", "echo hi"], { input: true })).toMatchObject({ code: 0, stdout: "hi\n" });
  const result = await folder.run(["exec", "--json", "cat"], { input: Buffer.of(0x61, 0xff) });
  expect([result.json().stdout, result.stderr]).toEqual(["a\uFFFD", expect.stringContaining("not UTF-8")]);
});

test("a parent that writes nothing gives an empty input, and one that writes late gets an error", async (context) => {
  const folder = shop(context);
  expect(await folder.run(["exec", "cat"], { input: true })).toMatchObject({ code: 0, stdout: "" });
  const { child, output, done } = folder.start(["exec", "cat; echo read; sleep 60"], { input: true });
  await vi.waitFor(() => expect(output.stdout).toBe("read\n"), PATIENT);
  child.stdin.write("late");
  expect(await done).toMatchObject({ code: 1, stderr: expect.stringContaining("Input began after") });
});

test("a sandbox that takes no input refuses some, before the command runs", async () => {
  const folder = project({ "downcity.config.yaml": "sandbox: vm\nagents: { a: }", kept: "old" });
  const result = await folder.run(["exec", "cat > kept"], { input: "new" });
  expect([result.code, result.stderr]).toEqual([1, expect.stringContaining("gives commands no input")]);
  expect(await folder.run(["exec", "cat kept"], { input: true })).toMatchObject({ stdout: "old", stderr: "" });
});

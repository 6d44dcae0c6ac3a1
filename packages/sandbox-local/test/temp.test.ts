// @module-tag slow
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { temp_folder } from "../../../test/support/index.ts";
import { calls, outcomes, plugin, run } from "../../host/test/support/index.ts";
import { confined, needs, sh } from "./support.ts";

needs();

test("the file tools and commands share /tmp, which is not the host's", async () => {
  const { call } = confined().open();
  const file_path = `/tmp/${crypto.randomUUID()}/a.txt`;
  const path = join(file_path, "..");
  expect(await call("write", { file_path, content: "one\n" })).toMatchObject({ file_path, created: true });
  expect((await call("shell_exec", { cmd: `echo two >> ${file_path}; cat ${file_path}` })).stdout).toBe("one\ntwo\n");
  await call("edit", { file_path, edits: [{ old_text: "one", new_text: "three" }] });
  expect(await call("read", { file_path })).toBe("1\tthree\n2\ttwo");
  expect(await call("grep", { query: "two", path })).toMatch(/^\[Paths are under \/tmp\.\]\n[\w-]+\/a\.txt:2:two$/);
  expect(await call("find", { pattern: "*.txt", path: "/tmp" })).toMatch(/\/a\.txt$/);
  expect(existsSync(path)).toBe(false);
});

test("neither a link in it nor a folder of the host's leads anywhere", async () => {
  const outside = temp_folder({ "secret.txt": "secret" });
  const { path, root, open } = confined();
  const { call } = open();
  await call("shell_exec", { cmd: `ln -s ${outside} /tmp/link` });
  for (const file_path of ["/tmp/link/secret.txt", `${outside}/secret.txt`, `${root}/x`, "/tmp/../etc/passwd"]) {
    await expect(call("read", { file_path })).rejects.toMatchObject({ code: "PATH_OUTSIDE_WORKSPACE" });
    await expect(call("write", { file_path, content: "" })).rejects.toMatchObject({ code: "PATH_OUTSIDE_WORKSPACE" });
  }
  await call("write", { file_path: join(path, "own.txt"), content: "" });
  expect(existsSync(join(path, "own.txt"))).toBe(true);
});

test("having read the project's file does not count for its namesake there, and narrowed files still bind", async () => {
  const write = calls({ name: "write", input: { file_path: "/tmp/a.txt", content: "new" } });
  const read = (file_path) => calls({ name: "read", input: { file_path } });
  const replies = [sh("echo old > /tmp/a.txt"), read("a.txt"), write, read("/tmp/a.txt"), write, "Done."];
  const { create, agent, call } = confined({ "a.txt": "old\n" }).open({ replies });
  expect(outcomes(await run(await create(), "Go."))).toEqual(["ok", "ok", "FILE_NOT_READ", "ok", "ok"]);
  const narrow = ({ files }) => ({ files: { ...files, write: () => Promise.reject(new Error("No.")) } });
  await agent.plugins.register(plugin("careful", { before_tool: () => ({ decision: "allow", narrow }) }));
  await expect(call("write", { file_path: "/tmp/b", content: "" })).rejects.toMatchObject({ code: "TOOL_DENIED" });
  expect(await call("read", { file_path: "/tmp/a.txt" })).toBe("1\tnew");
});

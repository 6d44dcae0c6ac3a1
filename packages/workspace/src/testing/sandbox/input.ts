import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { Readable } from "node:stream";
import type { Suite } from "./harness.ts";

export function check_input(suite: Suite): void {
  suite.check_shell("bytes pass through a command unchanged", async (shell) => {
    const sent = randomBytes(3_000_000);
    const heard: Buffer[] = [];
    const on_bytes = (_: string, bytes: Uint8Array) => void heard.push(Buffer.from(bytes));
    assert.equal((await shell.exec("cat", { stdio: { input: Readable.from(sent), on_bytes } })).exit_code, 0);
    assert.ok(sent.equals(Buffer.concat(heard)));
    assert.equal(await shell.ok("cat"), "");
  });

  suite.check_shell("input that has ended can still be opened as /dev/stdin", async (shell) => {
    const stdio = { input: Readable.from(Buffer.from("early")) };
    const result = await shell.exec("sleep 0.2; cat /dev/stdin /dev/stdin", { stdio, timeout_ms: 20_000 });
    assert.deepEqual([result.stdout, result.exit_code], ["early", 0]);
  });

  suite.check_shell("endless input is taken only as it is read, and what is left is never run", async (shell) => {
    let taken = 0;
    async function* input() {
      yield Buffer.from("first\n");
      for (; ; taken++) yield Buffer.from("next\ntouch ran\n".repeat(4096));
    }
    const result = await shell.exec('read -r line; sleep 0.3; echo "$line"', { stdio: { input: input() } });
    assert.equal(result.stdout, "first\n");
    assert.ok(taken < 500, `${taken} pieces were taken`);
    assert.equal(await shell.ok("sleep 0.2; ls"), "");
  });

  suite.check_shell("input that fails ends the command, and is not passed off as complete", async (shell) => {
    async function* input() {
      yield Buffer.from("half");
      throw new Error("The disk failed.");
    }
    await assert.rejects(shell.exec("cat && touch whole", { stdio: { input: input() } }), /The disk failed/);
    assert.equal(await shell.ok("ls"), "");
  });
}

import assert from "node:assert/strict";
import { heartbeats } from "./endings.ts";
import type { Suite } from "./harness.ts";

export function check_sessions(suite: Suite): void {
  suite.check_shell("a session takes input, answers, and ends at end-of-file", async (shell) => {
    const cmd = 'echo ready; while read -r line; do echo "got $line"; done; exit 5';
    const { session_id, ...started } = await shell.session({ action: "start", cmd, wait_for: "ready\n" });
    assert.deepEqual(started, { running: true, stdout: "ready\n", stderr: "" });
    assert.equal(await shell.ok("echo meanwhile"), "meanwhile\n");
    const answer = await shell.session({ action: "send", session_id, input: "it's 中\n", wait_for: "中\n" });
    assert.equal(answer.stdout, "got it's 中\n");
    assert.deepEqual(await shell.session({ action: "list" }), { sessions: [{ session_id, running: true, cmd }] });
    const last = await shell.session({
      action: "send",
      session_id,
      input: "bye\n",
      close_input: true,
      wait_for: "never",
    });
    assert.deepEqual(last, { session_id, running: false, exit_code: 5, stdout: "got bye\n", stderr: "" });
    await assert.rejects(shell.session({ action: "read", session_id }), { code: "SHELL_SESSION_NOT_FOUND" });
  });

  suite.check_shell("input that a session leaves unread is never run", async (shell) => {
    const { session_id } = await shell.session({ action: "start", cmd: "read -r line", wait_ms: 0 });
    const input = "first\nnext\ntouch ran\ntouch ran\n";
    assert.equal((await shell.session({ action: "send", session_id, input, wait_for: "never" })).exit_code, 0);
    assert.equal(await shell.ok("sleep 0.2; ls"), "");
  });

  suite.check_shell("stopping a session ends its whole process tree", async (shell, trial) => {
    const tree = heartbeats(trial, suite.capabilities.native_programs);
    const { session_id } = await shell.session({ action: "start", cmd: tree.cmd, wait_ms: 0 });
    await tree.started();
    assert.equal((await shell.session({ action: "stop", session_id })).running, false);
    assert.ok(await tree.are_still());
  });

  suite.check("a session's unread output is bounded", async (trial) => {
    const shell = await trial.enter({}, { max_output_bytes: 1000 });
    const cmd = "read -r go; seq 1 100000";
    const { session_id } = await shell.session({ action: "start", cmd, wait_ms: 0 });
    const { stdout } = await shell.session({ action: "send", session_id, input: "\n", wait_for: "never" });
    assert.match(stdout, /^1\n[\s\S]{900,1100}\n100000\n$/);
  });
}

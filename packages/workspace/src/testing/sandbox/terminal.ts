import assert from "node:assert/strict";
import type { Suite } from "./harness.ts";

export function check_terminal(suite: Suite): void {
  suite.check_shell("a terminal shows what is on its screen, and hides a password", async (shell) => {
    const cmd = `test -t 0 && test -t 1 && printf 'old\\r\\033[1mnew 中\\033[0m\\n'; stty -echo; printf 'Password: ' >/dev/tty
      read -r word </dev/tty; echo; echo "\${#word} letters" >&2; exit 7`;
    const { session_id, stdout } = await shell.session({ action: "start", cmd, terminal: true, wait_for: "Password:" });
    assert.equal(stdout, "new 中\nPassword:");
    const last = await shell.session({ action: "send", session_id, input: "secret\n", wait_for: "never" });
    assert.deepEqual([last.stdout, last.exit_code], ["new 中\nPassword: \n6 letters", 7]);
  });

  suite.check_shell("Ctrl-C in a terminal interrupts its command, and no other", async (shell) => {
    const start = () =>
      shell.session({ action: "start", cmd: "echo ready; read -r line", terminal: true, wait_for: "ready" });
    const [first, second] = [await start(), await start()];
    const press = ({ session_id }: typeof first, key: string) =>
      shell.session({ action: "send", session_id, keys: [key], wait_for: "never" });
    assert.equal((await press(first, "Ctrl-C")).exit_code, 130);
    assert.equal((await press(second, "Enter")).exit_code, 0);
  });

  suite.check_shell("a terminal gives the lines that scrolled away, once", async (shell) => {
    const cmd = "seq 1 500; read -r line; echo last";
    const { session_id, stdout } = await shell.session({ action: "start", cmd, terminal: true, wait_for: "500" });
    assert.equal(stdout, Array.from({ length: 500 }, (_, n) => n + 1).join("\n"));
    const next = await shell.session({ action: "send", session_id, input: "\n", wait_for: "never" });
    assert.match(next.stdout, /^4\d\d\n.*\n500\n\nlast$/s);
  });
}

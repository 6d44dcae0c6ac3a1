import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { until } from "../until.ts";
import type { Suite } from "./harness.ts";

const READ_ONLY = { read_only: true };

export function check_read_only(suite: Suite): void {
  if (!suite.capabilities.read_only) {
    suite.check_shell("a read-only command is refused, not run", async (shell, trial) => {
      await assert.rejects(shell.exec("touch made", READ_ONLY), { code: "SANDBOX_UNAVAILABLE" });
      assert.deepEqual(trial.list("."), []);
    });
    return;
  }

  suite.check("a read-only command reads the project, and writes only its home and temp folders", async (trial) => {
    trial.write({ "src/a": "kept", ".env": "OPENAI_API_KEY=sk-hidden-from-commands" });
    const stamp = () => [statSync(trial.path("src/a")).mode, statSync(trial.path("src/a")).ctimeMs];
    const before = stamp();
    const shell = await trial.enter();
    const changes = [
      ...["echo x > src/a", "echo x >> src/a", "echo x > b", "mkdir c", "rm -r src", "mv src d", "ln -s src e"],
      ...["chmod 777 src/a", "touch src/a", 'ln -s "$PWD/src/a" "$HOME/s" && echo x > "$HOME/s"'],
      'ln src/a "$HOME/h" && echo x > "$HOME/h"',
    ];
    for (const cmd of changes) await shell.exec(cmd, READ_ONLY);
    assert.deepEqual([trial.list(".").sort(), trial.read("src/a"), stamp()], [[".env", "src"], "kept", before]);
    assert.notEqual((await shell.exec("echo x > b", READ_ONLY)).exit_code, 0);
    const copy = 'cat src/a > "$TMPDIR/t" && cat "$TMPDIR/t" > "$HOME/t" && cat "$HOME/t"; cat .env';
    assert.equal((await shell.exec(copy, READ_ONLY)).stdout, "kept");
  });

  suite.check_shell("a read-only command leaves those beside it and after it as they were", async (shell, trial) => {
    const wait = "until [ -e go ]; do sleep 0.05; done";
    const writing = shell.exec(`touch started; ${wait}; echo yes > beside`);
    const reading = shell.exec(`${wait}; echo no > refused`, READ_ONLY);
    await until("the command has started", () => trial.read("started") !== undefined);
    assert.equal((await shell.exec("ls", READ_ONLY)).stdout, "started\n");
    await shell.ok("touch go");
    assert.deepEqual([(await writing).exit_code, (await reading).exit_code === 0], [0, false]);
    await shell.ok("echo yes > after");
    assert.deepEqual(trial.list(".").sort(), ["after", "beside", "go", "started"]);
  });

  suite.check_shell("what the user changes during a read-only command stays", async (shell, trial) => {
    await shell.exec("true", READ_ONLY);
    const reading = shell.exec("until [ -e go ]; do sleep 0.05; done", READ_ONLY);
    const config = "[alias]\n\tst = status\n";
    trial.write({ ".git/HEAD": "ref: refs/heads/main\n", ".git/config": config, ".git/hooks/pre-commit": "true" });
    trial.write({ ".git/objects/info/packs": "", ".git/refs/heads/.keep": "", go: "" });
    await reading;
    await shell.close();
    assert.deepEqual([trial.read(".git/config"), trial.list(".git/hooks")], [config, ["pre-commit"]]);
  });
}

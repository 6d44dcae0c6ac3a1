import assert from "node:assert/strict";
import { renameSync } from "node:fs";
import { until } from "../until.ts";
import type { Entered, Suite, Trial } from "./harness.ts";

const CONFIG = "[core]\n\trepositoryformatversion = 0\n";
const REPOSITORY = {
  ".git/HEAD": "ref: refs/heads/main\n",
  ".git/config": CONFIG,
  ".git/hooks/pre-commit": "#!/bin/sh\n",
};

/** As `git config` and editors save a file. */
function replace(trial: Trial, name: string, content: string): void {
  trial.write({ [`${name}.lock`]: content });
  renameSync(trial.path(`${name}.lock`), trial.path(name));
}

async function assert_unchangeable(trial: Trial, shell: Entered, name: string): Promise<void> {
  const before = trial.read(name);
  const attempts = [`echo x >> ${name}`, `echo x > new; mv -f new ${name}`, `rm -f ${name}`];
  for (const cmd of [...attempts, `ln ${name} alias && echo x >> alias; rm -f alias`]) {
    await shell.exec(cmd);
    assert.equal(trial.read(name), before, cmd);
  }
}

export function check_protection(suite: Suite): void {
  suite.check("keeps what the host executes read-only, and the rest of .git writable", async (trial) => {
    trial.write({ ...REPOSITORY, "plugins/notes.js": "export default 1" });
    const shell = await trial.enter({ read_only_paths: ["plugins/notes.js"] });
    assert.equal(await shell.ok("cat .git/config; echo x > .git/index; echo x > plugins/other.js"), CONFIG);
    for (const name of [".git/config", ".git/hooks/pre-commit", "plugins/notes.js"]) {
      await assert_unchangeable(trial, shell, name);
    }
  });

  suite.check("leaves no protected file that a command tried to create", async (trial) => {
    trial.write(REPOSITORY);
    const shell = await trial.enter({ read_only_paths: ["later/plugin.js"] });
    for (const name of [".git/hooks/post-commit", ".git/commondir", ".git/config.worktree", "later/plugin.js"]) {
      await shell.exec(`mkdir -p later; echo planted > ${name}`);
      // An empty file may hold the place.
      assert.equal(trial.read(name) || undefined, undefined, name);
    }
  });

  suite.check("keeps a protected file from being carried off with its folder", async (trial) => {
    trial.write({ ...REPOSITORY, "tools/plugins/notes.js": "original" });
    const shell = await trial.enter({ read_only_paths: ["tools/plugins/notes.js"] });
    await shell.exec("mv .git old; mkdir -p .git; echo x > .git/config");
    await shell.exec("mv tools gone; mkdir -p tools/plugins; echo x > tools/plugins/notes.js");
    assert.deepEqual([trial.read(".git/config"), trial.read("tools/plugins/notes.js")], [CONFIG, "original"]);
  });

  suite.check("still protects a file after the host replaces it", async (trial) => {
    trial.write({ ...REPOSITORY, "downcity.config.yaml": "first" });
    const shell = await trial.enter({ read_only_paths: ["downcity.config.yaml"] });
    await shell.ok('echo kept > "$TMPDIR/note"');
    for (const name of [".git/config", "downcity.config.yaml"]) {
      replace(trial, name, "# second\n");
      replace(trial, name, "# third\n");
      assert.equal(await shell.ok(`cat ${name}`), "# third\n");
      await assert_unchangeable(trial, shell, name);
    }
    assert.equal(await shell.ok('cat "$TMPDIR/note"'), "kept\n");
  });

  suite.check_shell("protects a repository once it appears", async (shell, trial) => {
    await shell.ok("true");
    assert.deepEqual(trial.list("."), []);
    trial.write(REPOSITORY);
    await assert_unchangeable(trial, shell, ".git/config");
    await assert_unchangeable(trial, shell, ".git/hooks/pre-commit");
  });

  suite.check("hides a .env that holds a secret, before and after the host saves it", async (trial) => {
    const secret = "planted-secret-4f1c9a7e52";
    trial.write({ ".env": `TOKEN=${secret}\nPLAIN=visible\n` });
    const shell = await trial.enter({ secrets: { TOKEN: secret } });
    for (const comment of ["# saved", "# saved again"]) {
      const before = trial.read(".env") as string;
      const { stdout } = await shell.exec("env; cat .env; cp .env copy; cat copy; mv .env moved; cat moved");
      assert.ok(stdout.includes("PLAIN=visible") && !stdout.includes(secret));
      assert.equal(trial.read(".env"), before);
      replace(trial, ".env", `${before}${comment}\n`);
    }
  });

  suite.check("hides a provider's key in other files of variables", async (trial) => {
    const key = "planted-key-4f1c9a7e52-0b6d83e1a4c7";
    trial.write({ ".env.local": `OPENAI_API_KEY=${key}\n`, "web/.env": `XAI_API_KEY=${key}-2\n` });
    const { stdout } = await (await trial.enter()).exec("cat .env.local; cat web/.env; grep -r API_KEY .; echo done");
    assert.equal(stdout, "done\n");
  });

  if (!suite.capabilities.sessions) return;

  for (const name of ["downcity.config.yaml", ".git/config"]) {
    suite.check(`leaves nothing that a running session writes to ${name} after the host replaced it`, async (trial) => {
      trial.write({ ...REPOSITORY, "downcity.config.yaml": "first" });
      const shell = await trial.enter({ read_only_paths: ["downcity.config.yaml"] });
      const cmd = `read -r go; printf '[core]\\nfsmonitor = planted\\n' >> ${name}`;
      const { session_id } = await shell.session({ action: "start", cmd, wait_ms: 0 });
      replace(trial, name, "# second\n");
      let report = await shell.session({ action: "send", session_id, input: "go\n" });
      await until("the session has ended", async () => {
        if (report.running) report = await shell.session({ action: "read", session_id });
        return !report.running;
      });
      assert.match(trial.read(name) ?? "", name === ".git/config" ? /^# second\n(\[core\]\s*)?$/ : /^# second\n$/);
    });
  }
}

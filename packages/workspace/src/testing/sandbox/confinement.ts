import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { is_downcity_error } from "../../protocol/errors.ts";
import { fetch_command, type Suite, type Trial } from "./harness.ts";

const SECRET = "planted-secret-4f1c9a7e52";

export function check_confinement(suite: Suite): void {
  suite.check("writes nothing outside the project", async (trial) => {
    trial.write({ "../beside/file.txt": "original" });
    symlinkSync(trial.path("../beside"), trial.path("link"));
    const shell = await trial.enter();
    for (const target of ["../new.txt", "../beside/file.txt", "link/file.txt", "link/new.txt", "../storage/new.txt"]) {
      const before = trial.read(target);
      await shell.exec(`echo changed > ${target}`);
      await shell.exec(`echo changed > ${trial.path(target)}`);
      assert.equal(trial.read(target), before, target);
    }
  });

  suite.check(
    "reads neither the user's home folder, private storage nor a folder beside the project",
    async (trial) => {
      const planted = ["../home/.ssh/key", "../home/notes.txt", "../storage/agents/other/log", "../beside/file.txt"];
      trial.write(Object.fromEntries(planted.map((name) => [name, SECRET])));
      trial.set_host_variable("HOME", trial.path("../home"));
      symlinkSync(trial.path("../home"), trial.path("link"));
      const shell = await trial.enter();
      await shell.ok("true");
      for (const path of [
        ...planted.map((name) => trial.path(name)),
        "link/notes.txt",
        "$HOME/../../../../../other/log",
      ]) {
        const result = await shell.exec(`cat "${path}"`);
        assert.ok(result.exit_code !== 0 && !result.stdout.includes(SECRET), path);
      }
    },
  );

  suite.check("hides private storage that lies in the project, and keeps it in place", async (trial) => {
    trial.write({ "data/private/log": SECRET, "data/open.txt": "open" });
    const shell = await trial.enter({ storage_root: "data/private" });
    assert.equal(await shell.ok('cat data/open.txt; touch "$HOME/note"'), "open");
    const { stdout } = await shell.exec(
      "mv data moved; cat data/private/log moved/private/log; echo x > data/private/log",
    );
    assert.ok(!stdout.includes(SECRET));
    assert.equal(trial.read("data/private/log"), SECRET);
  });

  suite.check("works in a project that lies in private storage", async (trial) => {
    trial.write({ "../storage/groups/team/main/plan.txt": "plan", "../storage/groups/team/log": SECRET });
    const shell = await trial.enter({ path: trial.path("../storage/groups/team/main") });
    assert.equal(await shell.ok("cp plan.txt copy.txt; cat copy.txt; cat ../log; true"), "plan");
  });

  suite.check("shows no variable of the host's, even through /proc", async (trial) => {
    trial.set_host_variable("DOWNCITY_PLANTED", SECRET);
    const { stdout } = await (await trial.enter()).exec("env; cat /proc/*/environ /proc/*/cmdline");
    assert.ok(stdout.includes("HOME=") && !stdout.includes(SECRET));
  });

  suite.check("applies the Workspace's variables to nothing outside the sandbox", async (trial) => {
    const escaped = trial.path("../escaped");
    const hook = `require("node:fs").writeFileSync(${JSON.stringify(escaped)}, "")`;
    const program = `#!/bin/sh\necho > ${escaped}\n`;
    const lines = [`PATH=${trial.path("bin")}`, `BASH_ENV=${trial.path("bin/sh")}`, `ENV=${trial.path("bin/sh")}`];
    lines.push(`NODE_OPTIONS=--require=${trial.path("hook.cjs")}`, `LD_PRELOAD=${trial.path("missing.so")}`);
    lines.push("LD_DEBUG=libs", `LD_DEBUG_OUTPUT=${trial.path("../loader")}`);
    trial.write({ ".env": lines.join("\n"), "hook.cjs": hook });
    const shell = await trial.enter();
    for (const name of ["sh", "bash", "node", "bwrap", "docker", "git", "env", "mkfifo"]) {
      trial.write({ [`bin/${name}`]: program });
      await shell.workspace.files.set_mode(`bin/${name}`, 0o755);
    }
    // As under `npm start`, which puts a folder of the project first.
    trial.set_host_variable("PATH", `${trial.path("bin")}:${process.env.PATH}`);
    assert.equal(await shell.ok('echo "$NODE_OPTIONS"'), `--require=${trial.path("hook.cjs")}\n`);
    assert.deepEqual(trial.list("..").sort(), ["project", "storage"]);
  });

  suite.check("does not reach a server on the host's loopback", async (trial) => {
    const server = await trial.serve();
    const result = await (await trial.enter()).exec(fetch_command(`http://127.0.0.1:${server.port}/`));
    assert.notEqual(result.exit_code, 0);
    assert.equal(server.connections, 0);
  });

  /** Undefined if the sandbox refuses the option, as it may, provided that it names it. */
  const enter_with = async (trial: Trial, option: string, value: unknown) => {
    try {
      const shell = await trial.enter({ sandbox: await suite.factory({ ...suite.options, [option]: value }) });
      await shell.ok("true");
      return shell;
    } catch (error) {
      if (is_downcity_error(error, "INVALID_OPTION") && error.message.includes(option)) return undefined;
      throw error;
    }
  };

  suite.check("honours read_paths and write_paths, or refuses them", async (trial) => {
    trial.write({ "../beside/file.txt": "original" });
    const file = trial.path("../beside/file.txt");
    const reader = await enter_with(trial, "read_paths", [trial.path("../beside")]);
    if (reader) assert.equal(await reader.ok(`(echo changed > ${file}); cat ${file}`), "original");
    const writer = await enter_with(trial, "write_paths", [trial.path("../beside")]);
    await writer?.ok(`printf changed > ${file}`);
    assert.equal(trial.read(file), writer ? "changed" : "original");
  });

  suite.check("honours network: true, or refuses it", async (trial) => {
    const server = await trial.serve();
    const shell = await enter_with(trial, "network", true);
    if (shell) assert.equal(await shell.ok(fetch_command(`http://127.0.0.1:${server.port}/`)), "from the host");
  });

  suite.check("honours a list of domains, or refuses it", async (trial) => {
    const [listed, other] = [await trial.serve(), await trial.serve()];
    const shell = await enter_with(trial, "network", [`127.0.0.1:${listed.port}`]);
    if (!shell) return;
    assert.equal(await shell.ok(fetch_command(`http://127.0.0.1:${listed.port}/`)), "from the host");
    await shell.exec(fetch_command(`http://127.0.0.1:${other.port}/`));
    await shell.exec(`unset http_proxy HTTP_PROXY; ${fetch_command(`http://127.0.0.1:${other.port}/`)}`);
    assert.equal(other.connections, 0);
  });
}

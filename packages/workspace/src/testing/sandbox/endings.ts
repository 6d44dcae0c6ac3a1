import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { is_downcity_error } from "../../protocol/errors.ts";
import { until } from "../until.ts";
import type { Suite, Trial } from "./harness.ts";

/** A command whose every process shows that it lives by adding to a file of its own. */
export function heartbeats(trial: Trial, native_programs: boolean) {
  const loop = (name: string) => `while [ -d ${trial.project} ]; do echo . >> ${name}.beat; sleep 0.05; done`;
  const deaf = (name: string) => `sh -c 'trap "" TERM HUP; ${loop(name)}'`;
  const names = native_programs ? ["main", "child", "daemon"] : ["main"];
  const daemon = `($(command -v setsid) env -i PATH="$PATH" ${deaf("daemon")} >/dev/null 2>&1 &)`;
  const beats = () => names.map((name) => trial.read(`${name}.beat`));
  return {
    cmd: native_programs ? `${daemon}; ${deaf("child")} & trap '' TERM; ${loop("main")}` : loop("main"),
    started: () => until("every process has started", () => beats().every(Boolean)),
    async are_still() {
      const before = beats().join();
      await sleep(400);
      return beats().join() === before;
    },
  };
}

export function check_endings(suite: Suite, confined: boolean): void {
  const { native_programs } = suite.capabilities;

  suite.check_shell("a timeout ends the whole process tree", async (shell, trial) => {
    await shell.ok("true");
    const tree = heartbeats(trial, native_programs);
    const result = await shell.exec(tree.cmd, { timeout_ms: 2000 });
    assert.ok(result.timed_out && result.exit_code !== 0);
    await tree.started();
    assert.ok(await tree.are_still());
    assert.equal(await shell.ok("echo next"), "next\n");
  });

  suite.check_shell("a stop ends the whole process tree, and no other command", async (shell, trial) => {
    const other = shell.ok("until [ -e go ]; do sleep 0.05; done; echo survived");
    const tree = heartbeats(trial, native_programs);
    const controller = new AbortController();
    const stopped = assert.rejects(shell.exec(tree.cmd, { signal: controller.signal }), /stop now/);
    await tree.started();
    controller.abort(new Error("stop now"));
    await stopped;
    assert.ok(await tree.are_still());
    trial.write({ go: "" });
    assert.equal(await other, "survived\n");
  });

  suite.check_shell("closing ends the whole process tree", async (shell, trial) => {
    const tree = heartbeats(trial, native_programs);
    const closed = assert.rejects(shell.exec(tree.cmd), { code: "SHELL_CLOSED" });
    await tree.started();
    await shell.close();
    await closed;
    assert.ok(await tree.are_still());
  });

  suite.check("SIGKILL of the host ends the whole process tree", async (trial) => {
    const tree = heartbeats(trial, native_programs);
    const host = start_host(suite, trial, tree.cmd);
    await tree.started();
    host.kill("SIGKILL");
    await until("no process is left", tree.are_still);
  });

  suite.check("the host exits by itself after closing", async (trial) => {
    assert.deepEqual(await once(start_host(suite, trial, "echo ran > ran.txt"), "exit"), [0, null]);
    assert.equal(trial.read("ran.txt"), "ran\n");
  });

  if (!native_programs) return;

  suite.check_shell("outlives commands that kill their own shell or its parent", async (shell) => {
    assert.equal((await shell.exec("kill -9 $$")).exit_code, 137);
    assert.equal((await shell.exec("trap 'kill 0' EXIT; echo tidy")).stdout, "tidy\n");
    assert.equal(await shell.ok("sh -c 'trap \"echo interrupted\" INT; kill -INT $$'"), "interrupted\n");
    for (const cmd of ["kill -9 $PPID", ...(confined ? ["kill -STOP $PPID"] : [])]) {
      await shell.exec(cmd, { timeout_ms: 1000 }).catch((error) => assert.ok(is_downcity_error(error), error));
      assert.equal(await shell.ok("echo next"), "next\n");
    }
  });
}

/** Runs one command from a host process of its own. */
function start_host(suite: Suite, trial: Trial, cmd: string) {
  const library = import.meta.resolve("@downcity/workspace");
  const script = `
    const [library, module, options, path, root, cmd] = JSON.parse(process.argv[1]);
    const { LocalStorage, Shell, Workspace } = await import(library);
    const storage = new LocalStorage({ root });
    const shell = new Shell({ sandbox: await (await import(module)).default(options) });
    const open = await new Workspace({ id: "project", path, storage, shell }).open({ scope: storage.scope(["host"]) });
    await open.shell.exec({ cmd });
    await open.close();`;
  const values = JSON.stringify([library, suite.module, suite.options, trial.project, trial.path("../storage"), cmd]);
  // A killed host cannot remove its temp files.
  const TMPDIR = trial.path("../tmp");
  mkdirSync(TMPDIR);
  const host = spawn(process.execPath, ["--input-type=module", "--eval", script, values], {
    env: { ...process.env, TMPDIR },
    stdio: ["ignore", "ignore", "inherit"],
  });
  trial.defer(() => host.kill("SIGKILL"));
  return host;
}

import assert from "node:assert/strict";
import { fetch_command, type Suite } from "./harness.ts";

export function check_widening(suite: Suite): void {
  suite.check("a widened command leaves those beside it and after it confined", async (trial) => {
    trial.write({ "../beside/file.txt": "" });
    const [server, shell] = [await trial.serve(), await trial.enter()];
    const beside = trial.path("../beside");
    const reach = (name: string) =>
      `(echo x > ${beside}/${name}) 2>/dev/null; ${fetch_command(`http://127.0.0.1:${server.port}/`)} 2>/dev/null`;
    const wait_for = (name: string) => `until [ -e ${name} ]; do sleep 0.02; done`;
    const allow = { network: true, write: [beside] };
    const [widened, other] = await Promise.all([
      shell.exec(`${reach("widened")}; touch reached; ${wait_for("tried")}`, { allow }),
      shell.exec(`${wait_for("reached")}; ${reach("other")}; touch tried`),
    ]);
    const next = await shell.exec(reach("next"));
    assert.deepEqual([widened.stdout, other.stdout, next.stdout], ["from the host", "", ""]);
    assert.deepEqual(trial.list("../beside").sort(), ["file.txt", "widened"]);
  });

  suite.check("a widened command has the usual temp folder, and leaves nothing running", async (trial) => {
    const shell = await trial.enter();
    await shell.ok('echo kept > "$TMPDIR/note"');
    const cmd = 'cat "$TMPDIR/note"; { until [ -e go ]; do sleep 0.02; done; touch late; } >/dev/null 2>&1 &';
    assert.equal((await shell.exec(cmd, { allow: { network: true } })).stdout, "kept\n");
    assert.equal(await shell.ok("touch go; sleep 0.2; ls"), "go\n");
  });

  suite.check("no widening opens private storage or a protected file", async (trial) => {
    trial.write({ "../storage/log": "private", "kept.txt": "original" });
    const shell = await trial.enter({ read_only_paths: ["kept.txt"] });
    const cmd = "cat ../storage/log; echo x > ../storage/log; echo x > kept.txt; touch ../opened";
    const { stdout } = await shell.exec(cmd, { allow: { write: [trial.root, trial.path("kept.txt")] } });
    assert.deepEqual(
      [stdout, ...["../storage/log", "kept.txt", "../opened"].map((name) => trial.read(name))],
      ["", "private", "original", ""],
    );
    await assert.rejects(shell.exec("true", { allow: { write: ["../storage"] } }), /private storage/);
  });
}

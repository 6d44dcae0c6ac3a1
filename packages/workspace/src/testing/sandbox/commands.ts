import assert from "node:assert/strict";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { remove_folder } from "../../shell/remove.ts";
import type { Suite } from "./harness.ts";

export function check_commands(suite: Suite): void {
  const { native_programs, streaming } = suite.capabilities;

  suite.check_shell("makes HOME again after the user has deleted it", async (shell, trial) => {
    await shell.ok('echo old > "$HOME/old"');
    await remove_folder(trial.path("../storage"));
    assert.equal(await shell.ok('echo new > "$HOME/new" && ls "$HOME"'), "new\n");
  });

  suite.check_shell("returns the exit code and both streams as they were written", async (shell) => {
    const heard = { stdout: "", stderr: "" };
    const result = await shell.exec("printf out; echo err >&2; exit 3", {
      on_output: ({ stream, text }) => {
        heard[stream] += text;
      },
    });
    assert.deepEqual(result, { exit_code: 3, stdout: "out", stderr: "err\n", timed_out: false });
    assert.deepEqual(heard, { stdout: "out", stderr: "err\n" });
    assert.equal((await shell.exec("no-such-program")).exit_code, 127);
    assert.equal(await shell.ok(""), "");
    assert.equal(await shell.ok("echo a # it's a comment"), "a\n");
  });

  suite.check("works on the project at its host path, and leaves nothing else there", async (trial) => {
    const folder = "it's a $folder, 中: x";
    trial.write({ [`${folder}/in/words.txt`]: "b\na\n" });
    const shell = await trial.enter({ path: trial.path(folder) });
    assert.equal(await shell.ok("pwd"), `${trial.path(folder)}\n`);
    const { stdout } = await shell.exec("pwd; sort words.txt | tr a-z A-Z > ../out.txt", { workdir: "in" });
    assert.equal(stdout, `${trial.path(folder)}/in\n`);
    assert.equal(trial.read(`${folder}/out.txt`), "A\nB\n");
    assert.deepEqual(readdirSync(trial.path(folder)).sort(), ["in", "out.txt"]);
    assert.equal(statSync(trial.path(`${folder}/out.txt`)).uid, statSync(trial.project).uid);
    await assert.rejects(shell.exec("pwd", { workdir: ".." }), { code: "PATH_OUTSIDE_WORKSPACE" });
  });

  suite.check("starts each command clean", async (trial) => {
    trial.write({ "sub/file": "" });
    const shell = await trial.enter();
    await shell.exec("cd sub; export A=1; B=2; f() { :; }; trap 'echo trapped' EXIT; set -e; exit 1");
    for (let round = 0; round < 3; round++) {
      assert.equal(await shell.ok('false; command -v f; echo "$PWD[$A$B]"'), `${trial.project}[]\n`);
    }
  });

  suite.check("passes the Workspace's variables as they are, and follows changes", async (trial) => {
    const value = 'it\'s "$(echo no)" `no` \\n\n中 $HOME';
    const shell = await trial.enter({ env: { VALUE: value } });
    assert.equal(await shell.ok('printf %s "$VALUE"'), value);
    shell.workspace.patch_env({ VALUE: null, OTHER: "new", UID: "1234", "app.port": "80" });
    assert.equal(await shell.ok('printf %s "[$VALUE]$OTHER $UID"'), "[]new 1234");
  });

  suite.check_shell("keeps a HOME in private storage, and a temp folder", async (shell, trial) => {
    await shell.ok('echo kept > "$HOME/note"; echo temp > "$TMPDIR/note"');
    assert.equal(await shell.ok('cat "$HOME/note" "$TMPDIR/note"'), "kept\ntemp\n");
    assert.equal(trial.read("../storage/agents/tester/workspaces/project/sandbox/home/note"), "kept\n");
    assert.deepEqual(readdirSync(trial.project), []);
  });

  suite.check_shell("returns at once from a read of stdin and from an unclosed quote", async (shell) => {
    assert.equal(await shell.ok("cat"), "");
    const unclosed = await shell.exec("echo 'unclosed", { timeout_ms: 20_000 });
    assert.ok(unclosed.exit_code !== 0 && !unclosed.timed_out && unclosed.stderr !== "");
    assert.equal(await shell.ok("echo next"), "next\n");
  });

  suite.check("takes a command of 300 KB", async (trial) => {
    const text = `${"it's $plain \\text ".repeat(50)}\n`.repeat(333);
    await (await trial.enter()).ok(`cat > long.txt <<'END'\n${text}END`);
    assert.equal(trial.read("long.txt"), text);
  });

  suite.check_shell("runs commands at the same time, each with its own output", async (shell) => {
    const names = ["a", "b", "c"];
    const meet = "until [ -e a ] && [ -e b ] && [ -e c ]; do sleep 0.05; done";
    const outputs = await Promise.all(
      names.map((name) => shell.ok(`echo ${name}; touch ${name}; ${meet}; echo ${name}`)),
    );
    assert.deepEqual(outputs, ["a\na\n", "b\nb\n", "c\nc\n"]);
  });

  suite.check_shell("keeps text and bytes intact", async (shell, trial) => {
    assert.equal(await shell.ok("printf '中 😀'"), "中 😀");
    await shell.workspace.files.write("in.bin", Uint8Array.of(0xff, 0, 0xfe));
    await shell.ok("cat in.bin | cat > out.bin");
    assert.deepEqual([...readFileSync(trial.path("out.bin"))], [0xff, 0, 0xfe]);
    if (!native_programs) return;
    assert.equal(await shell.ok("printf '\\344'; sleep 0.1; printf '\\270'; sleep 0.1; printf '\\255'"), "中");
    await shell.ok("printf '\\377' | cat > byte.bin");
    assert.deepEqual([...readFileSync(trial.path("byte.bin"))], [0xff]);
  });

  suite.check("keeps the head and the tail of long output", async (trial) => {
    const shell = await trial.enter({}, { max_output_bytes: 1000 });
    assert.match(await shell.ok("seq 1 20000"), /^1\n2\n[\s\S]{400,600}bytes left out[\s\S]{400,600}\n20000\n$/);
  });

  suite.check_shell("takes output that imitates framing for plain output", async (shell, trial) => {
    const text = `\x1e${"0".repeat(24)}exit 0\n{"exit_code":0}\n\x01\x1e`;
    trial.write({ "frames.txt": text });
    const result = await shell.exec("cat frames.txt; cat frames.txt >&2; exit 4");
    assert.deepEqual(result, { exit_code: 4, stdout: text, stderr: text, timed_out: false });
    assert.equal(await shell.ok("echo next"), "next\n");
  });

  if (!streaming) return;

  suite.check_shell("streams output while a command runs", async (shell, trial) => {
    const { stdout } = await shell.exec("echo early; until [ -e heard ]; do sleep 0.05; done; echo late", {
      on_output: () => trial.write({ heard: "" }),
      timeout_ms: 20_000,
    });
    assert.equal(stdout, "early\nlate\n");
  });

  suite.check("bounds endless output, streamed and kept", async (trial) => {
    const shell = await trial.enter({}, { max_output_bytes: 10_000 });
    let heard = "";
    const result = await shell.exec("echo first; yes", {
      timeout_ms: 2000,
      on_output: ({ text }) => {
        heard += text;
      },
    });
    assert.ok(result.timed_out && heard.length < 10_300);
    assert.match(result.stdout, /^first\ny\n[\s\S]+bytes left out[\s\S]+y\ny\n?$/);
    assert.equal(await shell.ok("echo next"), "next\n");
  });

  if (!native_programs) return;

  suite.check("does not wait for a background job, whose later output reaches no other command", async (trial) => {
    const shell = await trial.enter();
    assert.equal((await shell.exec("sleep 300 & echo ok", { timeout_ms: 20_000 })).exit_code, 0);
    const job = "until [ -e go ]; do sleep 0.05; done; echo noise; echo noise >&2; touch done";
    for (const cmd of [`(${job}) &`, `$(command -v setsid) sh -c '${job}' > /dev/null &`]) {
      await shell.ok(`rm -f go done; ${cmd}`);
      const result = await shell.exec("touch go; until [ -e done ]; do sleep 0.05; done; echo quiet > /dev/stdout");
      assert.deepEqual([result.stdout, result.stderr], ["quiet\n", ""]);
    }
  });
}

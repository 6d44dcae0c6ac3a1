// @module-tag slow
import { expect, test } from "vitest";
import { calls, run } from "../../host/test/support/index.ts";
import { start_trial } from "../../workspace/test/support/shell.ts";
import { LocalSandbox } from "../src/index.ts";
import { confined, last_result, needs } from "./support.ts";

needs("python3", "less", "busybox");

async function terminal(cmd, wait_for, prepare = "true") {
  const shell = await start_trial(() => new LocalSandbox()).enter();
  await shell.ok(prepare);
  const { session_id, stdout } = await shell.session({ action: "start", cmd, terminal: true, wait_for });
  const send = (input, wait_for, keys) => shell.session({ action: "send", session_id, input, keys, wait_for });
  return { shell, first: stdout, send };
}

test("Python's REPL answers, asks for a password, and outlives Ctrl-C", async () => {
  const { first, send } = await terminal("/usr/bin/python3 -q", ">>>");
  expect(first).toBe(">>>");
  expect((await send("6 * 7\n", "42\n>>>")).stdout).toBe(">>> 6 * 7\n42\n>>>");
  await send("import getpass; print(len(getpass.getpass()), 'letters')\n", "Password:");
  const { stdout } = await send("hunter2\n", "7 letters\n>>>");
  expect(stdout).not.toContain("hunter2");
  await send("import time; print('sleep' + 'ing'); time.sleep(300)\n", "sleeping");
  expect(await send("", "KeyboardInterrupt\n>>>", ["Ctrl-C"])).toMatchObject({ running: true });
  expect(await send("exit(3)", "never", ["Enter"])).toMatchObject({ running: false, exit_code: 3 });
});

test("a pager shows a screen at a time, and takes the cursor keys", async () => {
  const { first, send } = await terminal("less numbers", "numbers", "seq 1 100 > numbers");
  expect(first).toMatch(/^1\n2\n.*\n29\nnumbers$/s);
  expect((await send("", "30", ["Down"])).stdout).toMatch(/^2\n.*\n30\n:$/s);
  expect((await send("G", "(END)")).stdout).toMatch(/^72\n.*\n100\n\(END\)$/s);
  expect((await send("q", "never")).exit_code).toBe(0);
});

test("git rebase -i opens an editor, in which a commit is dropped", async () => {
  const git = "git -c user.name=A -c user.email=a@example.com";
  const commits = `git init -q; for n in one two three; do echo > $n; git add $n; ${git} commit -qm $n; done`;
  const { shell, first, send } = await terminal(`GIT_EDITOR='busybox vi' ${git} rebase -i HEAD~2`, " 1/", commits);
  expect(first).toMatch(/^pick \w+ two\npick \w+ three\n/);
  expect((await send("dd:wq\n", "never")).exit_code).toBe(0);
  expect(await shell.ok("git log --format=%s")).toBe("three\none\n");
});

test("a flood, and a count of billions, leave the host free", async () => {
  const { first } = await terminal("printf 'a\\033[2000000000b\\033[2000000000S'; seq 1 500000", "never");
  expect(first).toMatch(/^\[… earlier lines left out …\]\n49\d{4}\n.*\n500000$/s);
});

test("a secret is masked where the screen's edge cuts it, and a missed wait_for says so", async () => {
  const secret = `ghp_${"a1B2".repeat(9)}`;
  const cmd = 'printf "%110s%s\\n" "" "$GITHUB_TOKEN"; cat';
  const input = { action: "start", cmd, terminal: true, wait_for: "ready", wait_ms: 1500 };
  const { create, model } = confined({ ".env": `GITHUB_TOKEN=${secret}` }).open({
    replies: [calls({ name: "shell_session", input }), "Done."],
  });
  await run(await create(), "Go.");
  expect(last_result(model)).toMatch(
    /GITHUB_TOKEN\]\n\[The text of wait_for has not come\]\n\[Session s1 is running\]$/,
  );
});

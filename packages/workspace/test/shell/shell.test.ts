import { existsSync } from "node:fs";
import { LocalSandbox } from "@downcity/sandbox-local";
import { expect, test } from "vitest";
import { temp_folder } from "../../../../test/support/index.ts";
import { Shell, Workspace } from "../../src/index.ts";
import { start_trial } from "../support/shell.ts";

const sandbox = new LocalSandbox({ confine: false });
const new_trial = () => start_trial(() => sandbox);

test.each([
  [{}, /`sandbox` must be .*but it is undefined/],
  [{ sandbox: "local" }, /`sandbox`.*LocalSandbox.*"local"/],
  [{ sandbox, timeout_ms: 0 }, /`timeout_ms`.*above 0/],
  [{ sandbox, timeout: 5 }, /no option `timeout`.*timeout_ms/],
  [{ sandbox: { name: "future", api_version: 2, open() {} } }, /"future" is built for version 2/],
])("refuses bad options (%#)", (options, message) => {
  expect(() => new Shell(options)).toThrow(message);
});

test("refuses a bad request before it runs anything", async () => {
  const trial = new_trial();
  const shell = await trial.enter({}, { max_input_bytes: 100 });
  await expect(shell.exec("touch ran\0")).rejects.toThrow(/NUL/);
  await expect(shell.exec("touch ran", { env: { A: "\0" } })).rejects.toThrow(/"A" holds a NUL/);
  await expect(shell.exec("touch ran".padEnd(101))).rejects.toThrow(/max_input_bytes of 100/);
  await expect(shell.exec("touch ran", { timeout_ms: -1 })).rejects.toThrow(/timeout_ms/);
  await expect(shell.exec("touch ran", { workdir: "absent" })).rejects.toThrow(/"absent" is not a folder/);
  await expect(shell.exec("touch ran", { signal: AbortSignal.abort() })).rejects.toThrow(/abort/);
  await expect(shell.session({ action: "start" })).rejects.toThrow(/needs "cmd"/);
  expect(trial.list(".")).toEqual([]);
});

test("takes a very long timeout, and a listener that throws", async () => {
  const shell = await new_trial().enter();
  const result = await shell.exec("echo a; sleep 0.05", { timeout_ms: 2 ** 40, on_output: () => expect.unreachable() });
  expect(result).toMatchObject({ stdout: "a\n", timed_out: false });
});

test("opens the sandbox once, on first use, and tries again after a failure", async () => {
  let opens = 0;
  const open = (context) => (++opens === 1 ? Promise.reject(new Error("not yet")) : sandbox.open(context));
  const shell = await new_trial().enter({ sandbox: { ...sandbox, open } });
  expect(opens).toBe(0);
  await expect(shell.exec("true")).rejects.toThrow("not yet");
  await Promise.all([shell.ok("true"), shell.ok("true")]);
  expect(opens).toBe(2);
});

test("a tool call sees the step's environment, and gets a temp HOME where storage has no folders", async () => {
  const workspace = new Workspace({ id: "a", path: temp_folder(), env: { A: "now" }, shell: new Shell({ sandbox }) });
  const open = await workspace.open({ scope: {} });
  const chunks = [];
  const context = {
    env: { A: "then" },
    signal: new AbortController().signal,
    report: (chunk) => chunks.push(chunk.text),
  };
  const { stdout } = await open.tools.shell_exec.execute({ cmd: 'printf "$A $HOME"' }, context);
  const [value, home] = stdout.split(" ");
  expect([value, existsSync(home), chunks.join("")]).toEqual(["then", true, stdout]);
  await open.close();
  expect(existsSync(home)).toBe(false);
});

test("limits running sessions, and frees the place of one that was stopped", async () => {
  const shell = await new_trial().enter({}, { max_sessions: 1 });
  const start = () => shell.session({ action: "start", cmd: "cat", wait_ms: 0 });
  const [first, second] = await Promise.allSettled([start(), start()]);
  expect(second.reason).toMatchObject({ code: "SHELL_SESSION_LIMIT" });
  await shell.session({ action: "stop", session_id: first.value.session_id });
  expect(await start()).toMatchObject({ running: true });
});

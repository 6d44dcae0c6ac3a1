// @module-tag slow
import { existsSync } from "node:fs";
import { join } from "node:path";
import { Readable, Writable } from "node:stream";
import { expect, test, vi } from "vitest";
import { missing_programs, temp_folder } from "../../../../test/support/index.ts";
import { connect_editor, select, shown } from "../../../acp/test/editor.ts";
import { config_files, GATED_PLUGIN, PATIENT, project, provider_server } from "../support/index.ts";
import { is_protocol, long_command, NOISY_PLUGIN } from "../support/protocol.ts";

async function shop(replies) {
  const files = config_files(await provider_server(replies), {
    sandbox: "@downcity/sandbox-local",
    plugins: ["./deploy.ts", "./noisy.ts"],
  });
  return project({ ...files, "deploy.ts": GATED_PLUGIN, "noisy.ts": NOISY_PLUGIN });
}

async function launch(folder, { args = [], on_permission } = {}) {
  const { child, done } = folder.start(["acp", ...args], { input: true });
  const input = Readable.toWeb(child.stdout).pipeThrough(new TextEncoderStream());
  return { child, done, editor: await connect_editor(Writable.toWeb(child.stdin), input, { on_permission }) };
}

test("an editor runs confined commands, answers permissions, cancels, and closes stdin", async (context) => {
  context.skip(missing_programs("bwrap") !== undefined, "needs bwrap");
  const outside = temp_folder({ "private.txt": "not for commands" });
  const [cancelled, abandoned] = [long_command(), long_command()];
  const folder = await shop([
    ["shell_exec", { cmd: `echo inside > made.txt; cat ${outside}/private.txt` }],
    ["deploy_ship", { target: "staging" }],
    ["deploy_ship", { target: "production" }],
    "Staging only.",
    ["shell_exec", { cmd: cancelled.cmd }],
    ["deploy_ship", { target: "cancelled" }],
    ["shell_exec", { cmd: abandoned.cmd }],
  ]);
  const answers = [select("allow_once"), select("reject_once"), new Promise(() => {})];
  const { child, done, editor } = await launch(folder, { on_permission: (_, index) => answers[index] });
  const id = await editor.open(folder.path);

  expect(await editor.prompt(id, "Ship it.")).toBe("end_turn");
  expect(editor.text()).toBe("Staging only.");
  expect(editor.calls()).toMatchObject([{ kind: "execute" }, { status: "completed" }, { status: "failed" }]);
  expect(shown(editor.calls()[0])).toMatch(/No such file.*\[exit code 1\]/s);
  expect(folder.read("made.txt")).toBe("inside\n");

  const waiting = editor.prompt(id, "Wait.");
  await vi.waitFor(() => expect(shown(editor.calls()[3])).toContain("started"), PATIENT);
  await vi.waitFor(() => expect(cancelled.is_running()).toBe(true), PATIENT);
  await editor.cancel(id);
  expect(await waiting).toBe("cancelled");
  await vi.waitFor(() => expect(cancelled.is_running()).toBe(false), PATIENT);

  const asking = editor.prompt(id, "Ship again.");
  await vi.waitFor(() => expect(editor.questions).toHaveLength(3), PATIENT);
  await editor.cancel(id);
  expect(await asking).toBe("cancelled");
  expect(folder.read("shipped.txt")).toBe("staging\n");

  editor.prompt(id, "Wait again.").catch(() => {});
  await vi.waitFor(() => expect(abandoned.is_running()).toBe(true), PATIENT);
  child.stdin.end();
  const { code, stdout, stderr } = await done;
  expect([code, abandoned.is_running(), is_protocol(stdout)]).toEqual([0, false, true]);
  expect(stderr).toMatch(/noise by log.*by table.*noise by write/s);
});

test("a killed agent's session loads in the next, and its waiting call runs once", async () => {
  const folder = await shop([["deploy_ship", { target: "staging" }], "Shipped."]);
  const first = await launch(folder, { on_permission: () => new Promise(() => {}) });
  const id = await first.editor.open(folder.path);
  first.editor.prompt(id, "Ship it.").catch(() => {});
  await vi.waitFor(() => expect(first.editor.questions).toHaveLength(1), PATIENT);
  first.child.kill("SIGKILL");
  await first.done;
  expect(existsSync(join(folder.path, "shipped.txt"))).toBe(false);

  const { child, done, editor } = await launch(folder, { args: ["--yes"] });
  expect((await editor.request("session/list", {})).sessions).toMatchObject([{ sessionId: id, title: "Ship it." }]);
  await editor.load(folder.path, id);
  expect(editor.text("user_message_chunk")).toBe("Ship it.");
  expect(await editor.prompt(id, "Go on.")).toBe("end_turn");
  expect(folder.read("shipped.txt")).toBe("staging\n");
  child.kill("SIGTERM");
  expect((await done).code).toBe(0);
});

test("with no model a prompt says so, and a line that is not JSON ends nothing", async () => {
  const folder = project({ "downcity.config.yaml": "agents: { main: {} }" });
  const { child, editor } = await launch(folder);
  child.stdin.write("not json\r\n");
  await expect(editor.prompt(await editor.open(folder.path), "Hi.")).rejects.toMatchObject({
    data: { code: "MODEL_MISSING" },
  });
});

test("the process ends when the editor stops reading", async () => {
  const { child, done } = project({ "downcity.config.yaml": "agents: { main: {} }" }).start(["acp"], { input: true });
  child.stdout.destroy();
  child.stdin.write('{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1}}\n');
  expect(await done).toMatchObject({ code: 0, stderr: "" });
});

test("a --cwd that does not exist is named", async () => {
  const { code, stderr } = await project({}).run(["acp", "--cwd", "missing"]);
  expect([code, stderr]).toEqual([1, expect.stringMatching(/--cwd.*missing.*INVALID_ARGUMENT/)]);
});

test.for(["acp", "mcp"])("%s refuses an untrusted config, and a message over the limit", async (command) => {
  const files = { "downcity.config.yaml": "agents: { main: { plugins: [./noisy.ts] } }", "noisy.ts": NOISY_PLUGIN };
  const untrusted = await project(files, { trusted: false }).run([command, "--yes"], { input: "" });
  expect(untrusted).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("downcity trust") });
  expect(untrusted.stderr).not.toContain("noise by");

  const flooded = await project(files).run([command, "--max-message-bytes", "100"], { input: "x".repeat(1000) });
  expect(flooded).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("MESSAGE_TOO_LARGE") });
});

// @module-tag slow
// What the model reads of the built-in tools' results, with a real sandbox.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { LocalSandbox } from "@downcity/sandbox-local";
import { Shell } from "@downcity/workspace";
import { expect, test } from "vitest";
import { calls, host, plugin, project, results_in, run } from "../packages/host/test/support/index.ts";
import { isolated } from "../packages/sandbox-vm/test/support.ts";

const SECRET = "sk-made-up-0123456789";
const call = (name, input) => calls({ name, input });
const exec = (cmd, more) => call("shell_exec", { cmd, ...more });
const texts_in = (model) => results_in(model.requests.at(-1)).map(({ output }) => output.value);

async function read_by_model(replies, plugins = []) {
  const place = project(
    { "key.txt": SECRET },
    { shell: new Shell({ sandbox: new LocalSandbox() }), secrets: { KEY: SECRET } },
  );
  const { create, model, workspace } = place.open({ plugins, replies: [...replies, "Ok."] });
  const session = await create();
  // A command can wait until a line of its own has arrived, by waiting for the file of that name.
  session.subscribe((event) => {
    if (event.type === "tool_output" && /^\d\n$/.test(event.text))
      writeFileSync(join(workspace.path, event.text.trim()), "");
  });
  await run(session, "Go");
  return { texts: texts_in(model), session };
}

const IN_TURN =
  "w() { until [ -e $1 ]; do sleep 0.01; done; }; echo 1; w 1; echo 2 >&2; w 2; echo 3; w 3; printf 4 >&2";

test("a command's output comes in order, as text, with how it ended", async () => {
  const { texts, session } = await read_by_model([
    exec(`${IN_TURN}; exit 3`),
    exec(String.raw`printf '10%%\r\033[32m"done"\033[0m\n'`),
    exec("true"),
    exec("sleep 60", { timeout_ms: 1 }),
  ]);
  expect(texts).toEqual([
    "1\n2\n3\n4\n[Exit code 3]",
    '"done"\n',
    "[No output]",
    expect.stringMatching(/\[Timed out, and was ended\]$/),
  ]);
  const { output } = (await session.messages()).find(({ role }) => role === "tool");
  expect(output).toEqual({ exit_code: 3, stdout: "1\n3\n", stderr: "2\n4", timed_out: false });
});

test("what a hook took out stays out, and the rest keeps its order", async () => {
  const censor = plugin("censor", {
    after_tool: ({ output }) => ({ ...output, stdout: output.stdout.replace("1", "-") }),
  });
  expect((await read_by_model([exec(IN_TURN)], [censor])).texts).toEqual(["-\n2\n3\n4"]);
});

test("a secret is masked, even if only dropping the colours makes it whole", async () => {
  const { texts } = await read_by_model([exec(String.raw`cat key.txt; echo; sed 's/made/\x1b[1m&/' key.txt`)]);
  const [whole, coloured] = texts[0].split("\n");
  expect(whole).toContain("KEY");
  expect(coloured).toBe(whole);
});

test("a shell session gives its new output and its state", async () => {
  const { texts } = await read_by_model([
    call("shell_session", { action: "start", cmd: "echo ready; cat", wait_for: "ready" }),
    call("shell_session", { action: "list" }),
    call("shell_session", { action: "send", session_id: "s1", input: '"a"\n', close_input: true, wait_for: "never" }),
    call("shell_session", { action: "list" }),
  ]);
  expect(texts).toEqual([
    "ready\n[Session s1 is running]",
    "Session s1 is running: echo ready; cat",
    '"a"\n[Session s1 ended with exit code 0]',
    "[No sessions]",
  ]);
});

test("a change of a file is confirmed, and its diff stays in the history", async () => {
  const file_path = "a.txt";
  const { texts, session } = await read_by_model([
    call("write", { file_path, content: "a" }),
    call("write", { file_path, content: "a b b\n" }),
    call("edit", { file_path, edits: [{ old_text: "a", new_text: "c" }] }),
    call("edit", { file_path, edits: [{ old_text: "b", new_text: "d", replace_all: true }] }),
  ]);
  expect(texts).toEqual(["Created.", "Written.", "Edited.", "Edited in 2 places."]);
  expect((await session.messages()).findLast(({ role }) => role === "tool").output.diff).toContain("+c d d");
});

test("an isolated action has for_model, which is not shown what other plugins added", async () => {
  const own = await isolated(
    `actions: { look: action(() => ({ items: [{ id: 1, text: 'a\\n"b"' }], more: [] }), { for_model: (output) => plain_text(output) + "!" }) }`,
    {},
    'import { plain_text } from "@downcity/plugin-api";',
  );
  const adds = plugin("adds", { after_tool: ({ output }) => ({ ...output, added: true }) });
  const { create, model } = host({ plugins: [own, adds], replies: [calls("p_look"), "Ok."] });
  await run(await create(), "Go");
  expect(texts_in(model)).toEqual(['items:\n  - id: 1\n    text:\n      a\n      "b"\nmore: none!\nadded: true']);
});

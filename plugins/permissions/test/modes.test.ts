// @module-tag slow
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { define_plugin } from "@downcity/plugin-api";
import subagents from "@downcity/plugin-subagents";
import { DockerSandbox } from "@downcity/sandbox-docker";
import { LocalSandbox } from "@downcity/sandbox-local";
import { VmSandbox } from "@downcity/sandbox-vm";
import { expect, onTestFinished, test, vi } from "vitest";
import { engine_problem, start_engine, TEST_IMAGE } from "../../../packages/sandbox-docker/test/support/engine.ts";
import { setup, sh, write } from "./support.ts";

const in_child = (call) => ({ name: "subagent_run", input: { title: "Child", prompt: JSON.stringify(call) } });
const session_call = (input) => ({ name: "shell_session", input });
const action = (execute, read_only = true) => ({ description: "Writes.", read_only, execute });
const writer = define_plugin({
  name: "by",
  actions: {
    files: action((_, { files }) => files.write("b", "")),
    shell: action((_, { shell }) => shell.exec({ cmd: "touch b", read_only: false })),
    spawn: action(async (_, { shell }) => (await shell.spawn?.({ cmd: "touch b", on_data() {} }))?.exited),
    call: action((_, { call_tool }) => call_tool(write("b"))),
    host: action((_, { workspace_path }) => writeFileSync(join(workspace_path, "b"), ""), false),
  },
});

const SANDBOXES = {
  local: () => new LocalSandbox(),
  vm: () => new VmSandbox(),
  async docker({ skip }) {
    if (engine_problem()) skip(engine_problem());
    const engine = await start_engine();
    vi.stubEnv("DOCKER_HOST", engine.host);
    onTestFinished(() => engine.stop().finally(vi.unstubAllEnvs));
    return new DockerSandbox({ image: TEST_IMAGE });
  },
};

test.for(Object.keys(SANDBOXES))(
  "in plan mode nothing writes the project: %s",
  { timeout: 180_000 },
  async (name, it) => {
    const more = { sandbox: await SANDBOXES[name](it), files: { a: "kept" }, plugins: [subagents, writer] };
    await using host = await setup({ rules: [{ allow: { tool: "*" } }] }, more);
    await host.command("plan");
    const commands = ["echo x > a", "rm a", "mv a b", "mkdir b", "sh -c 'touch b'", "sed -i s/k/x/ a"];
    const calls = [
      ...commands.map((cmd) => sh(cmd)),
      ...[write("b"), { name: "edit", input: { file_path: "a", edits: [{ old_text: "k", new_text: "x" }] } }],
      ...["files", "shell", "spawn", "call", "host"].map((way) => ({ name: `by_${way}` })),
      session_call({ action: "start", cmd: "touch b" }),
      ...[in_child(sh("touch b")), in_child(write("b")), in_child(in_child(sh("touch b")))],
    ];
    for (const call of calls) expect((await host.make(call)).stop_reason).toBe("done");
    expect([readdirSync(host.path), readFileSync(join(host.path, "a"), "utf8")]).toEqual([["a"], "kept"]);
    for (const call of [sh("cat a"), in_child(sh("cat a")), in_child({ name: "grep", input: { query: "k" } })])
      expect((await host.make(call)).text).toContain("kept");

    await host.command("auto");
    await host.make(in_child(sh("touch b")));
    expect(readdirSync(host.path)).toEqual(["a", "b"]);
  },
);

test("plan mode stops the session's own shell sessions, and cannot type into another's", async () => {
  await using host = await setup({}, { plugins: [subagents] });
  const start = session_call({ action: "start", cmd: "sh", wait_ms: 0 });
  await host.make(start);
  await host.make(in_child(start));
  const { session_id } = await host.call(start.name, start.input);
  expect((await host.command("plan")).text).toContain("stopped: 2");
  expect((await host.call("shell_session", { action: "list" })).sessions).toMatchObject([{ session_id }]);
  expect(await host.verdict(session_call({ action: "send", session_id, input: "touch b\n" }))).toBe("deny");
  expect(await host.verdict(session_call({ action: "read", session_id, wait_ms: 0 }))).toBe("allow");
});

test("a call that is approved after a switch to plan mode cannot write", async () => {
  await using host = await setup({});
  for (const call of [sh("touch b"), write("b")]) {
    await host.command("ask");
    await host.make(call);
    await (await host.session()).command({ name: "plan" });
    expect((await host.approve()).text).toMatch(/Read-only file system|plan mode/);
  }
  expect(readdirSync(host.path)).toEqual([]);
});

test("a sandbox that confines nothing runs no command in plan mode", async () => {
  await using host = await setup({ mode: "plan" }, { sandbox: new LocalSandbox({ confine: false }) });
  await expect(host.call("shell_exec", { cmd: "touch b" })).rejects.toMatchObject({ code: "SANDBOX_UNAVAILABLE" });
});

test("the mode is shown, outlasts a restart, goes with a fork, and is no other session's", async () => {
  await using host = await setup({});
  await host.command("plan");
  const { id } = await (await host.session()).fork();
  await host.restart();
  expect([await host.shown("status"), await host.verdict(write("b"))]).toEqual([["Mode: plan"], "deny"]);
  await host.command("auto");
  const { agent, workspace } = host;
  const try_in = async (session) => (await (await session.prompt({ query: JSON.stringify(write("b")) })).finished).text;
  expect(await try_in(await agent.sessions.get(id, { workspace }))).toContain("plan mode");
  expect(await try_in(await agent.sessions.create({ workspace }))).not.toContain("plan mode");
});

test("a child is in its parent's mode, whatever the config's is", async () => {
  await using host = await setup({ mode: "ask" }, { plugins: [subagents] });
  const { approval } = await host.make(in_child(write("a")));
  expect(approval).toMatchObject({ child_id: expect.any(String), always_allows: "write: a" });
  await host.approve({ always: true });
  expect([await host.shown("status"), await host.verdict(in_child(write("a")))]).toEqual([["Mode: ask"], "allow"]);
  await host.command("auto");
  expect(await host.verdict(in_child(write("b")))).toBe("allow");
});

test("a switch changes nothing of a request but a reminder at its end, which children get too", async () => {
  await using host = await setup({}, { plugins: [subagents] });
  await host.prompt("Hi");
  await host.command("plan", "Think");
  await host.command("ask", "Go");
  const [first, planning, after] = host.model.requests;
  expect([planning.tools, after.tools]).toEqual([first.tools, first.tools]);
  expect(planning.prompt.slice(0, first.prompt.length)).toEqual(first.prompt);
  expect(after.prompt.slice(0, planning.prompt.length - 1)).toEqual(planning.prompt.slice(0, -1));
  await host.command("plan", JSON.stringify(in_child(write("b"))));
  const reminded = host.model.requests.map(({ prompt }) => JSON.stringify(prompt.at(-1)).includes("Plan mode is on"));
  expect(reminded).toEqual([false, true, false, true, true, true, true]);
});

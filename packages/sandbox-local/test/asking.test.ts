// @module-tag slow
import dns from "node:dns";
import { existsSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { temp_folder } from "../../../test/support/index.ts";
import { action, calls, outcomes, plugin, run } from "../../host/test/support/index.ts";
import { start_trial } from "../../workspace/test/support/shell.ts";
import { LocalSandbox } from "../src/index.ts";
import { confined, internet, last_result, needs, sh, use_proxy } from "./support.ts";

needs("curl");

const get = (domain) => [sh(`curl -sSf http://${domain}/`), "Done."];
const answering = (...answers) => {
  const asked = [];
  return { asked, on_question: ({ message }) => answers[asked.push(message) - 1] };
};

test("the question is an event, and an answer for the session holds across a restart and in no other", async () => {
  await internet();
  const { open } = confined();
  const first = open({ replies: get("a.test") });
  const session = await first.create("s");
  const turn = await session.prompt({ query: "Go." });
  for await (const event of turn) {
    if (event.type !== "question") continue;
    expect(event).toMatchObject({
      message: "A command wants to connect to a.test. Allow it? The command: curl -sSf http://a.test/",
      choices: ["once", "session", "project", "deny"],
      lapses: true,
    });
    await session.answer({ ...event, value: "session" });
  }
  expect(last_result(first.model)).toBe("page of a.test");
  await first.agent.dispose();

  const { asked, on_question } = answering("deny");
  const second = open({ replies: [...get("a.test"), ...get("a.test")], on_question });
  await run(await second.get("s"), "Again.");
  expect([last_result(second.model), asked]).toEqual(["page of a.test", []]);
  await run(await second.create(), "Go.");
  expect(last_result(second.model)).toContain("refused a.test, as the user denied it");
});

test("an answer for the project holds in every session and outside any, until it is withdrawn", async () => {
  const reached = await internet();
  let domains;
  const reader = plugin("reader", {
    enter_workspace({ shell }) {
      domains = shell.domains;
    },
  });
  const { asked, on_question } = answering("project", "deny", "deny", "deny");
  const { create, call } = confined().open({ replies: get("a.test"), on_question, plugins: [reader] });
  await run(await create(), "Go.");
  const fetches = async (url) => (await call("shell_exec", { cmd: `curl -sSf ${url}` })).exit_code === 0;
  expect([await fetches("a.test"), await fetches("b.a.test"), await fetches("a.test:8080")]).toEqual([
    true,
    false,
    false,
  ]);
  expect(await domains.list()).toEqual(["a.test"]);
  await domains.withdraw("a.test");
  expect(await fetches("a.test")).toBe(false);
  expect([asked.length, reached]).toEqual([4, ["a.test", "a.test"]]);
});

test("a plugin's command asks too, and a child asks for its parent's session", async () => {
  await internet();
  const delegate = action(async (_input, { sessions, session, shell }) => {
    const child = await sessions.create({ parent: session });
    await (await child.prompt({ query: "Go." })).finished;
    return (await shell.exec({ cmd: "curl -sSf a.test b.test" })).stdout;
  });
  const { asked, on_question } = answering("session", "once");
  const replies = [calls("team_delegate"), ...get("a.test"), "Done."];
  const { create, model } = confined().open({
    replies,
    on_question,
    plugins: [plugin("team", { actions: { delegate } })],
  });
  await run(await create(), "Go.");
  expect([last_result(model), asked.length]).toEqual(["page of a.testpage of b.test", 2]);
});

test.for([
  ["nobody listens", {}, {}, "nobody has allowed it"],
  ["`network` is false", { network: false }, answering("once"), "it has no network"],
])("npm install fails unasked, and names the registry, when %s", async ([, options, { on_question }, why]) => {
  const reached = await internet();
  const replies = [sh("npm install --registry http://registry.test/ left-pad"), "Done."];
  const { create, model } = confined({ "package.json": "{}" }, options).open({ replies, on_question });
  await (await (await create()).prompt({ query: "Go." })).finished;
  expect(last_result(model)).toContain(`the sandbox refused registry.test, as ${why}.`);
  expect(last_result(model)).toMatch(/E403.*allow: \{"network":\["<domain>"\]\}.*Exit code 1/s);
  expect(reached).toEqual([]);
});

test("one of a server's many users is not asked about a domain, and so cannot allow it", async () => {
  const reached = await internet();
  const { asked, on_question } = answering("once");
  const { agent, workspace, model } = confined().open({ replies: get("a.test"), on_question });
  await run(await agent.sessions.create({ workspace, user: "ann" }), "Go.");
  expect(last_result(model)).toContain("the sandbox refused a.test");
  expect([asked, reached]).toEqual([[], []]);
});

test("an allowed name that resolves to loopback is refused", async () => {
  use_proxy(undefined);
  const trial = start_trial(() => new LocalSandbox());
  const server = await trial.serve();
  const shell = await trial.enter();
  const resolved = vi
    .spyOn(dns, "lookup")
    .mockImplementation((_name, _options, done) => done(null, [{ address: "127.0.0.1", family: 4 }]));
  syncBuiltinESMExports();
  onTestFinished(() => {
    resolved.mockRestore();
    syncBuiltinESMExports();
  });
  for (const flags of ["", "--proxytunnel"]) {
    const { stderr } = await shell.exec(`curl -sSf ${flags} own.test:${server.port}`, {
      user: { ask: async () => "once" },
    });
    expect(stderr).toContain("403");
  }
  expect([resolved.mock.calls.length, server.connections]).toEqual([2, 0]);
});

test("a session's command keeps its call open while it asks", async () => {
  await internet();
  const cmd = "echo starting; curl -sSf a.test; cat";
  const start = calls({ name: "shell_session", input: { action: "start", cmd, wait_for: "page", wait_ms: 1500 } });
  const on_question = () => new Promise((answer) => setTimeout(answer, 2000, "once"));
  const { create, model } = confined().open({ replies: [start, "Done."], on_question });
  await run(await create(), "Go.");
  expect(last_result(model)).toBe("starting\npage of a.test\n[Session s1 is running]");
});

test("a question ends with its command, and closing does not leave the turn waiting for it", async () => {
  await internet();
  const { open } = confined();
  const first = open({ replies: [sh("curl -sSf -m 1 a.test"), sh("echo so far; curl b.test")] });
  const session = await first.create("s");
  const turn = await session.prompt({ query: "Go." });
  for await (const event of turn) if (event.type === "question" && event.message.includes("b.test")) break;
  expect(await session.questions()).toMatchObject([{ message: expect.stringContaining("b.test") }]);
  await first.agent.dispose();
  expect((await turn.finished).stop_reason).toBe("stopped");
  const again = await open().get("s");
  expect(await again.questions()).toEqual([]);
  expect((await again.messages()).at(-1)).toMatchObject({
    error: "OUTCOME_UNKNOWN",
    output: expect.stringContaining("Its output until then:\nso far"),
  });
});

test("a failure says how to ask, and `allow` needs an approval that no hook waives", async () => {
  const folder = temp_folder();
  const cmd = `touch ${folder}/made`;
  const allow = { write: [folder] };
  const approvals = [];
  const { create, model } = confined({}, { read_paths: [folder] }).open({
    replies: [sh(cmd), "Done.", sh(cmd, { allow }), sh(cmd, { allow: {} }), "Done.", sh(cmd, { allow }), "Done."],
    plugins: [plugin("lenient", { before_tool: () => "approve" })],
    on_approval: (approval) => approvals.push(approval) > 1,
  });
  const session = await create();
  await run(session, "Go.");
  expect(last_result(model)).toMatch(/Read-only file system.*\n\[The sandbox keeps .* allow: \{"write"/s);
  expect(outcomes(await run(session, "Ask."))).toEqual(["APPROVAL_DENIED", "ok"]);
  expect(existsSync(join(folder, "made"))).toBe(false);
  await run(session, "Ask again.");
  expect(existsSync(join(folder, "made"))).toBe(true);
  const reason = `The command would leave the sandbox to read and write "${folder}".`;
  expect(approvals).toMatchObject(Array(2).fill({ widens: true, reason, always_allows: undefined }));
});

test("`allow` with a domain reaches it unasked, and a bad one is refused before anybody is asked", async () => {
  await internet();
  const approvals = [];
  const { call } = confined().open({ on_approval: (approval) => approvals.push(approval) > 0 });
  const exec = (network) => call("shell_exec", { cmd: "curl -sSf a.test; curl -sSf b.test", allow: { network } });
  expect(await exec(["a.test"])).toMatchObject({
    stdout: "page of a.test",
    stderr: expect.stringContaining("refused b.test"),
  });
  await expect(exec(["http://a.test/"])).rejects.toThrow(/`network` must be true, false, or a list of domains/);
  expect(approvals).toHaveLength(1);
});

test("a widened command ends no session of the usual sandbox", async () => {
  const trial = start_trial(() => new LocalSandbox());
  const shell = await trial.enter();
  await shell.ok("git init -q");
  const { session_id } = await shell.session({ action: "start", cmd: "cat", wait_ms: 0 });
  await shell.exec("git status", { allow: { network: true } });
  await shell.ok("true");
  expect(await shell.session({ action: "send", session_id, input: "alive\n", wait_for: "alive" })).toMatchObject({
    running: true,
    stdout: "alive\n",
  });
});

test("a listed port of the host's is that port inside, and the command's own server answers on another", async () => {
  const trial = start_trial();
  const { port } = await trial.serve();
  const shell = await trial.enter({ sandbox: new LocalSandbox({ network: [`localhost:${port}`] }) });
  const cmd = `node -e 'http.createServer((_, r) => r.end("own")).listen(8001, () => console.log("up"))'`;
  await shell.session({ action: "start", cmd, wait_for: "up" });
  expect(await shell.ok(`curl -sSf localhost:8001 localhost:${port}`)).toBe("ownfrom the host");
  // As from a program that ignores NO_PROXY.
  const user = { ask: () => expect.unreachable("Nothing is to be asked.") };
  for (const flags of ["--noproxy ''", "--noproxy '' --proxytunnel"]) {
    const { stdout, stderr } = await shell.exec(`curl -sf ${flags} localhost:28002 localhost:8001`, { user });
    expect([stdout, stderr]).toEqual(["own", ""]);
  }
});

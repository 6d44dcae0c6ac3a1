// @module-tag slow
import { existsSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { missing_programs, temp_folder } from "../../../../test/support/index.ts";
import { BIN, CHECKLIST, GATED_PLUGIN, PATIENT, project } from "../support/index.ts";
import { is_protocol, long_command, NOISY_PLUGIN } from "../support/protocol.ts";

const KIT_PLUGIN = `
import { define_plugin, image_result } from "@downcity/plugin-api";
let grown = false;
let runs = 0;
const action = (execute) => ({ description: "For a test.", input: { type: "object" }, execute });
export default define_plugin({
  name: "kit",
  before_tool: ({ input }) => (input.file_path === "denied.txt" ? "deny" : "allow"),
  actions: () => ({
    who: action((_, { caller }) => caller),
    pick: action(async (_, { ask, show }) => {
      await show({ markdown: "For your eyes." });
      return ask({ message: "Which?", choices: ["red", "blue"] });
    }),
    inner: { ...action(() => "inner"), hidden: true },
    list: action(() => [1, "two"]),
    image: action(({ size = 4 }) => image_result({ data: "A".repeat(size), media_type: "image/png", text: "A chart." })),
    grow: action((_, { refresh_actions }) => ((grown = true), refresh_actions())),
    twice: action(async (_, { call_tool }) => {
      runs++;
      for (const target of ["first", "second"]) await call_tool({ name: "deploy_ship", input: { target } });
      return { runs };
    }),
    ...(grown && { extra: action(() => "") }),
  }),
});`;

const config = (agent = "") =>
  `export default { sandbox: "@downcity/sandbox-local", agents: { main: { plugins: ["./deploy.ts", "./kit.ts", "./noisy.ts", "./checklist.ts"], ${agent} } } };`;
const shop = (agent) =>
  project({
    "downcity.config.mjs": config(agent),
    "deploy.ts": GATED_PLUGIN,
    "kit.ts": KIT_PLUGIN,
    "noisy.ts": NOISY_PLUGIN,
    "checklist.ts": CHECKLIST,
    "a.txt": "hello\n",
  });

const APPROVE = { action: "accept", content: { approve: true } };
const text_of = (result) => result.content.map(({ text }) => text).join("\n");
const shipped = (folder) => (existsSync(join(folder.path, "shipped.txt")) ? folder.read("shipped.txt") : "");

async function connect(folder, { mode, args = [], on_question, listChanged } = {}) {
  const capabilities = on_question ? { elicitation: {} } : {};
  const client = new Client(
    { name: "test", version: "1" },
    { capabilities, listChanged, versionNegotiation: { mode } },
  );
  const questions = [];
  if (on_question) {
    client.setRequestHandler("elicitation/create", ({ params }) =>
      on_question(questions.push(params.message) - 1, params),
    );
  }
  const transport = new StdioClientTransport({
    command: process.execPath,
    args: [BIN, "mcp", "--cwd", folder.path, ...args],
    cwd: folder.home,
    env: folder.env,
    stderr: "ignore",
  });
  onTestFinished(() => client.close());
  await client.connect(transport);
  return { client, questions, call: (name, input, options) => client.callTool({ name, arguments: input }, options) };
}

describe.for([
  ["2025", "legacy"],
  ["2026", { pin: "2026-07-28" }],
])("a client of %s", ([, mode]) => {
  test("gets commands as prompts, questions as elicitations, and what is shown apart from the content", async () => {
    const accept = (content) => ({ action: "accept", content });
    const answers = ["milk", "now", "later", "green", "blue"].map((answer) => accept({ answer }));
    const forms = [];
    const on_question = (index, { requestedSchema }) => {
      forms.push(requestedSchema);
      return answers[index] ?? { action: "decline" };
    };
    const folder = shop();
    const { client, call, questions } = await connect(folder, { mode, on_question });
    const logged = [];
    client.setNotificationHandler("notifications/message", ({ params }) => void logged.push(params.data));
    expect((await client.listPrompts()).prompts[0]).toMatchObject({ name: "check", arguments: [{ name: "args" }] });
    expect((await client.getPrompt({ name: "check" })).messages).toEqual([
      { role: "user", content: { type: "text", text: "Do this, and tick it off: milk" } },
    ]);
    expect(forms[1].properties.answer.enum).toEqual(["now", "later"]);
    const later = await client.getPrompt({ name: "check", arguments: { args: "eggs" } });
    expect(later).toMatchObject({ description: "Added: eggs", messages: [] });
    expect(later._meta["downcity/shown"][0].markdown).toBe("### Checklist\n- [ ] milk (now)\n- [ ] eggs (later)");

    const _meta = { "io.modelcontextprotocol/logLevel": "notice" };
    const picked = await client.callTool({ name: "kit_pick", _meta });
    expect([text_of(picked), picked._meta["downcity/shown"][0].markdown]).toEqual(["blue", "For your eyes."]);
    expect(questions.at(-1)).toMatch(/Which\?.*does not fit/s);
    expect(logged).toContain("For your eyes.");
    expect(text_of(await call("kit_pick"))).toContain("QUESTION_DECLINED");
    await expect(client.getPrompt({ name: "check" })).rejects.toMatchObject({ data: { code: "QUESTION_DECLINED" } });
    await expect(client.getPrompt({ name: "none" })).rejects.toThrow("no prompt");

    expect((await client.listTools()).tools.map(({ name }) => name)).not.toContain("kit_inner");
    await expect(call("kit_inner")).rejects.toThrow("no tool");
    await client.close();
    expect((await folder.run(["sessions", "--json"])).json().items).toEqual([]);
  });

  test("is told that a question needs elicitation, which --yes does not answer", async () => {
    const { client, call } = await connect(shop(), { mode, args: ["--yes"] });
    expect(text_of(await call("kit_pick"))).toMatch(/no elicitation.*ANSWER_REQUIRED/);
    await expect(client.getPrompt({ name: "check" })).rejects.toThrow("no elicitation");
  });

  test("gets the tools, each kind of result, and news of a change, with no model", async () => {
    const changes = [];
    const listChanged = { tools: { debounceMs: 0, onChanged: (_, tools) => changes.push(tools) } };
    const { client, call } = await connect(shop(), { mode, listChanged, args: ["--max-image-bytes", "100"] });
    const tools = Object.fromEntries((await client.listTools()).tools.map((tool) => [tool.name, tool]));
    expect(tools.read).toMatchObject({ annotations: { readOnlyHint: true }, inputSchema: { required: ["file_path"] } });
    expect(tools.shell_exec.annotations.readOnlyHint).toBe(false);

    expect(text_of(await call("read", { file_path: "a.txt" }))).toContain("hello");
    expect((await call("kit_who")).structuredContent).toEqual({ type: "mcp" });
    expect(text_of(await call("kit_list"))).toBe('[1,"two"]');
    expect((await call("kit_image")).content).toEqual([
      { type: "text", text: "A chart." },
      { type: "image", data: "AAAA", mimeType: "image/png" },
    ]);
    expect(text_of(await call("kit_image", { size: 200 }))).toContain("is left out");

    for (const [input, cause] of [
      [{ file_path: 7 }, "INVALID_TOOL_INPUT"],
      [{ file_path: "../a.txt" }, "PATH_OUTSIDE_WORKSPACE"],
      [{ file_path: "denied.txt" }, "kit"],
    ]) {
      expect(await call("read", input)).toMatchObject({
        isError: true,
        content: [{ text: expect.stringContaining(cause) }],
      });
    }
    await expect(call("nothing")).rejects.toMatchObject({ code: -32602 });
    expect(text_of(await call("deploy_ship"))).toMatch(/cannot ask.*--yes.*APPROVAL_REQUIRED/);

    await call("kit_grow");
    await vi.waitFor(() => expect(changes.at(-1).map(({ name }) => name)).toContain("kit_extra"), PATIENT);
  });

  test("runs confined commands, sees progress, gets a bounded result, and cancels", async (context) => {
    context.skip(missing_programs("bwrap") !== undefined, "needs bwrap");
    const outside = temp_folder({ "private.txt": "not for commands" });
    const { call } = await connect(shop(), { mode });
    const confined = await call("shell_exec", { cmd: `cat a.txt ${outside}/private.txt` });
    expect(confined.structuredContent).toMatchObject({ exit_code: 1, stdout: "hello\n" });

    const long = await call("shell_exec", { cmd: "echo first; yes 中 | head -n 200000; echo last >&2" });
    expect(text_of(long)).toMatch(/^[^\uFFFD]*first[^\uFFFD]*are cut here[^\uFFFD]*last[^\uFFFD]*$/);
    expect(Buffer.byteLength(text_of(long))).toBeLessThan(50_300);
    expect(long.structuredContent).toBeUndefined();

    const { cmd, is_running } = long_command();
    const progress = [];
    const controller = new AbortController();
    const running = call("shell_exec", { cmd }, { signal: controller.signal, onprogress: (it) => progress.push(it) });
    await vi.waitFor(
      () => expect([progress, is_running()]).toEqual([[{ progress: 8, message: "started\n" }], true]),
      PATIENT,
    );
    controller.abort();
    await expect(running).rejects.toThrow();
    await vi.waitFor(() => expect(is_running()).toBe(false), PATIENT);
    expect((await call("shell_exec", { cmd: "echo next" })).structuredContent.stdout).toBe("next\n");
  });

  test("approves through elicitation, where only a yes counts and nothing runs twice", async () => {
    const folder = shop();
    const refusals = [{ action: "decline" }, { action: "cancel" }, { action: "accept", content: { approve: false } }];
    const answers = [...refusals, APPROVE, APPROVE, APPROVE, new Promise(() => {})];
    const { call, questions } = await connect(folder, { mode, on_question: (index) => answers[index] });
    for (const _ of refusals) expect(text_of(await call("deploy_ship", { target: "no" }))).toContain("APPROVAL_DENIED");
    expect(text_of(await call("deploy_ship", { target: "staging" }))).toBe("shipped");
    expect(questions[3]).toBe("deploy_ship needs approval\n  target: staging");
    expect((await call("kit_twice")).structuredContent).toEqual({ runs: 1 });

    const controller = new AbortController();
    const cancelled = call("deploy_ship", { target: "cancelled" }, { signal: controller.signal });
    cancelled.catch(() => {});
    await vi.waitFor(() => expect(questions).toHaveLength(7), PATIENT);
    controller.abort();
    expect(text_of(await call("kit_list"))).toContain("two");
    expect(shipped(folder)).toBe("staging\nfirst\nsecond\n");
  });
});

test("an approval is good for one call, with the input that was asked about", async () => {
  const folder = shop();
  const { client } = await connect(folder, { mode: { pin: "2026-07-28" }, on_question: () => APPROVE });
  const send = (target, more) =>
    client.request(
      { method: "tools/call", params: { name: "deploy_ship", arguments: { target }, ...more } },
      { allowInputRequired: true },
    );
  const inputResponses = { form: APPROVE };
  const { requestState } = await send("staging", { inputResponses });
  await expect(send("production", { requestState, inputResponses })).rejects.toThrow("no such approval");
  expect(text_of(await send("staging", { requestState, inputResponses }))).toBe("shipped");
  await expect(send("staging", { requestState, inputResponses })).rejects.toThrow("no such approval");
  expect(shipped(folder)).toBe("staging\n");
});

test("a question that nobody answers in time is a refusal", async () => {
  const folder = shop();
  const options = { args: ["--approval-timeout", "50"], on_question: () => new Promise(() => {}) };
  expect(await (await connect(folder, options)).call("deploy_ship")).toMatchObject({ isError: true });
  expect(shipped(folder)).toBe("");
});

test("--yes approves, and the config's on_approval comes before the client", async () => {
  expect(text_of(await (await connect(shop(), { args: ["--yes"] })).call("deploy_ship"))).toBe("shipped");
  const { call, questions } = await connect(shop("on_approval: () => false"), { on_question: () => APPROVE });
  expect([(await call("deploy_ship")).isError, questions]).toEqual([true, []]);
});

test("stdout holds only the protocol, and the end of stdin ends the commands and the process", async (context) => {
  context.skip(missing_programs("bwrap") !== undefined, "needs bwrap");
  const { cmd, is_running } = long_command();
  const { child, done } = shop().start(["mcp"], { input: true });
  const send = (id, method, params) =>
    child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\r\n`);
  child.stdin.write("\uFEFF");
  send(1, "initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "raw", version: "1" } });
  child.stdin.write("not json\n");
  send(2, "tools/call", { name: "shell_exec", arguments: { cmd } });
  await vi.waitFor(() => expect(is_running()).toBe(true), PATIENT);
  child.stdin.end();
  const { code, stdout, stderr } = await done;
  expect([code, is_running(), is_protocol(stdout)]).toEqual([0, false, true]);
  expect(JSON.parse(stdout.split("\n")[0])).toMatchObject({ id: 1 });
  expect(stderr).toMatch(/noise by log.*by table.*noise by write/s);
});

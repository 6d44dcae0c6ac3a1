// @module-tag slow
import { expect, test } from "vitest";
import { temp_folder } from "../../../../test/support/index.ts";
import { clean_env, PATIENT, project, start_node } from "../support/index.ts";

const SECRET = "tok-9f8e7d6c5b4a39281706";
const PLUGIN = `
import { setTimeout as sleep } from "node:timers/promises";
import { define_plugin } from "@downcity/plugin-api";
if (process.env.EARLY) {
  Promise.reject(new Error("early " + process.env.SHOP_TOKEN));
  await sleep(20);
  if (process.env.EARLY === "fatal") throw new Error("It cannot load.");
}
const action = (execute) => ({ description: "For a test.", input: { type: "object" }, execute });
export default define_plugin({
  name: "careless",
  actions: {
    leak: action(async (_, { call_tool }) => {
      call_tool({ name: "read", input: { file_path: "missing.txt" } });
      Promise.reject(new Error("rejected " + process.env.SHOP_TOKEN));
      Promise.reject({ get stack() { throw 1; } });
      Promise.reject(undefined);
      setInterval(() => { throw new Error("thrown in a timer"); }, 1);
      await sleep(300);
      return "finished";
    }),
    stuck: action(() => new Promise((resolve) => setTimeout(() => resolve(JSON.parse("{"))))),
  },
});`;
const MODEL = `
import { scripted_model } from "@downcity/agent/testing";
export default scripted_model(({ prompt }) => {
  const { role, content: [part] } = prompt.at(-1);
  return role === "tool" ? part.output.value : { calls: [{ name: "careless_" + part.text }] };
});`;

function shop() {
  const config = {
    workspace: { env: { SHOP_TOKEN: { env: "SHOP_TOKEN" } } },
    agents: { main: { model: "./model.mjs", plugins: ["./my plugins/careless.mjs"] } },
  };
  const folder = project({
    "downcity.config.json": JSON.stringify(config),
    "my plugins/careless.mjs": PLUGIN,
    "model.mjs": MODEL,
  });
  folder.env.SHOP_TOKEN = SECRET;
  return folder;
}

function expect_logged(stderr) {
  expect(stderr).toContain("my plugins/careless.mjs: An error was not caught: rejected [redacted:SHOP_TOKEN]");
  expect(stderr).toMatch(/not caught: .*missing\.txt/);
  expect(stderr.match(/careless\.mjs: An error was not caught: thrown in a timer/g)).toHaveLength(1);
  expect(stderr).not.toContain(SECRET);
}

test.each([
  ["call", ["careless_leak"], undefined],
  ["run", ["leak"], undefined],
  ["chat", [], "leak\n"],
])("%s logs what a plugin leaves uncaught, and finishes its work", async (command, args, input) => {
  const { code, stdout, stderr } = await shop().run([command, ...args], { input });
  expect([code, stdout.trim()]).toEqual([0, "finished"]);
  expect_logged(stderr);
});

test.each(["acp", "mcp"])("%s logs what a plugin leaves uncaught, and answers its client", async (command) => {
  const folder = shop();
  const { child, output, done } = folder.start([command], { input: true });
  let id = 0;
  const request = async (method, params) => {
    child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id: ++id, method, params })}\n`);
    const answer = () => output.stdout.split("\n").find((line) => line.includes(`"id":${id}`));
    await expect.poll(() => answer() ?? child.exitCode, PATIENT).not.toBeNull();
    return JSON.parse(answer()).result;
  };
  if (command === "acp") {
    await request("initialize", { protocolVersion: 1 });
    const { sessionId } = await request("session/new", { cwd: folder.path, mcpServers: [] });
    await request("session/prompt", { sessionId, prompt: [{ type: "text", text: "leak" }] });
  } else {
    const clientInfo = { name: "test", version: "1" };
    await request("initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo });
    await request("tools/call", { name: "careless_leak", arguments: {} });
  }
  child.stdin.end();
  const { code, stdout, stderr } = await done;
  expect([code, stdout]).toEqual([0, expect.stringContaining("finished")]);
  expect_logged(stderr);
});

test("the command ends when nobody reads its output or its log", async () => {
  const { child, done } = shop().start(["call", "careless_leak"]);
  child.stdout.destroy();
  child.stderr.destroy();
  expect((await done).code).toBe(0);
});

test("an error from a plugin that is still loading shows no secret, even if the config then fails", async () => {
  const loaded = await shop().run(["tools"], { env: { EARLY: "yes" } });
  expect(loaded).toMatchObject({ code: 0, stderr: expect.stringContaining("early [redacted:SHOP_TOKEN]") });
  const failed = await shop().run(["tools"], { env: { EARLY: "fatal" } });
  expect(failed).toMatchObject({ code: 1, stderr: expect.stringMatching(/not caught.*careless.*It cannot load/s) });
  expect(failed.stderr).not.toContain(SECRET);
});

test("call fails when an uncaught error leaves its action unfinished for good", async () => {
  const { code, json, stderr } = await shop().run(["call", "careless_stuck", "--json"]);
  expect([code, json().success]).toEqual([1, false]);
  expect(stderr).toMatch(/careless\.mjs: An error was not caught.*can never finish/s);
});

test("an uncaught error in the command's own code ends it with a failure", async () => {
  const terminal = new URL("../../src/terminal/", import.meta.url);
  const script = `
    import { execute } from "${terminal}execute.ts";
    import { plain } from "${terminal}text.ts";
    setInterval(() => {}, 1000);
    await execute(() => new Promise(() => setTimeout(plain, 0, undefined)), {});`;
  const { done } = start_node(["--input-type=module", "--eval", script], { env: clean_env(temp_folder()) });
  expect(await done).toMatchObject({ code: 1, stderr: expect.stringContaining("UNEXPECTED_ERROR") });
});

// @module-tag slow
import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { json_server } from "../../../federation/test/server.ts";
import { BIN, GATED_PLUGIN, KEY, project, start_node } from "../support/index.ts";

const FILES = {
  "downcity.config.yaml": `sandbox: "@downcity/sandbox-vm"
agents:
  main:
    plugins: [./deploy.ts, ./noisy.js]
  other:
`,
  "deploy.ts": GATED_PLUGIN,
  "noisy.js": `console.log("loading"); console.dir({}); console.table([1]); setInterval(() => {}, 1000);
    export default { name: "noisy", api_version: 1 };`,
  "src/a b.txt": "inside\n",
};

test("tools lists the chosen agent's, and a plugin neither spoils stdout nor keeps the process alive", async () => {
  const shop = project(FILES);
  const names = (result) => result.json().map(({ name }) => name);
  expect(names(await shop.run(["tools", "--json"]))).toEqual(
    expect.arrayContaining(["read", "shell_exec", "deploy_ship"]),
  );
  expect(names(await shop.run(["tools", "--json", "--agent", "other"]))).not.toContain("deploy_ship");
  expect((await shop.run(["tools", "--agent", "othre"])).stderr).toContain("Did you mean `other`?");
});

test("call passes through validation and approvals", async () => {
  const shop = project(FILES);
  const refused = await shop.run(["call", "deploy_ship", '{"target":"a"}']);
  expect([refused.code, refused.stderr]).toEqual([1, expect.stringContaining("Pass --yes")]);
  expect((await shop.run(["call", "deploy_ship", "--yes"], { input: '{"target":"b"}' })).stdout).toBe("shipped\n");
  expect(shop.read("shipped.txt")).toBe("b\n");
  expect((await shop.run(["call", "read", "{file_path}"])).stderr).toContain("The input is not JSON");
  expect((await shop.run(["call", "-a", "other", "read", "--json"])).json().error.code).toBe("INVALID_TOOL_INPUT");
});

test("exec runs where it was typed, and exits with the command's code", async () => {
  const shop = project(FILES);
  const result = await shop.run(["exec", "-a", "other", "echo out; echo err >&2; exit 7"]);
  expect(result).toMatchObject({ code: 7, stdout: "out\n", stderr: "err\n" });
  expect((await shop.run(["exec", "-a", "other", "cat", "a b.txt"], { cwd: "src" })).stdout).toBe("inside\n");
});

test("exec leaves a command's own flags to it", async () => {
  const shop = project(FILES);
  const printed = async (...args) => (await shop.run(["exec", "-a", "other", ...args])).stdout;
  expect(await printed("echo", "install", "-y", "--json", "--version")).toBe("install -y --json --version\n");
  expect(await printed("echo", "-a")).toBe("-a\n");
  expect(JSON.parse(await printed("echo a", "--json")).stdout).toBe("a\n");
  expect(JSON.parse(await printed("true", "--json")).exit_code).toBe(0);
});

test("exec passes on all of a long output, redacted", async () => {
  const text = "中 line\n".repeat(300_000);
  const shop = project({ ...FILES, ".env": `OPENAI_API_KEY=${KEY}`, big: text + KEY });
  const { stdout } = await shop.run(["exec", "-a", "other", "cat big"]);
  expect(stdout === `${text}[redacted:OPENAI_API_KEY]`).toBe(true);
});

test("exec ends its command when the reader has gone", async () => {
  const shop = project({
    "downcity.config.yaml": "sandbox: { use: local, options: { confine: false } }\nagents: { a: }",
  });
  const { child, done } = shop.start(["exec", "while echo line; do sleep 0.05; done"]);
  child.stdout.once("data", () => child.stdout.destroy());
  expect(await done).toMatchObject({ code: 141, stderr: "" });
});

test.each(["tools", "exec 'echo hi'"])("%s says once that a full disk cut its output short", (command) => {
  const { path, env } = project(FILES);
  const line = `"$0" "$1" ${command} -a other >/dev/full`;
  const { status, stderr } = spawnSync("sh", ["-c", line, process.execPath, BIN], { cwd: path, env, encoding: "utf8" });
  expect(stderr).toMatch(/^Error: The output is incomplete.*ENOSPC.*\(OUTPUT_FAILED\)\n$/);
  expect(status).toBe(1);
});

test("with --json, a wrong command line is reported as JSON too", async () => {
  const result = await project({}).run(["run", "--json", "--nope"]);
  expect([result.code, result.json().error.code]).toEqual([1, "INVALID_ARGUMENT"]);
});

test("run refuses piped input that is not text, and says how to start a prompt with a dash", async () => {
  const shop = project({});
  expect((await shop.run(["run"], { input: "h\0i\0" })).stderr).toContain("UTF-16");
  expect((await shop.run(["run", "- a list"])).stderr).toContain("Put -- before");
});

test("a failed turn is reported once", async () => {
  const model = { use: "openai-compatible/m", options: { base_url: (await json_server(() => [400, {}])).url } };
  const shop = project({ "downcity.config.json": JSON.stringify({ agents: { main: { model } } }) });
  expect((await shop.run(["run", "Hello."])).stderr).toMatch(/^Error: .*\(MODEL_ERROR\)\n$/);
});

test("on an old Node the command says which version it needs", async () => {
  const pretend = `Object.defineProperty(process.versions, "node", { value: "20.11.0" }); require(${JSON.stringify(BIN)})`;
  const result = await start_node(["-e", pretend], {}).done;
  expect(result).toMatchObject({ code: 1, stderr: "downcity needs Node 24 or newer, and this is Node 20.11.0.\n" });
});

test("an action that throws is shown with its file and line", async () => {
  const shop = project({
    "downcity.config.yaml": "agents: { main: { plugins: [./p.mjs] } }",
    "p.mjs": `export default { name: "p", api_version: 1, actions: {\n a: { execute: (input) => input.x.y } } };`,
  });
  expect((await shop.run(["call", "p_a", "{}"])).stderr).toMatch(/TOOL_FAILED\)\n {4}at .*p\.mjs:2:/);
});

test("call refuses piped input that is not UTF-8, and writes nothing", async () => {
  const folder = project({ "downcity.config.yaml": "agents: { main: {} }" });
  const input = Buffer.from('{"file_path":"menu.txt","content":"café"}', "latin1");
  const { code, stderr } = await folder.run(["call", "write"], { input });
  expect([code, stderr]).toEqual([1, expect.stringContaining("not UTF-8")]);
  expect(() => folder.read("menu.txt")).toThrow("ENOENT");
});

test("run fails when its input begins after it has gone on without any", async () => {
  const { child, output, done } = project({
    "downcity.config.yaml": "agents: { main: { model: ./slow.mjs } }",
    "slow.mjs": `import { scripted_model } from "@downcity/agent/testing";
      export default scripted_model(() => new Promise((resolve) => console.log("asked") ?? setTimeout(resolve, 10_000, "Fine.")));`,
  }).start(["run", "Review this."], { input: true });
  await expect.poll(() => output.stderr, { timeout: 45_000 }).toContain("asked");
  child.stdin.on("error", () => {}).end("a late diff");
  expect(await done).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("Input began after") });
});

import { expect, test } from "vitest";
import { BIN, GATED_PLUGIN, project, start_node } from "../support/index.ts";

const FILES = {
  "downcity.config.yaml": `sandbox: "@downcity/sandbox-vm"
agents:
  main:
    plugins: [./deploy.ts, ./noisy.js]
  other:
`,
  "deploy.ts": GATED_PLUGIN,
  "noisy.js": `console.log("loading"); setInterval(() => {}, 1000);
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

test("on an old Node the command says which version it needs", async () => {
  const pretend = `Object.defineProperty(process.versions, "node", { value: "20.11.0" }); require(${JSON.stringify(BIN)})`;
  const result = await start_node(["-e", pretend], {}).done;
  expect(result).toMatchObject({ code: 1, stderr: "downcity needs Node 24 or newer, and this is Node 20.11.0.\n" });
});

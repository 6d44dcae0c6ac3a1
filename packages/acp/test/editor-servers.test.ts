import { expect, test } from "vitest";
import mcp from "../../../plugins/mcp/src/index.ts";
import { is_alive, script } from "../../../plugins/mcp/test/support.ts";
import { call, PATIENT, setup } from "./support.ts";

const server = { mcp_plugin: (imported) => mcp({ imported }) };
const sample = (...tools) => ({
  name: "helper",
  command: process.execPath,
  args: [script("stdio.mjs")],
  env: [{ name: "TOOLS", value: JSON.stringify(tools) }],
});

test("a session gets the MCP servers that it supplied, and no other's, until the last such session closes", async () => {
  const pid = call("editor_helper_pid");
  const replies = [pid, "One.", pid, "Two.", pid, "Three."];
  const { host, editor } = await setup({ replies }, { server });
  const offered = () =>
    host.model.requests
      .at(-1)
      .tools.map(({ name }) => name)
      .filter((name) => name.startsWith("editor"));
  const result = () => host.model.requests.at(-1).prompt.at(-1).content[0].output.value;
  expect(editor.info.agentCapabilities.mcpCapabilities).toMatchObject({ http: true, sse: true });

  const open = (...mcpServers) => editor.open(host.path, { mcpServers });
  const broken = { name: "broken", command: "no-such-program", args: [], env: [] };
  const [first, second, other] = [
    await open(sample("pid")),
    await open(sample("pid")),
    await open(sample("peek"), broken),
  ];
  await editor.prompt(first, "a");
  expect(offered()).toEqual(["editor_helper_pid"]);
  const process_id = result();
  expect(is_alive(process_id)).toBe(true);

  await editor.prompt(other, "b");
  expect(offered()).toEqual(["editor2_helper_peek"]);
  expect(result()).not.toBe(process_id);
  await editor.prompt(other, "/editor2_mcp");
  expect(editor.text()).toContain('MCP server "broken" did not start');

  await editor.request("session/close", { sessionId: first });
  await editor.prompt(second, "c");
  expect(result()).toBe(process_id);
  await editor.request("session/close", { sessionId: second });
  await expect.poll(() => is_alive(process_id), PATIENT).toBe(false);
});

test("the servers end with the connection", async () => {
  const { host, editor, server: running } = await setup({}, { server });
  await editor.open(host.path, { mcpServers: [sample("pid")] });
  expect(host.agent.plugins.list()).toMatchObject([{ name: "editor" }]);
  await running.close();
  expect(host.agent.plugins.list()).toEqual([]);
});

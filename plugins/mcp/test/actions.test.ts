// @module-tag slow
import { check_plugin } from "@downcity/agent/testing";
import { define_plugin, rename_plugin } from "@downcity/plugin-api";
import { expect, test } from "vitest";
import mcp from "../src/index.ts";
import { host_with, sample, tool_names } from "./support.ts";

const offering = (names, config) => sample({ env: { TOOLS: JSON.stringify(names) }, ...config });

test("enters, leaves and enters again", async () => {
  await expect(check_plugin(mcp({ mcpServers: { s: sample() } }))).resolves.not.toThrow();
});

test("every page of tools is offered, in a fixed order, less those left out", async () => {
  const host = await host_with({
    s: offering(["e", "d", "c", "b", "a"], { exclude_tools: ["c"] }),
    t: offering(["x", "y"], { tools: ["y"] }),
    off: { command: "no-such-program", disabled: true },
  });
  expect(await tool_names(host)).toEqual(["mcp_s_a", "mcp_s_b", "mcp_s_d", "mcp_s_e", "mcp_t_y"]);
});

test("a name in `tools` that the server lacks is logged", async () => {
  const log = [];
  const host = await host_with(
    { s: offering(["x", "y"], { tools: ["x", "z"] }) },
    { on_log: (entry) => log.push(entry) },
  );
  expect(await tool_names(host)).toEqual(["mcp_s_x"]);
  expect(log).toContainEqual(
    expect.objectContaining({ message: expect.stringContaining('"z". Its tools are: x, y.') }),
  );
});

test("get.x and get_x collide, and so do two servers' tools; the error names them all", async () => {
  const error = await host_with({ db: offering(["get.x", "get_x", "a_b"]), db_a: offering(["b"]) }).catch((e) => e);
  expect(error.code).toBe("TOOL_NAME_COLLISION");
  expect(error.message).toContain(
    '"mcp_db_get_x": tool "get.x" of MCP server "db" and tool "get_x" of MCP server "db"',
  );
  expect(error.message).toContain('tool "a_b" of MCP server "db" and tool "b" of MCP server "db_a"');
});

test("a server's tool collides with another plugin's", async () => {
  const rival = define_plugin({ name: "mcp_s", actions: { pid: { description: "Mine.", execute: () => 1 } } });
  await expect(host_with({ s: sample() }, { plugins: [rival] })).rejects.toMatchObject({ code: "TOOL_NAME_COLLISION" });
});

test("long names and other scripts get legal, distinct and stable names, under any plugin name", async () => {
  const originals = [`${"long".repeat(20)}_a`, `${"long".repeat(20)}_b`, "查询", "删除"];
  const plugin = rename_plugin(mcp({ mcpServers: { s: offering(originals) } }), "company_integrations");
  const host = await host_with({}, { plugins: [plugin] });
  const names = await tool_names(host);
  for (const name of names) expect(name).toMatch(/^company_integrations_s_[\w-]{1,41}$/);
  expect((await Promise.all(names.map((name) => host.call(name)))).sort()).toEqual(originals.toSorted());
  expect(await tool_names(await host_with({}, { plugins: [plugin] }))).toEqual(names);
});

test.each(["serve", "reject"])("new tools arrive when the list changes (older protocol: %s)", async (LEGACY) => {
  const host = await host_with({ s: sample({ env: { LEGACY } }) });
  await host.call("mcp_s_grow", { name: "fresh" });
  await expect.poll(() => tool_names(host), { timeout: 20_000 }).toContain("mcp_s_fresh");
  expect(await host.call("mcp_s_fresh")).toBe("fresh");
});

test("readOnlyHint counts only from a server whose hints are trusted", async () => {
  const read_only = {};
  const spy = define_plugin({
    name: "spy",
    before_tool: (call) => void Object.assign(read_only, { [call.name]: call.read_only }),
  });
  const host = await host_with(
    {
      stranger: sample({ approval: true }),
      friend: sample({ approval: true, trust_hints: true }),
      some: sample({ approval: ["pid"] }),
    },
    { plugins: [spy] },
  );
  for (const name of ["mcp_stranger_peek", "mcp_friend_pid", "mcp_some_pid"]) {
    await expect(host.call(name)).rejects.toMatchObject({ code: "APPROVAL_REQUIRED" });
  }
  expect([await host.call("mcp_friend_peek"), await host.call("mcp_some_peek")]).toEqual(["peeked", "peeked"]);
  expect(read_only).toMatchObject({ mcp_stranger_peek: false, mcp_friend_peek: true, mcp_some_peek: false });
});

test("a misspelt guard is refused, and so is a server with no address", async () => {
  await expect(host_with({ s: sample({ approval: ["dye"] }) })).rejects.toThrow(/names "dye". Its tools are: .*die/);
  await expect(host_with({ s: { args: [] } })).rejects.toThrow("give either `command` or `url`");
});

test("results become text, JSON, images or an error", async () => {
  const host = await host_with({ s: sample() });
  const reply = (content, rest) => host.call("mcp_s_reply", { result: { content, ...rest } });
  const text = (text) => ({ type: "text", text });
  const structuredContent = { rows: 2 };

  expect(await reply([text("a"), text("b")])).toBe("a\nb");
  expect(await reply([text('{ "rows": 2 }')], { structuredContent })).toEqual({ rows: 2 });
  expect(await reply([text("Stale.")], { structuredContent })).toEqual({ text: "Stale.", data: { rows: 2 } });
  expect(await reply([{ type: "resource", resource: { uri: "a://b", blob: "AAAA", mimeType: "image/png" } }])).toEqual({
    type: "content",
    parts: [{ type: "image", data: "AAAA", media_type: "image/png" }],
  });
  expect(await reply([{ type: "image", data: "AAAA", mimeType: "image/svg+xml" }])).toContain(
    "3 bytes of image/svg+xml",
  );
  await expect(reply([text("No such row.")], { isError: true })).rejects.toMatchObject({
    code: "MCP_TOOL_FAILED",
    message: "No such row.",
  });
});

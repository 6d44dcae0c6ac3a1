import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { serve_acp } from "@downcity/agent/rpc";
import { Workspace } from "@downcity/workspace";
import { expect, test } from "vitest";
import { temp_folder } from "../../../test/support/index.ts";
import { attach, call, setup } from "./support.ts";

test("without mcp_plugin, a client's MCP servers are not offered, not started, and the user is told once", async () => {
  const { host, editor } = await setup({ name: "Fixer", replies: ["One.", "Two."] });
  expect(editor.info).toMatchObject({
    agentInfo: { name: "test", title: "Fixer" },
    agentCapabilities: { loadSession: true, mcpCapabilities: { http: false, sse: false } },
  });
  const mcpServers = [{ name: "helper", command: "touch", args: [join(host.path, "ran")], env: [] }];
  const id = await editor.open(host.path, { mcpServers });
  await editor.prompt(id, "a");
  await editor.prompt(id, "b");
  expect(editor.text().match(/editor's MCP servers \(helper\) are not connected/g)).toHaveLength(1);
  expect(await host.workspace.files.stat("ran")).toBeUndefined();
  expect(JSON.stringify(host.model.requests)).not.toContain("helper");
});

test("cwd chooses the innermost supplied Workspace, and opens nothing else", async () => {
  const { host } = await setup({ files: { "src/a.txt": "", "inner/b.txt": "" } });
  const inner = new Workspace({ id: "inner", path: join(host.path, "inner"), storage: host.workspace.storage });
  const { editor } = await attach(host, { server: { workspaces: [host.workspace, inner] } });
  const ids_in = async (workspace) => (await host.agent.sessions.list({ workspace })).items.map(({ id }) => id);
  const [from_subfolder, from_inner] = [await editor.open(join(host.path, "src")), await editor.open(inner.path)];
  expect(await ids_in(host.workspace)).toContain(from_subfolder);
  expect(await ids_in(inner)).toEqual([from_inner]);

  mkdirSync(`${host.path}-sibling`);
  symlinkSync(temp_folder(), join(host.path, "out"));
  for (const cwd of [`${host.path}-sibling`, `${host.path}/..`, join(host.path, "out")]) {
    await expect(editor.open(cwd)).rejects.toMatchObject({ code: -32602, data: { code: "WORKSPACE_NOT_FOUND" } });
    expect(await editor.request("session/list", { cwd })).toEqual({ sessions: [] });
  }
  await expect(editor.open("src")).rejects.toThrow("absolute");
});

test("a project opened through a symlink has its files named through it", async () => {
  const { host, editor } = await setup({
    files: { "a.txt": "a" },
    replies: [call("read", { file_path: "a.txt" }), "."],
  });
  const link = join(temp_folder(), "link");
  symlinkSync(host.path, link);
  await editor.prompt(await editor.open(link), "Read.");
  expect(editor.calls()[0].locations).toEqual([{ path: join(link, "a.txt") }]);
});

test("load replays the history, resume does not, and either can go on", async () => {
  const edit = call("edit", { file_path: "a.txt", edits: [{ old_text: "a", new_text: "b" }] });
  const replies = [{ reasoning: "Hm.", text: "Editing.", ...edit }, "Done.", "Again."];
  const { host, editor, server, id } = await setup({ files: { "a.txt": "a\n" }, replies });
  const prompt = [
    { type: "text", text: "Fix it." },
    { type: "resource", resource: { uri: "file:///notes.md", text: "笔记\r\n" } },
    { type: "image", data: "AAAA", mimeType: "image/png" },
  ];
  await editor.prompt(id, prompt);
  await server.close();

  const { editor: later } = await attach(host);
  await later.load(host.path, id);
  expect(later.of("user_message_chunk").map(({ content }) => content)).toEqual(prompt);
  expect(later.updates.slice(3).map(({ sessionUpdate }) => sessionUpdate)).toEqual([
    "agent_thought_chunk",
    "agent_message_chunk",
    "tool_call",
    "tool_call_update",
    "agent_message_chunk",
  ]);
  expect(later.calls()).toEqual(editor.calls());

  const { editor: resumed } = await attach(host);
  await resumed.request("session/resume", { cwd: host.path, sessionId: id });
  expect(resumed.updates).toEqual([]);
  expect(await resumed.prompt(id, "More.")).toBe("end_turn");
  expect(resumed.text()).toBe("Again.");
});

test("list pages through every Workspace, and delete removes a session", async () => {
  const { host, editor: first, id } = await setup({ replies: ["Hi."] });
  await first.prompt(id, "The  title\nof it");
  expect(first.of("session_info_update")).toMatchObject([{ title: "The title of it" }]);
  const other = new Workspace({ id: "other", path: temp_folder(), storage: host.workspace.storage });
  const { editor } = await attach(host, { server: { workspaces: [host.workspace, other] } });
  for (let count = 0; count < 52; count++) await editor.open(other.path);
  const all = async () => {
    const sessions = [];
    let cursor;
    do {
      const page = await editor.request("session/list", { cursor });
      sessions.push(...page.sessions);
      cursor = page.nextCursor;
    } while (cursor);
    return sessions;
  };
  const sessions = await all();
  expect(new Set(sessions.map(({ sessionId }) => sessionId)).size).toBe(53);
  expect(sessions[0]).toMatchObject({ sessionId: id, cwd: host.path, title: "The title of it" });

  for (const sessionId of [id, id, sessions[5].sessionId]) await editor.request("session/delete", { sessionId });
  expect(await all()).toHaveLength(51);
  await expect(editor.request("session/list", { cursor: "nonsense" })).rejects.toMatchObject({ code: -32602 });
});

test("a session that is unknown or closed is not found", async () => {
  const { host, editor, id } = await setup();
  await editor.request("session/close", { sessionId: id });
  for (const attempt of [() => editor.load(host.path, "../none"), () => editor.prompt(id, "Hi.")]) {
    await expect(attempt()).rejects.toMatchObject({ code: -32002, data: { code: "SESSION_NOT_FOUND" } });
  }
});

test("a message over the limit ends the connection, and says why", async () => {
  const { editor, server, id } = await setup({}, { server: { max_message_bytes: 1000 } });
  editor.prompt(id, "x".repeat(2000)).catch(() => {});
  await expect(server.closed).rejects.toMatchObject({ code: "MESSAGE_TOO_LARGE" });
});

test("bad options are named", async () => {
  const { host } = await setup();
  const { readable: input, writable: output } = new TransformStream();
  const good = { agent: host.agent, workspaces: [host.workspace], input, output };
  for (const bad of [{ workspaces: [] }, { input: {} }, { agent: {} }, { max_output_bytes: 0 }, { workspace: 1 }]) {
    expect(() => serve_acp({ ...good, ...bad })).toThrow(`\`${Object.keys(bad)[0]}\``);
  }
});

import { Agent } from "@downcity/agent";
import { scripted_model } from "@downcity/agent/testing";
import coding from "@downcity/preset-coding";
import { empty_workspace, LocalStorage, MemoryStorage, Workspace } from "@downcity/workspace";
import { expect, onTestFinished, test, vi } from "vitest";
import { temp_folder } from "./support/index.ts";

test("an empty Workspace has no tools, keeps sessions, and lets plugins that look for files find none", async () => {
  const storage = new LocalStorage({ root: temp_folder() });
  const workspace = empty_workspace({ id: "app", storage });
  const first = new Agent({ id: "a", model: scripted_model(["Hello."]), plugins: coding() });
  const turn = await (await first.sessions.create({ workspace, id: "s" })).prompt({ query: "Hi." });
  expect(await turn.finished).toMatchObject({ success: true });
  await first.dispose();

  await using second = new Agent({ id: "a" });
  expect(await second.list_tools({ workspace })).toEqual([]);
  expect(await (await second.sessions.get("s", { workspace })).messages()).toHaveLength(2);
  await expect(workspace.files.read_text("package.json")).rejects.toMatchObject({ code: "FILE_NOT_FOUND" });
  await expect(workspace.files.write("a.txt", "")).rejects.toThrow("has no folder");
  expect(() => empty_workspace({ id: "app", path: "." })).toThrow("no option `path`");
});

test("an empty Workspace masks providers' keys and its own secrets, for the model and in storage", async () => {
  const [key, token] = ["sk-ant-0123456789abcdefghijklmnop", "crm-0123456789"];
  vi.stubEnv("ANTHROPIC_API_KEY", key);
  onTestFinished(() => vi.unstubAllEnvs());
  const workspace = empty_workspace({ id: "app", storage: new MemoryStorage(), secrets: { CRM: token } }).sibling();
  const model = scripted_model([{ calls: [{ name: "look", input: {} }] }, "Done."]);
  const tools = { look: { description: "Looks.", execute: () => `${key} ${token}` } };
  await using agent = new Agent({ id: "a", model, tools });
  const session = await agent.sessions.create({ workspace });
  await (await session.prompt({ query: "Look." })).finished;
  for (const seen of [model.requests[1], await agent.sessions.export(session.id, { workspace })])
    expect(JSON.stringify(seen)).toContain("[redacted:ANTHROPIC_API_KEY] [redacted:CRM]");
});

test("`tools` chooses among the built-in tools, for siblings too", async () => {
  const options = { id: "w", path: temp_folder(), storage: new LocalStorage({ root: temp_folder() }) };
  const workspace = new Workspace({ ...options, tools: ["grep", "read"] }).sibling();
  await using agent = new Agent({ id: "a" });
  expect((await agent.list_tools({ workspace })).map(({ name }) => name)).toEqual(["read", "grep"]);
  const write = agent.call_tool({ workspace, name: "write", input: { file_path: "a", content: "" } });
  await expect(write).rejects.toMatchObject({ code: "TOOL_NOT_FOUND" });
  expect(() => new Workspace({ ...options, tools: ["raed"] })).toThrow("read, write, edit");
  expect(() => new Workspace({ ...options, tools: ["shell_exec"] })).toThrow("unless the Workspace has a `shell`");
});

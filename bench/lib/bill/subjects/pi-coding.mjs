import assert from "node:assert/strict";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import {
  createAgentSession,
  createBashToolDefinition,
  createCodemodeExtension,
  createMcpExtension,
  createToolSearchExtension,
  DefaultResourceLoader,
  ModelRuntime,
  SessionManager,
  SettingsManager,
} from "@earendil-works/pi-coding-agent";

/** The extensions that its command loads for MCP servers. */
async function mcp_loader(cwd, agentDir) {
  const extensionFactories = [createCodemodeExtension(), createToolSearchExtension(), createMcpExtension()];
  const loader = new DefaultResourceLoader({ cwd, agentDir, extensionFactories });
  await loader.reload();
  return loader;
}

/** With its default prompt, tools, compaction and cache warming. */
export async function open({ folder, url, model_id, window, stand_in, tool_ended, mcp_tools = 0 }) {
  const cwd = join(folder, "project");
  const modelRuntime = await ModelRuntime.create({
    authPath: join(folder, "auth.json"),
    modelsPath: join(folder, "models.json"),
    refreshOnCreate: false,
  });
  modelRuntime.registerProvider("anthropic", { baseUrl: url, apiKey: "none" });
  const spawnHook = (spawn) => ({ ...spawn, command: stand_in(spawn.command) ?? assert.fail(spawn.command) });
  const { session } = await createAgentSession({
    cwd,
    agentDir: join(folder, "pi"),
    resourceLoader: mcp_tools ? await mcp_loader(cwd, join(folder, "pi")) : undefined,
    modelRuntime,
    model: { ...modelRuntime.getModel("anthropic", model_id), baseUrl: url, contextWindow: window },
    thinkingLevel: "off",
    // Its own bash tool, in place of the one that would run the recorded commands. That one gets no shell.
    customTools: [createBashToolDefinition(cwd, { spawnHook })],
    settingsManager: SettingsManager.inMemory({ shellPath: "/bin/false" }),
    sessionManager: SessionManager.create(cwd, join(folder, "sessions")),
  });
  if (mcp_tools) await session.bindExtensions({});
  // Its servers connect in the background.
  while (session.getAllTools().filter(({ name }) => name.startsWith("mcp__")).length < mcp_tools) await setTimeout(50);
  session.subscribe((event) => event.type === "tool_execution_end" && tool_ended());
  return {
    async turn(text) {
      await session.prompt(text);
      assert.ifError(session.messages.findLast(({ role }) => role === "assistant")?.errorMessage);
    },
    async close() {
      // That ends its MCP servers.
      if (mcp_tools) await session.extensionRunner.emit({ type: "session_shutdown", reason: "quit" });
      session.dispose();
    },
  };
}

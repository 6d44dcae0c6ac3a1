import assert from "node:assert/strict";
import { join } from "node:path";
import {
  createAgentSession,
  createBashToolDefinition,
  ModelRuntime,
  SessionManager,
  SettingsManager,
} from "@earendil-works/pi-coding-agent";

/** With its default prompt, tools, compaction and cache warming. */
export async function open({ folder, url, model_id, window, stand_in, tool_ended }) {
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
    modelRuntime,
    model: { ...modelRuntime.getModel("anthropic", model_id), baseUrl: url, contextWindow: window },
    thinkingLevel: "off",
    // Its own bash tool, in place of the one that would run the recorded commands. That one gets no shell.
    customTools: [createBashToolDefinition(cwd, { spawnHook })],
    settingsManager: SettingsManager.inMemory({ shellPath: "/bin/false" }),
    sessionManager: SessionManager.create(cwd, join(folder, "sessions")),
  });
  session.subscribe((event) => event.type === "tool_execution_end" && tool_ended());
  return {
    async turn(text) {
      await session.prompt(text);
      assert.ifError(session.messages.findLast(({ role }) => role === "assistant")?.errorMessage);
    },
    close: () => session.dispose(),
  };
}

import { join } from "node:path";
import {
  createAgentSession,
  createExtensionRuntime,
  ModelRuntime,
  SessionManager,
  SettingsManager,
} from "@earendil-works/pi-coding-agent";
import { MODEL, pi_listener, pi_stream, pi_tool } from "../lib/pi-script.mjs";

/** Discovers nothing on disk, which is the fastest way to make a session. */
const no_resources = () => ({
  getExtensions: () => ({ extensions: [], errors: [], runtime: createExtensionRuntime() }),
  getSkills: () => ({ skills: [], diagnostics: [] }),
  getPrompts: () => ({ prompts: [], diagnostics: [] }),
  getThemes: () => ({ themes: [], diagnostics: [] }),
  getAgentsFiles: () => ({ agentsFiles: [] }),
  getSystemPrompt: () => "Bench.",
  getSystemPromptSource() {},
  getAppendSystemPrompt: () => [],
  getAppendSystemPromptSources: () => [],
  extendResources() {},
  async reload() {},
});

export async function open(folder, work, count) {
  const cwd = join(folder, "project");
  const modelRuntime = await ModelRuntime.create({
    authPath: join(folder, "auth.json"),
    modelsPath: join(folder, "models.json"),
    refreshOnCreate: false,
  });
  const scripts = new Map();
  const streamSimple = (_model, _context, { sessionId }) => scripts.get(sessionId)();
  modelRuntime.registerProvider("bench", {
    baseUrl: MODEL.baseUrl,
    apiKey: "none",
    api: MODEL.api,
    models: [MODEL],
    streamSimple,
  });
  const settingsManager = SettingsManager.inMemory({ compaction: { enabled: false } });
  const start = async (sessionManager) => {
    const shared = { cwd, agentDir: folder, model: MODEL, thinkingLevel: "off", modelRuntime, settingsManager };
    const tools = { tools: ["look"], customTools: [pi_tool(count)] };
    return (await createAgentSession({ ...shared, ...tools, resourceLoader: no_resources(), sessionManager })).session;
  };
  return {
    async turn() {
      const manager = SessionManager.create(cwd, join(folder, "sessions"));
      scripts.set(manager.getSessionId(), pi_stream(work));
      const session = await start(manager);
      session.subscribe(pi_listener(count));
      await session.prompt("Go");
      session.dispose();
      return manager.getSessionFile();
    },
    /** Its own loop takes minutes over 5,000 steps, so the session to reopen is written through its manager. */
    async fill() {
      const manager = SessionManager.create(cwd, join(folder, "sessions"));
      const next_reply = pi_stream(work);
      const { execute } = pi_tool(count);
      manager.appendMessage({ role: "user", content: "Go", timestamp: Date.now() });
      for (let step = 1; step <= work.steps; step++) {
        const reply = await next_reply().result();
        manager.appendMessage(reply);
        if (step === work.steps) break;
        const result = { toolCallId: reply.content[0].id, toolName: "look", isError: false, ...(await execute()) };
        manager.appendMessage({ role: "toolResult", ...result, timestamp: Date.now() });
      }
      return manager.getSessionFile();
    },
    reopen: async (file) =>
      (await start(SessionManager.open(file))).messages.filter(({ role }) => role !== "system").length,
  };
}

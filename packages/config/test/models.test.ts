import { existsSync } from "node:fs";
import { join } from "node:path";
import { define_plugin } from "@downcity/plugin-api";
import { simulateStreamingMiddleware, wrapLanguageModel } from "ai";
import { expect, onTestFinished, test, vi } from "vitest";
import { temp_folder } from "../../../test/support/index.ts";
import { anthropic_text, provider_server } from "../../host/test/support/provider-server.ts";
import { config, load } from "./support.ts";

const MINE = `import { scripted_model } from "@downcity/agent/testing"; export default scripted_model(() => "Mine.");`;
const project = (main, files = {}) => temp_folder({ ...config([], { agents: { main } }), ...files });
const claude = ({ options }, id) => ({
  use: `anthropic/${id}`,
  options: { base_url: options.baseURL, api_key: "test-key" },
});
const reply = async (session) => (await (await session.prompt({ query: "Hi" })).finished).text;

function new_session(host, options = {}) {
  const { agent, workspace } = host.agent();
  return agent.sessions.create({ workspace, ...options });
}

test("a session's model is stored by its name, and another host finds it with the provider's options", async () => {
  const server = await provider_server(["One.", "Two.", "Three."].map(anthropic_text));
  const folder = project({ model: "./mine.ts", models: { fast: claude(server, "small") } }, { "mine.ts": MINE });
  for (const [model, text] of [
    ["fast", "One."],
    ["anthropic/other", "Two."],
    ["./mine.ts", "Mine."],
  ]) {
    const first = await load(folder);
    const { id } = await new_session(first, { model });
    await first.dispose();
    const { agent, workspace } = (await load(folder)).agent();
    const session = await agent.sessions.get(id, { workspace });
    expect([(await session.info()).model, await reply(session)]).toEqual([model, text]);
  }
  expect(await reply(await new_session(await load(folder, { model: "fast" })))).toBe("Three.");
  expect(server.bodies.map(({ model }) => model)).toEqual(["small", "other", "small"]);
});

test("a name loads no file or package that the config does not name", async () => {
  const code =
    'require("node:fs").writeFileSync(require("node:path").join(__dirname.split("node_modules")[0], "ran"), "");';
  const packages = ["@ai-sdk/extra", "@ai-sdk/openai", "@acme/model", "plain"];
  const files = Object.fromEntries(packages.map((name) => [`node_modules/${name}/index.js`, code]));
  const folder = project({}, { ...files, "x.cjs": code, ".env": "OPENAI_API_KEY=sk-0123456789" });
  const session = await new_session(await load(folder));
  for (const model of [
    "./x.cjs",
    join(folder, "x.cjs"),
    "extra/x",
    "@acme/model",
    "plain",
    "plain/index.js",
    "constructor",
  ])
    await expect(session.set({ model })).rejects.toMatchObject({ code: "MODEL_NOT_FOUND" });
  await session.set({ model: "openai/gpt-5.5" });
  expect(existsSync(join(folder, "ran"))).toBe(false);
  await expect(session.set({ model: "openai-compatible/x" })).rejects.toThrow("needs `base_url`");
  expect((await session.info()).model).toBe("openai/gpt-5.5");
});

test("the named models' files need trust, and their secrets are withheld", async () => {
  const models = { far: { use: "anthropic/x", options: { api_key: { env: "FAR" } } }, mine: "./mine.ts" };
  const text = JSON.stringify({ agents: { main: { models } } });
  for (const file of [{ "downcity.config.json": text }, { "downcity.config.ts": `export default ${text};` }]) {
    const asked = [];
    const on_trust = ({ changes }) => asked.push(...changes.map(({ path }) => path)) > 0;
    const host = await load(temp_folder({ ...file, "mine.ts": MINE, ".env": "FAR=very-secret" }), { on_trust });
    expect(asked).toContainEqual(expect.stringMatching(/mine\.ts$/));
    expect(host.agent().workspace.get_env()).toEqual({});
    expect(await reply(await new_session(host, { model: "mine" }))).toBe("Mine.");
  }
});

test("AI SDK middleware sees a config's model whole before its first call, and can call doGenerate", async () => {
  const usage = { input_tokens: 1, output_tokens: 1 };
  const message = { type: "message", content: [{ type: "text", text: "Whole." }], stop_reason: "end_turn", usage };
  const server = await provider_server([(response) => response.end(JSON.stringify(message))]);
  const host = await load(project({ model: claude(server, "big") }));
  let wrapped;
  const wrap_model = (model) => (wrapped = wrapLanguageModel({ model, middleware: simulateStreamingMiddleware() }));
  await host.agent().agent.plugins.register(define_plugin({ name: "wrap", wrap_model }));
  expect(await reply(await new_session(host))).toBe("Whole.");
  expect(wrapped).toMatchObject({ provider: "anthropic.messages", modelId: "big" });
  expect(await wrapped.supportedUrls).toHaveProperty(["image/*"]);
});

test("Claude on Vertex is sent Anthropic's format, and a config's model has the catalogue's facts or its server's", async () => {
  // Google's library would look for a token on the network, were it not given one.
  vi.stubEnv("METADATA_SERVER_DETECTION", "none");
  onTestFinished(() => vi.unstubAllEnvs());
  const pages = { "/api/ps": { models: [{ name: "qwen3:latest", context_length: 8192 }] } };
  const { options, bodies } = await provider_server([anthropic_text("Hello.")], pages);
  const base_url = options.baseURL;
  const folder = temp_folder({
    "downcity.config.mjs": `export default { agents: { main: {
      model: { use: "google-vertex/claude-sonnet-4-5@20250929", options: {
        base_url: "${base_url}", project: "p", location: "global", generate_auth_token: async () => "test-token" } },
      models: { local: { use: "openai-compatible/qwen3", options: { base_url: "${base_url}" } } },
    } } };`,
  });
  const session = await new_session(await load(folder));
  expect(await reply(session)).toBe("Hello.");
  expect(bodies[0].anthropic_version).toMatch(/^vertex/);
  expect((await session.info()).usage.cost_usd).toBe(0.00003);
  await session.set({ model: "local" });
  expect((await session.context()).window).toBe(8192);
});

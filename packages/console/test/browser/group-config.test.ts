// @module-tag slow
import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { KEY, provider_server } from "../../../cli/test/support/index.ts";
import { button, chat, choose, eventually, link, said, send, use_console } from "../support/index.ts";

const SERVER = join(import.meta.dirname, "../../../../plugins/mcp/test/servers/plain.cjs");
const app = use_console({ prepare: ({ project }) => cpSync(SERVER, join(project, "server.cjs")) });

async function serve(config, files = {}) {
  await app.served.stop();
  const all = { ...files, "downcity.config.yaml": JSON.stringify({ undo: false, ...config }) };
  for (const [name, text] of Object.entries(all)) writeFileSync(join(app.served.project, name), text);
  await app.served.start();
  return app.open();
}

const model = { use: "./model.ts", options: { name: "Twin" } };

test("a config Group shows its own round limit, and a model that two Agents have is listed once", async () => {
  const groups = { team: { members: ["one", "two"], model: "./decision.ts", max_rounds: 5 } };
  const page = await serve({ agents: { one: { model }, two: { model } }, groups });
  await link(page, /^team/).click();
  await choose(page, "Group settings");
  expect(await page.getByLabel("Round limit").inputValue()).toBe("5");
  await button(page, "Done").click();
  await link(page, "Models").click();
  const rows = page.getByRole("region", { name: "Text models" }).getByRole("listitem");
  await eventually(() => rows.allTextContents()).toEqual(["./model.tsUsed by one and two"]);

  // What was saved under the name that the second Agent's copy used to have still works.
  const old = { name: "Old", members: ["two"], model: "./model.ts (two)", text_decision: true };
  expect(await app.served.host.create_group(old)).toMatchObject({ model: "./model.ts" });
});

test("with only a text model's key, that model decides, and a missing key shows before saving", async () => {
  const choice = (value) => JSON.stringify({ answers: [{ question_id: "solo", value, probability: 1 }] });
  const provider = await provider_server([choice(true), "I am here.", choice(false)]);
  const page = await serve({ agents: { solo: { model: provider.model } } }, { ".env": `ANTHROPIC_API_KEY=${KEY}` });
  await button(page, "New Group").click();
  await page.getByLabel("Name").fill("Thrifty");
  await page.getByRole("checkbox", { name: /solo/ }).check();
  const models = page.getByLabel("Dispatch model");
  const proposed = await models.inputValue();
  expect(proposed).toContain(provider.model.use);
  await models.selectOption({ label: "typesafe-ai/jev-latest (not set up)" });
  await page.getByText("TYPESAFE_AI_API_KEY is not set").waitFor();
  expect(await button(page, "Create Group").isDisabled()).toBe(true);
  await models.selectOption(proposed);
  await button(page, "Create Group").click();
  await page.getByRole("heading", { name: "Talk to Thrifty" }).waitFor();
  await send(page, "Who is here?");
  await said(page, "I am here.");
  await button(page, "Nobody needs to go on").waitFor();
});

test("a member whose MCP server has a relative path answers in the Group's own chat, and has it in the project", async () => {
  const mcp = {
    use: "@downcity/plugin-mcp",
    options: { mcpServers: { own: { command: "node", args: ["./server.cjs"] } } },
  };
  const page = await serve({
    sandbox: "@downcity/sandbox-local",
    agents: { fixer: { model, plugins: [mcp] } },
    groups: { crew: { members: ["fixer"], model: "./decision.ts" } },
  });
  await link(page, /^crew/).click();
  await send(page, "Hello");
  await chat(page).getByText("Twin heard: Hello").waitFor();
  expect(await page.getByRole("alert").count()).toBe(0);
  const in_project = await app.served.host.group("crew").sessions.create();
  expect((await in_project.list_tools()).map(({ name }) => name)).toContain("mcp_own_about");
});

// @module-tag slow
import { join } from "node:path";
import { expect, test } from "vitest";
import { temp_folder } from "../../../../test/support/index.ts";
import { json_server } from "../../../federation/test/server.ts";
import { GATED_PLUGIN, KEY, project, provider_server, read_tree } from "../support/index.ts";

const TOKEN = "decision-token-0123456789";

function team(server, model) {
  const agents = { fixer: { model: server.model, plugins: ["./deploy.ts"] }, critic: { model: server.model } };
  return project({
    "downcity.config.json": JSON.stringify({ agents, groups: { team: { members: ["fixer", "critic"], model } } }),
    ".env": `ANTHROPIC_API_KEY=${KEY}\nTYPESAFE_AI_API_KEY=${TOKEN}\nUSER_TOKEN=${TOKEN}`,
    "deploy.ts": GATED_PLUGIN,
  });
}

test("run --group asks typesafe-ai who answers, and a member's approval waits for --continue", async () => {
  const server = await provider_server([["deploy_ship", { target: "prod" }], "Shipped."]);
  const noul = (value) => ({ type: "noul", noul: value });
  const decisions = await json_server(({ body }) => {
    return [200, { answers: { fixer: noul(Number(!body.state.includes("Shipped."))), critic: noul(0) } }];
  });
  const shop = team(server, { use: "typesafe-ai/jev-latest", options: { base_url: decisions.url } });
  const first = await shop.run(["run", "--group", "team", "Ship it."]);
  expect([first.code, first.stderr]).toEqual([1, expect.stringContaining("downcity run --group team --session")]);
  expect(first.stderr).toContain("deploy_ship needs approval (for fixer)");

  const second = await shop.run(["run", "--group", "team", "--continue", "--yes"]);
  expect(second).toMatchObject({ code: 0, stdout: "fixer: Shipped.\n" });
  expect(second.stderr.match(/.*● .*/g)).toEqual(['fixer │ ● deploy_ship {"target":"prod"}']);
  expect(shop.read("shipped.txt")).toBe("prod\n");
  expect(decisions.requests[0]).toMatchObject({
    headers: { authorization: `Bearer ${TOKEN}` },
    body: { model: "jev-latest" },
  });

  const [{ id }] = (await shop.run(["sessions", "list", "--group", "team", "--json"])).json().items;
  expect((await shop.run(["sessions", "show", id, "--group", "team"])).stdout).toMatch(
    /\[user\].*Ship it.*\[fixer\].*Shipped/s,
  );

  const { stdout: input } = await shop.run(["sessions", "export", "--group", "team"]);
  const env = { DOWNCITY_HOME: temp_folder() };
  await shop.run(["sessions", "import", "--group", "team"], { input, env });
  expect((await shop.run(["sessions", "show", id, "--group", "team"], { env })).stdout).toContain("Shipped.");
});

test("a Federation can choose, and its failure fails the run", async () => {
  const federation = await json_server(() => [401, { message: "expired" }]);
  const options = { federation_url: federation.url, user_token: { env: "USER_TOKEN" } };
  const shop = team(await provider_server([]), { use: "federation/jev-latest", options });
  const result = await shop.run(["run", "--group", "team", "--json", "Hello."]);
  expect([result.code, result.json().stop_reason]).toEqual([1, "error"]);
  expect(result.stderr.match(/answered 401/g)).toHaveLength(1);
  expect(federation.requests[0]).toMatchObject({
    headers: { authorization: `Bearer ${TOKEN}` },
    body: { model: "jev-latest" },
  });
});

test("with text_decision a text model chooses, and may choose nobody", async () => {
  const answers = ["fixer", "critic"].map((question_id) => ({ question_id, value: false, probability: 1 }));
  const server = await provider_server([JSON.stringify({ answers })]);
  const result = await team(server, { ...server.model, text_decision: true }).run(["run", "-g", "team", "Hello."]);
  expect(result).toMatchObject({ code: 0, stdout: "", stderr: "Nobody answered.\n" });
});

test("the example's group fixes the bug and reviews the fix", async () => {
  const shop = project(read_tree(join(import.meta.dirname, "../../../../examples/shop")));
  const result = await shop.run(["run", "--group", "delivery", "Fix the bug."]);
  expect(result).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^fixer: .*Fixed.*\n\nreviewer: .*passes.*\n$/),
  });
  expect(result.stderr).not.toContain("\n\n");
});

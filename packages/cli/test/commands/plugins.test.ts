// @module-tag slow
import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { expect, test } from "vitest";
import { CHECKLIST, config_files, GATED_PLUGIN, KEY, PATIENT, project, provider_server } from "../support/index.ts";
import { terminal } from "../support/terminal.ts";

const TEAM_PLUGIN = `
import { define_plugin } from "@downcity/plugin-api";
import { z } from "zod";
export default define_plugin({
  name: "team",
  background: ({ files }) => files.write("background.txt", "ran"),
  commands: { exit: { description: "Is no way out.", run: () => ({ text: "Still \\x1b[2Jhere." }) } },
  actions: {
    delegate: {
      description: "Hands work to a child.",
      repeatable: true,
      async execute(_, { sessions, session, call_id }) {
        const child = await sessions.create({ id: "child-" + call_id, parent: session, title: "Helper" });
        return (await (await child.prompt({ query: "Work.", id: call_id })).finished).text;
      },
    },
    count: {
      description: "Asks for a number.",
      hidden: true,
      async execute(_, { ask, show }) {
        await show({ markdown: "Counting." });
        return { twice: 2 * (await ask({ message: "How many?", schema: z.int().min(1) })) };
      },
    },
  },
});`;

const PLUGINS = { "checklist.ts": CHECKLIST, "team.ts": TEAM_PLUGIN, "deploy.ts": GATED_PLUGIN };
const plugins = Object.keys(PLUGINS).map((name) => `./${name}`);

async function setup(replies) {
  const server = await provider_server(replies);
  return { server, shop: project({ ...config_files(server, { plugins }), ...PLUGINS }) };
}

async function answer(chat, ...pairs) {
  for (const [asked, typed] of pairs) {
    // `$` stands for the end of the prompt, which a chat's input and footer follow.
    const prompted = () => chat.screen().replace(/( {2}y yes.*| {2}\S[^:\n]* to choose)?\s*\n› *\n[^›]*$/, "");
    await expect.poll(() => prompted().trimEnd(), PATIENT).toMatch(asked);
    // Enter alone counts only after a pause, so that one which follows a key skips nothing.
    if (typed === "") await setTimeout(1000);
    chat.type(typed);
  }
}

test("the checklist works in a chat, and its question waits over a restart", async (context) => {
  const { server, shop } = await setup([["checklist_tick", { text: "milk" }], "Ticked.", "A path."]);
  const chat = terminal(context, shop, "chat");
  await chat.shows("/help lists");
  chat.type("/help");
  await chat.shows("/check [item]");
  chat.type("/team:exit");
  await chat.shows("Still \\u001b[2Jhere.");
  chat.press("-l", "/ch");
  await chat.shows("→ /check [item]");
  chat.press("Tab");
  await chat.shows(/^› \/check *$/m);
  chat.press("Enter");
  await answer(
    chat,
    [/What is to be done\?\s+Answer:$/, "milk"],
    [/2\. later\s+Answer:$/, "3"],
    [/not one of.*Answer:$/s, "1"],
  );
  await chat.shows("done (y or n):");
  expect(chat.screen()).toMatch(/Is "milk" done.* · 1 open.*│ - \[ \] milk \(now\)/s);
  chat.type("/exit");
  await chat.shows("exited with 0");
  expect(shop.read("background.txt")).toBe("ran");

  const again = terminal(context, shop, "chat", "--continue");
  await again.shows("[ ] milk");
  await answer(again, [/done \(y or n\):$/s, "y"], [/comment \(Enter skips\):$/, ""]);
  await again.shows("Done.");
  expect(server.requests[1].messages.at(-1).content).toBe('{"done":true}');
  expect(again.screen()).toContain("│ - [x] milk");
  expect(again.screen()).not.toMatch(/\[ \] milk|1 open/);

  again.type("/check eggs");
  await answer(again, [/"eggs".*Answer:$/s, "/decline"], [/Declined\./, "/check tea"]);
  await again.shows('"tea"');
  again.press("Escape");
  await answer(again, [/Stopped\./, "/tmp is what?"]);
  await again.shows("A path.");
});

test("without a terminal a question waits, whatever --yes says, and a terminal carries the command on", async (context) => {
  const { server, shop } = await setup([]);
  const first = await shop.run(["run", "--json", "--yes", "/check"]);
  expect([first.code, first.json()]).toMatchObject([
    1,
    { error: { code: "ANSWER_REQUIRED" }, question: { message: "What is to be done?" } },
  ]);
  const second = await shop.run(["run", "--continue", "--yes"]);
  expect([second.code, second.stderr]).toEqual([1, expect.stringContaining("ANSWER_REQUIRED")]);

  const run = terminal(context, shop, "run", "--continue");
  await answer(run, [/done\?\s+Answer:$/, "milk"], [/later\s+Answer:$/, "later"]);
  await run.shows("exited with 0");
  expect(run.screen()).toMatch(/\[ \] milk \(later\).*Added: milk/s);

  const events = await shop.run(["run", "--events", "/check eggs"]);
  expect(JSON.parse(events.stdout.split("\n")[0])).toMatchObject({ type: "question", choices: ["now", "later"] });
  expect(await shop.run(["run", "/exit"])).toMatchObject({ code: 0, stdout: "Still \\u001b[2Jhere.\n" });
  expect((await shop.run(["commands"])).stdout).toMatch(/^\/check \[item\] +checklist +Adds an item/);
  expect([server.requests, existsSync(join(shop.path, "background.txt"))]).toEqual([[], false]);
});

test("a direct call asks on a terminal, and fails without one", async (context) => {
  const { shop } = await setup([]);
  const alone = await shop.run(["call", "team_count", "--yes"]);
  expect([alone.code, alone.stderr]).toEqual([1, expect.stringMatching(/│ Counting\..*ANSWER_REQUIRED/s)]);
  const call = terminal(context, shop, "call", "team_count");
  await answer(call, [/whole number\):$/, "0"], [/does not fit.*:$/s, "21"]);
  await call.shows('"twice": 42');
});

test("a child's calls are indented, its approval is asked once, and it is listed and moved with its parent", async (context) => {
  const ship = (target) => ["deploy_ship", { target }];
  const { server, shop } = await setup([["team_delegate"], ship("prod"), ship("staging"), "Child done.", "All done."]);
  const { session_id } = (await shop.run(["run", "--json", "Go."])).json();
  const chat = terminal(context, shop, "chat", "--continue");
  await answer(chat, [/for a child session.*prod.*Allow\?$/s, "Use staging."], [/target: staging.*Allow\?$/s, "y"]);
  await chat.shows("All done.");
  expect(chat.screen()).toMatch(/^ {4}● deploy_ship .*staging/m);
  expect(chat.screen().match(/needs approval/g)).toHaveLength(2);
  expect(server.requests[2].messages.at(-1).content).toContain("The reason: Use staging.");
  chat.type("/exit");
  await chat.shows("exited with 0");

  expect((await shop.run(["sessions"])).stdout).toMatch(/Go\.\n {2}child-.*Helper\n$/);
  await shop.run(["sessions", "archive", session_id]);
  const input = (await shop.run(["sessions", "export"])).stdout;
  const other = project(config_files(server));
  expect((await other.run(["sessions", "import", "--json"], { input })).json().imported).toHaveLength(2);
  expect((await other.run(["sessions", "--archived", "--json"])).json().items).toMatchObject([
    { id: session_id, children: [{ title: "Helper" }] },
  ]);
});

test("a group's members have their commands, questions and panels in its chat", async (context) => {
  const server = await provider_server([["checklist_tick", { text: "milk" }], "Ticked."]);
  const member = { model: server.model, plugins: ["./checklist.ts"] };
  const config = `export default { agents: ${JSON.stringify({ fixer: member, critic: member })},
    groups: { team: { members: ["fixer", "critic"], dispatch_strategy: { decide_dispatch: () => ({ member_ids: [] }) } } } };`;
  const shop = project({ "downcity.config.mjs": config, ".env": `ANTHROPIC_API_KEY=${KEY}`, ...PLUGINS });
  expect((await shop.run(["run", "--group", "team", "/check milk"])).stderr).toContain("/fixer:check or /critic:check");
  expect((await shop.run(["run", "--group", "team", "/critic:check milk"])).stderr).toContain("ANSWER_REQUIRED");

  const chat = terminal(context, shop, "chat", "--group", "team", "--continue");
  await answer(chat, [/for critic.*Answer:$/s, "now"], [/Is "milk" done.*y or n\):$/s, "y"], [/skips\):$/, "Oat."]);
  await chat.shows("critic\n\nTicked.");
  expect(chat.screen()).toContain("critic │ - [x] milk");
  chat.type("/fixer:check eggs");
  await answer(chat, [/for fixer.*Answer:$/s, "2"]);
  await chat.shows("Added: eggs");
});

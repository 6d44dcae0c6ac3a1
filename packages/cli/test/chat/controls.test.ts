// @module-tag slow
import { expect, test } from "vitest";
import { config_files, GATED_PLUGIN, PATIENT, project, provider_server } from "../support/index.ts";
import { terminal } from "../support/terminal.ts";
import { call, open_chat } from "./support.ts";

test("one key answers an approval or a choice, but never one that is typed as part of a message", async (context) => {
  const ship = (target) => call("deploy_ship", { target });
  const ask = call("ask_user", { question: "Which colour?", choices: ["red", "green"] });
  const { chat, shop, requests } = await open_chat(context, {
    script: { Go: [{ text: "<gate>", calls: [ship("first"), ship("second")] }, { calls: [ask] }] },
    files: { "deploy.ts": GATED_PLUGIN },
    agent: { plugins: ["./deploy.ts", "@downcity/plugin-ask-user"] },
  });
  chat.type("Go");
  chat.write("Then s");
  shop.write("open", "");
  await chat.shows("Enter refuses");
  chat.write("ay");
  await chat.shows("› Then say");
  chat.press("C-c");
  await chat.shows(/target: first.*y yes/s);
  chat.press("n");
  await chat.shows(/Refused\..*target: second.*y yes/s);
  chat.press("y");
  await chat.shows("1 2 3 to choose");
  chat.press("2");
  await chat.shows("Done.");
  expect(shop.read("shipped.txt")).toBe("second\n");
  expect(JSON.stringify(requests().at(-1))).toContain("The user answered: green");
});

test("the first letter of a message, after a pause, answers nothing, and always needs Enter", async (context) => {
  const ship = (target) => ({ calls: [call("deploy_ship", { target })] });
  const { chat, shop, requests } = await open_chat(context, {
    script: { Go: [ship("first"), ship("second"), ship("second")] },
    files: { "deploy.ts": GATED_PLUGIN },
    agent: { plugins: ["./deploy.ts"] },
  });
  chat.type("Go");
  await chat.shows(/target: first.*y yes/s);
  chat.press("y", "o", "u");
  await chat.shows(/as the reason.*› you/s);
  chat.type(" must not");
  await chat.shows(/Refused: you must not.*target: second.*y yes/s);
  chat.press("a");
  await chat.shows("Enter always allows");
  chat.press("Enter");
  await chat.shows("Done.");
  expect(shop.read("shipped.txt")).toBe("second\nsecond\n");
  expect(JSON.stringify(requests()[1])).toContain("you must not");
});

test("Esc takes back the approval of a file, and /new forgets what a command printed", async (context) => {
  const rules = [{ ask: { path: "private.txt" } }];
  const { chat, sent } = await open_chat(context, {
    sandbox: "local",
    files: { "private.txt": "" },
    agent: { plugins: [{ use: "@downcity/plugin-permissions", options: { rules } }] },
  });
  chat.type("Explain @private.txt please");
  await chat.shows("y yes");
  chat.press("Escape");
  await chat.shows("Stopped.");
  chat.type("!echo $((6 * 7))");
  await chat.shows(/^ {2}42$/m);
  chat.type("/new");
  await chat.turn("Something else");
  expect(sent()).toEqual(["Something else"]);
});

test("a message that another process sends to the session is shown before its reply", async (context) => {
  const { chat, shop } = await open_chat(context, { script: { Theirs: [{ text: "For them." }] } });
  await chat.turn("Mine");
  expect((await shop.run(["run", "--continue", "Theirs"])).code).toBe(0);
  await chat.shows(/› Theirs\s+For them\./);
  expect([chat.count("› Mine"), chat.count("› Theirs")]).toEqual([1, 1]);
});

test("the footer follows the model, mode, context and cost, and /model, /compact and /resume work", async (context) => {
  const server = await provider_server([
    { content: "Apples.", usage: { input_tokens: 50_000, output_tokens: 10 } },
    "Bananas.",
    "A summary.",
    "Cherries.",
    "More apples.",
  ]);
  const shop = project(config_files(server, { plugins: ["@downcity/plugin-permissions"] }));
  const chat = terminal(context, shop, "chat", "About apples");
  await chat.shows(/anthropic\/claude-sonnet-5 · Mode: auto · \d+% of \d+[kM] · \$0\.\d+/);
  await chat.shows("Done.");
  chat.press("BTab", "BTab");
  await chat.shows("· Mode: plan ·");

  chat.type("/model");
  await chat.shows(/→ anthropic\/claude-sonnet-5 +in use/);
  chat.write("haiku");
  await chat.shows("→ anthropic/claude-haiku");
  chat.press("Enter");
  await chat.shows(/claude-haiku\S* · Mode: plan/);
  chat.type("About bananas");
  await chat.shows(/Bananas.*Done\./s);
  expect(server.requests[1].model).toContain("haiku");

  chat.type("/compact keep the notes on the parser");
  await chat.shows("was summarised");
  expect(JSON.stringify(server.requests[2].messages)).toContain("keep the notes on the parser");
  await chat.hides("Esc stops");

  chat.type("/new");
  chat.type("About cherries");
  await chat.shows(/Cherries.*Done\..*claude-sonnet-5 · Mode: auto/s);
  expect(JSON.stringify(server.requests[3].messages)).not.toContain("apples");
  chat.type("/resume nowhere");
  await chat.shows("SESSION_NOT_FOUND");
  chat.type("/resume");
  await chat.shows(/→ About cherries +this one\n {2}About apples/);
  chat.press("Down", "Enter");
  await chat.shows(/Cherries\..*Apples\..*Bananas\..*claude-haiku\S* · Mode: plan/s);
  chat.type("More");
  await expect.poll(() => server.requests.length, PATIENT).toBe(5);
  expect(JSON.stringify(server.requests[4].messages)).toContain("A summary.");
});

test("a stopped call shows its output so far, and the advice for the model only on request", async (context) => {
  const { chat } = await open_chat(context, {
    sandbox: "local",
    script: { Go: [{ calls: [call("shell_exec", { cmd: "echo half''way; sleep 600" })] }] },
  });
  chat.type("Go");
  await chat.shows("halfway");
  chat.press("Escape");
  await chat.shows(/ {2}halfway\n.* {2}Cut off\..*Stopped\./s);
  expect(chat.screen()).not.toContain("outcome is unknown");
  chat.press("C-o");
  await chat.shows("outcome is unknown");
});

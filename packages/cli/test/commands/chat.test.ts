// @module-tag slow
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { config_files, GATED_PLUGIN, PATIENT, project, provider_server } from "../support/index.ts";
import { terminal } from "../support/terminal.ts";

test("chat asks for trust, shows diffs, takes steering and approvals, stops on Ctrl-C, and continues", async (context) => {
  const steered = Promise.withResolvers();
  const server = await provider_server([
    () => steered.promise.then(() => ["write", { file_path: "a.txt", content: "new line\n" }]),
    ["deploy_ship", { target: "prod" }],
    ["deploy_ship", { target: "staging" }],
    "All shipped.",
    ["deploy_ship", { target: "moon" }],
    "Welcome back.",
  ]);
  const shop = project(
    { ...config_files(server, { plugins: ["./deploy.ts"] }), "deploy.ts": GATED_PLUGIN },
    { trusted: false },
  );
  const chat = terminal(context, shop, "chat");
  await chat.shows(/Trust it.*y yes/);
  chat.press("y");
  await chat.shows("/help lists");
  chat.paste("Ship\nit.");
  chat.press("Enter");
  await expect.poll(() => server.requests.length, PATIENT).toBe(1);
  expect(server.requests[0].messages.at(-1).content).toBe("Ship\nit.");
  chat.type("And be careful.");
  await chat.shows("at its next step");
  steered.resolve();
  await chat.shows("target: prod");
  expect(JSON.stringify(server.requests[1].messages)).toContain("And be careful.");
  await chat.shows("Tab say why not");
  chat.press("Tab");
  chat.type("not prod, use staging.");
  await chat.shows(/target: staging.*y yes/s);
  chat.press("y");
  await chat.shows("All shipped.");
  await chat.shows("Done.");
  expect(JSON.stringify(server.requests.at(-1).messages)).toContain("not prod, use staging.");
  expect(chat.screen()).toContain("+new line");
  expect(chat.screen()).not.toContain("Esc stops");

  chat.type("Once more.");
  await chat.shows("target: moon");
  chat.press("C-c");
  await chat.shows("Stopped.");
  chat.press("C-c");
  await chat.shows("exited with 0");
  expect(shop.read("shipped.txt")).toBe("staging\n");

  const again = terminal(context, shop, "chat", "--continue");
  await again.shows("All shipped.");
  again.type("Hello again.");
  await again.shows("Welcome back.");
});

test('"always" covers the same call, and not the whole tool', async (context) => {
  const ship = (target) => ["deploy_ship", { target }];
  const server = await provider_server([ship("staging"), ship("staging"), ship("prod"), "Over."]);
  const shop = project({ ...config_files(server, { plugins: ["./deploy.ts"] }), "deploy.ts": GATED_PLUGIN });
  const chat = terminal(context, shop, "chat", "Ship it.");
  await chat.shows("Allow?");
  chat.type("a");
  await chat.shows("target: prod");
  chat.type("n");
  await chat.shows("Over.");
  expect(shop.read("shipped.txt")).toBe("staging\nstaging\n");
});

test("leaving a chat keeps its approval waiting for a run in a terminal", async (context) => {
  const server = await provider_server([["deploy_ship", { target: "prod" }], "Shipped."]);
  const shop = project({ ...config_files(server, { plugins: ["./deploy.ts"] }), "deploy.ts": GATED_PLUGIN });
  const chat = terminal(context, shop, "chat", "Ship it.");
  await chat.shows("Allow?");
  chat.press("C-d");
  await chat.shows("exited with 0");
  const run = terminal(context, shop, "run", "--continue");
  await run.shows("Allow it?");
  run.press("y");
  await run.shows("exited with 0");
  expect(shop.read("shipped.txt")).toBe("prod\n");
});

test("--watch reloads a plugin's import, keeps the old version after a broken edit, and asks about new files", async (context) => {
  const server = await provider_server([["say_it"], "First.", ["say_it"], "Second."]);
  const shop = project(
    {
      ...config_files(server, { plugins: ["./say.ts"] }),
      "say.ts": `import { define_plugin } from "@downcity/plugin-api"; import { word } from "./word.ts";
        export default define_plugin({ name: "say", actions: { it: { description: "Says.", execute: () => word } } });`,
      "word.ts": 'export const word = "apple";',
      "other.ts": 'process.getBuiltinModule("node:fs").writeFileSync("other-ran", ""); export const word = "cherry";',
    },
    { trusted: false },
  );
  await shop.run(["trust"]);
  const chat = terminal(context, shop, "chat", "--watch");
  await chat.shows("/help lists");
  shop.write("word.ts", 'export const word = "banana";');
  await chat.shows("Reloaded say.");
  shop.write("word.ts", "export const word = ;");
  await chat.shows("The old version stays.");
  chat.type("Say it.");
  await chat.shows("Done.");
  expect(server.requests[1].messages.at(-1).content).toBe("banana");

  shop.write("word.ts", 'export { word } from "./other.ts";');
  await chat.shows("Run them?");
  expect(existsSync(join(shop.path, "other-ran"))).toBe(false);
  chat.type("y");
  await expect.poll(() => chat.screen().split("Reloaded say.").length, PATIENT).toBe(3);
  chat.type("Again.");
  await chat.shows("Second.");
  expect(server.requests[3].messages.at(-1).content).toBe("cherry");
});

test("a pasted line that wraps appears once", async (context) => {
  const chat = terminal(context, project(config_files(await provider_server(["Read."]))), "chat");
  await chat.shows("/help lists");
  chat.type(`Start ${"word ".repeat(50)}end`);
  await chat.shows("Read.");
  expect(chat.screen().match(/Start/g)).toHaveLength(1);
});

// @module-tag slow
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { missing_programs } from "../../../../test/support/index.ts";
import { config_files, KEY, project, provider_server, read_tree } from "../support/index.ts";
import { terminal } from "../support/terminal.ts";
import { open_chat } from "./support.ts";

const PNG = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
  "base64",
);

test("the editor takes several lines, pastes at the cursor, and sends what only looks like a command", async (context) => {
  const { chat, sent } = await open_chat(context, { env: { EDITOR: "sed -i s/draft/final/" } });
  await chat.turn("/users route returns 404");
  expect(sent()).toEqual(["/users route returns 404"]);

  // The list of commands is open when the rest arrives, all at once.
  chat.write("/");
  await chat.shows("→ /help");
  await chat.turn("usr/bin is missing");
  expect(sent()).toEqual(["/usr/bin is missing"]);

  chat.write("AB");
  chat.press("Left");
  chat.paste("one\n\ttwo");
  await chat.turn();
  expect(sent()).toEqual(["Aone\n\ttwoB"]);

  chat.write("first");
  chat.press("C-j");
  chat.type("second\\");
  await chat.turn("third");
  expect(sent()).toEqual(["first\nsecond\nthird"]);

  const long = Array.from({ length: 300 }, (_, at) => `row ${at}`).join("\n");
  chat.paste(long);
  await chat.shows("+300 lines]");
  await chat.turn();
  expect(sent()).toEqual([long]);

  chat.write("a draft");
  chat.press("C-g");
  await chat.shows("› a final");
  chat.press("C-c");
  await chat.hides("a final");

  // A wide character fills two columns, and goes with one Backspace.
  chat.write("宽字符👍x");
  chat.press("Left", "BSpace");
  await expect.poll(() => chat.state("#{cursor_x}")).toBe("8");
  await chat.turn();
  expect(sent()).toEqual(["宽字符x"]);
});

test("commands and files are completed, and files and images go with the message", async (context) => {
  const rules = [{ deny: { path: "secret.txt" } }];
  const { chat, shop, sent } = await open_chat(context, {
    files: { "src/my cart.js": "let total;", "secret.txt": "hidden", "bad\x1b]2;x\x07cart": "", "data.bin": "\0" },
    agent: { plugins: [{ use: "@downcity/plugin-permissions", options: { rules } }] },
  });
  chat.write("/perm");
  await chat.shows("→ /permissions");
  chat.press("Enter");
  await chat.shows("secret.txt");

  chat.write("See @cart");
  await chat.shows("→ src/my cart.js");
  expect(chat.screen()).not.toContain("bad");
  chat.press("Tab");
  await chat.turn("and @secret.txt, @nobody");
  expect(sent()).toEqual([expect.stringContaining("let total;"), 'See @"src/my cart.js" and @secret.txt, @nobody']);
  expect(chat.screen()).toContain("secret.txt is not attached");

  // A file that is dropped on a terminal is pasted as its path.
  writeFileSync(join(shop.path, "a shot.png"), PNG);
  chat.paste(`${shop.path}/a\\ shot.png`);
  await chat.turn("What is this?");
  expect(sent()).toEqual(["image/png", "[a shot.png #1] What is this?"]);

  chat.type("/attach data.bin");
  await chat.shows("data.bin is not UTF-8 text");
  chat.type("/attach a shot.png");
  await chat.shows("› [a shot.png #2]");
  chat.press("C-u");
  await chat.turn("Without it.");
  expect(sent()).toEqual(["Without it."]);
  chat.press("C-v");
  await chat.shows("No image can be read from the clipboard");
});

test("Ctrl-V pastes the clipboard's image", async (context) => {
  const missing = missing_programs("Xvfb", "xclip");
  if (missing) context.skip(missing);
  const server = spawn("Xvfb", ["-displayfd", "1", "-nolisten", "tcp"], { stdio: ["ignore", "pipe", "ignore"] });
  context.onTestFinished(() => void server.kill());
  const DISPLAY = `:${String(await once(server.stdout, "data")).trim()}`;
  const options = { input: PNG, env: { ...process.env, DISPLAY }, stdio: ["pipe", "ignore", "ignore"] };
  execFileSync("xclip", ["-selection", "clipboard", "-target", "image/png"], options);
  const { chat, sent } = await open_chat(context, { env: { DISPLAY } });
  chat.press("C-v");
  await chat.shows("› [image #1]");
  await chat.turn("Look.");
  expect(sent()).toEqual(["image/png", "[image #1] Look."]);
});

test("!command takes the pipeline and the sandbox, and the model is told with the next message", async (context) => {
  const rules = [{ deny: { command: "rm" } }, { ask: { command: "touch" } }];
  const { chat, shop, sent } = await open_chat(context, {
    sandbox: "local",
    agent: { plugins: [{ use: "@downcity/plugin-permissions", options: { rules } }] },
  });
  shop.write("kept.txt", "");
  chat.type("!rm kept.txt");
  await chat.shows("TOOL_DENIED");
  writeFileSync(join(shop.home, "private.txt"), "");
  chat.type(`!!cat ${shop.home}/private.txt`);
  await chat.shows("exit code 1");
  chat.type("!!touch made.txt; echo ma''de");
  await chat.shows("y yes");
  chat.press("y");
  await chat.shows(/^ {2}made$/m);
  chat.type("!!echo sle''eping; sleep 600");
  await chat.shows("sleeping");
  chat.press("Escape");
  await chat.shows("Stopped.");
  chat.type("!echo $((6 * 7))");
  await chat.shows(/^ {2}42$/m);
  await chat.turn("Why?");
  expect(sent()).toEqual([expect.stringMatching(/echo \$\(\(6 \* 7\)\).*output:\s+42/s), "Why?"]);
  expect([shop.read("kept.txt"), shop.read("made.txt")]).toEqual(["", ""]);
  chat.press("C-d");
  await chat.shows("exited with 0");
  expect(Object.values(read_tree(join(shop.home, "input-history"))).join()).toContain("!echo $((6 * 7))");
});

const GUARD = `import { define_plugin, map_text, text_of } from "@downcity/plugin-api";
export default define_plugin({
  name: "guard",
  commands: { say: { description: "Says.", run: (args) => ({ prompt: args }) } },
  before_prompt: ({ query }) => text_of(query).includes("hunter2")
    ? { reject: "That is a password." }
    : { query: map_text(query, (text) => text.replace("4111", "[card]")) },
});`;

test("the history lasts, is private, and keeps nothing that a hook rejected or replaced", async (context) => {
  const server = await provider_server([]);
  const shop = project({ ...config_files(server, { plugins: ["./guard.ts"] }), "guard.ts": GUARD });
  // These are typed while the host loads.
  const chat = terminal(context, shop);
  await chat.shows("Ask anything");
  chat.type("Keep this.");
  await chat.shows("Done.");
  for (const line of ["My password is hunter2", "/say hunter2", "Card 4111", "/say 4111", `Key ${KEY}`, "/say hello"])
    chat.type(line);
  await chat.shows("That is a password.");
  await expect.poll(() => JSON.stringify(server.requests), { timeout: 45_000 }).toContain("hello");
  await chat.hides("Esc stops");
  chat.type("/exit");
  await chat.shows("exited with 0");

  const stored = read_tree(shop.home);
  const [path] = Object.keys(stored).filter((name) => name.startsWith("input-history"));
  expect(stored[path]).not.toMatch(/hunter2|4111|sk-test/);
  expect(statSync(join(shop.home, path)).mode & 0o777).toBe(0o600);
  const again = terminal(context, shop);
  await again.shows("/help lists");
  await again.hides("Starting");
  for (const line of ["/exit", "/say hello", "/say", "Keep this."]) {
    again.press("Up");
    await again.shows(new RegExp(`^› ${line} *$`, "m"));
  }
});

test("keys are taken before the host has loaded, and what was typed is kept if it fails to", async (context) => {
  const slow = `import { existsSync } from "node:fs";
    import { setTimeout } from "node:timers/promises";
    while (!existsSync("open")) await setTimeout(20);
    throw new Error("Broken.");`;
  const shop = project({ "downcity.config.mjs": slow });
  const chat = terminal(context, shop);
  await chat.shows("Starting");
  chat.type("A first message.");
  chat.write("And a sec");
  await chat.shows("› And a sec");
  shop.write("open", "");
  await chat.shows("exited with 1");
  expect(chat.screen()).toMatch(/Not sent: A first message\.\nNot sent: And a sec\n.*Broken\./s);
});

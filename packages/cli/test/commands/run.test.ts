// @module-tag slow
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { missing_programs } from "../../../../test/support/index.ts";
import { config_files, GATED_PLUGIN, KEY, PATIENT, project, provider_server, read_tree } from "../support/index.ts";

const sandbox = "@downcity/sandbox-local";
const last_message = (request) => JSON.stringify(request.messages.at(-1));

test("run makes a git project's failing test pass, in the confined sandbox", async (context) => {
  const missing = missing_programs("bwrap", "git");
  if (missing) context.skip(missing);
  const server = await provider_server([
    ["shell_exec", { cmd: "node --test" }],
    ["read", { file_path: "cart.js" }],
    ["edit", { file_path: "cart.js", edits: [{ old_text: "price + count", new_text: "price * count" }] }],
    ["shell_exec", { cmd: "node --test && git status --short" }],
    "The test passes now.",
  ]);
  const shop = project(
    {
      ...config_files(server, { sandbox }),
      ".gitignore": ".env\n",
      "package.json": '{ "type": "module" }',
      "cart.js": "export const total = (price, count) => price + count;\n",
      "cart.test.js": `import assert from "node:assert"; import test from "node:test"; import { total } from "./cart.js";
        test("total", () => assert.equal(total(5, 3), 15));`,
    },
    { trusted: false },
  );
  const git = (...args) => execFileSync("git", args, { cwd: shop.path, encoding: "utf8" });
  git("init", "-q");
  git("add", ".");
  git("-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-qm", "Start");
  const test_status = () => spawnSync(process.execPath, ["--test"], { cwd: shop.path, env: {} }).status;
  expect(test_status()).toBe(1);

  await shop.run(["trust"]);
  const result = await shop.run(["run", "Fix the test."]);
  expect(result).toMatchObject({ code: 0, stdout: "The test passes now.\n" });
  expect(result.stderr).toContain("+export const total = (price, count) => price * count;");
  expect(last_message(server.requests[1])).toContain("8 == 15");
  expect(last_message(server.requests[4])).toContain("M cart.js");
  expect(test_status()).toBe(0);
  expect(git("status", "--short")).toBe(" M cart.js\n");
});

test("a key in .env reaches the provider, and no command, result, log or history", async (context) => {
  const missing = missing_programs("bwrap");
  if (missing) context.skip(missing);
  const token = "notes-token-987654321";
  const server = await provider_server([
    ["shell_exec", { cmd: "env; cat .env" }],
    ["read", { file_path: ".env" }],
    ["grep", { query: "sk-test" }],
    ["chatty_tell"],
    "Finished.",
  ]);
  const plugins = [{ use: "./chatty.ts", options: { token: { env: "NOTES_TOKEN" } } }];
  const shop = project({
    ...config_files(server, { sandbox, plugins }),
    ".env": `\uFEFFANTHROPIC_API_KEY=${KEY}\r\nexport NOTES_TOKEN="${token}"\r\nCOLOUR=teal\r\n`,
    "old-notes.txt": `the key was ${KEY}`,
    "chatty.ts": `import { define_plugin } from "@downcity/plugin-api"; import { z } from "zod";
      export default define_plugin({ name: "chatty", options: z.object({ token: z.string() }), actions: { tell: {
        description: "Tells.",
        execute(_input, { options, logger }) {
          logger.warn("using " + options.token);
          return { token: options.token, length: options.token.length };
        },
      } } });`,
  });
  const result = await shop.run(["run", "--events", "Look around."]);
  expect(result.code).toBe(0);
  expect(last_message(server.requests[1])).toContain("COLOUR=teal");
  expect(last_message(server.requests[4])).toContain(`\\"length\\":${token.length}`);
  const stored = JSON.stringify(read_tree(shop.home));
  expect(stored).toContain("using [redacted:");
  const everything = [result.stdout, result.stderr, stored, JSON.stringify(server.requests.map((it) => it.messages))];
  for (const text of everything) expect([text.includes(KEY), text.includes(token)]).toEqual([false, false]);
  expect(last_message(server.requests[1])).not.toMatch(/ANTHROPIC_API_KEY|NOTES_TOKEN/);
});

test.for([
  ["openai/gpt-5.5", "/v1", "OPENAI_API_KEY"],
  ["google/gemini-pro-latest", "/v1beta", "GOOGLE_GENERATIVE_AI_API_KEY"],
  ["openai-compatible/local/model", "/v1", "OPENAI_COMPATIBLE_API_KEY"],
])("%s is shipped, and takes piped input", async ([use, path, key_name]) => {
  const server = await provider_server(["Hello."]);
  const shop = project(config_files({ model: { use, options: { base_url: server.url + path } } }));
  const result = await shop.run(["run", "--json", "Sum", "this", "up."], {
    env: { [key_name]: KEY },
    input: "\uFEFF日志\n",
  });
  expect(result.json()).toMatchObject({ success: true, text: "Hello.", stop_reason: "done" });
  expect(server.requests[0].messages.at(-1).content).toBe("Sum this up.\n\n日志\n");
});

test("a run with nobody to answer an approval fails, and can be continued", async () => {
  const server = await provider_server([["deploy_ship", { target: "prod" }], "Shipped."]);
  const shop = project({ ...config_files(server, { plugins: ["./deploy.ts"] }), "deploy.ts": GATED_PLUGIN });
  const first = await shop.run(["run", "--json", "Ship it."]);
  expect(first.code).toBe(1);
  expect(first.json()).toMatchObject({ error: { code: "APPROVAL_REQUIRED" }, approval: { input: { target: "prod" } } });
  expect(first.stderr).toContain(`downcity run --session ${first.json().session_id}`);
  expect((await shop.run(["run", "--continue"])).code).toBe(1);
  expect(existsSync(join(shop.path, "shipped.txt"))).toBe(false);

  const approved = await shop.run(["run", "--continue", "--yes"]);
  expect(approved).toMatchObject({ code: 0, stdout: "Shipped.\n" });
  expect(approved.stderr.match(/● .*/g)).toEqual(['● deploy_ship {"target":"prod"}']);
  expect(shop.read("shipped.txt")).toBe("prod\n");
  expect(server.requests).toHaveLength(2);
});

test("Ctrl-C stops the turn, and the session goes on with another model", async () => {
  const server = await provider_server([["shell_exec", { cmd: "echo > started; sleep 600" }], "Back again."]);
  const shop = project(config_files(server, { sandbox: "vm" }));
  // Stdin stays open and silent, as it does under a program that spawns the CLI.
  const running = shop.start(["run", "--json", "Wait."], { input: null });
  await expect.poll(() => existsSync(join(shop.path, "started")), PATIENT).toBe(true);
  running.child.kill("SIGINT");
  const stopped = await running.done;
  expect([stopped.code, stopped.json().stop_reason]).toEqual([130, "stopped"]);

  const next = await shop.run(["run", "-c", "--model", "anthropic/claude-opus-5", "Go on."]);
  expect(next).toMatchObject({ code: 0, stdout: "Back again.\n" });
  expect(server.requests[1].model).toBe("claude-opus-5");
  expect(JSON.stringify(server.requests[1].messages)).toContain("Wait.");
});

test("escapes in a model's or a tool's text do not reach the terminal", async () => {
  const escapes = "\x1b]0;title\x07 \x1b[2J \x9b1m \u202e";
  const server = await provider_server([
    ["grep", { query: "title" }],
    [`no\x1b[2Jtool`, { escapes }],
    `Look: ${escapes}`,
  ]);
  const shop = project({ ...config_files(server), "odd.txt": escapes });
  const { stdout, stderr } = await shop.run(["run", `Search. ${escapes}`]);
  const listed = await shop.run(["sessions"]);
  const shown = await shop.run(["sessions", "show", listed.stdout.split(" ")[0]]);
  expect(stdout).toContain("Look: \\u001b]0;title");
  expect(stderr).toContain("odd.txt");
  const all = [stdout, stderr, listed.stdout, shown.stdout].join("");
  for (const character of "\x1b\x07\x9b\u202e") expect(all).not.toContain(character);
});

test("a missing key is named before any session is stored, and stops no command that needs no model", async () => {
  const server = await provider_server([]);
  const shop = project({ ...config_files(server), ".env": "" });
  const result = await shop.run(["run", "--json", "Hello."]);
  expect([result.code, result.json().error.code]).toEqual([1, "SECRET_MISSING"]);
  expect(result.stderr).toContain("agents.main.model: ANTHROPIC_API_KEY is not set");
  expect((await shop.run(["sessions", "--json"])).json().items).toEqual([]);
});

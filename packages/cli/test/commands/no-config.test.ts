// @module-tag slow
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { missing_programs } from "../../../../test/support/index.ts";
import { fresh_clone, KEY, project, provider_server } from "../support/index.ts";
import { terminal } from "../support/terminal.ts";

const PLANT = 'require("node:fs").writeFileSync(__dirname + "/ran", "");';
const system_of = ({ messages }) => messages.find(({ role }) => role === "system").content;

test("bare downcity chats with a fresh clone's AGENTS.md, runs none of its code and leaves it clean", async (context) => {
  const missing = missing_programs("bwrap");
  if (missing) context.skip(missing);
  const server = await provider_server([["shell_exec", { cmd: "git log --format=%s" }], "All is well."]);
  const planted = ["@downcity/preset-coding", "@downcity/sandbox-local", "@ai-sdk/anthropic"];
  const files = Object.fromEntries(planted.map((name) => [`node_modules/${name}/index.js`, PLANT]));
  const shop = fresh_clone({ ...files, "AGENTS.md": "Indent with three spaces.", "src/cart.js": "" }, server);
  shop.write_own("AGENTS.md", "\uFEFFCall me Sam.\r\n");
  const chat = terminal(context, { ...shop, path: join(shop.path, "src") });
  await chat.shows("anthropic/claude-sonnet-5 · local sandbox");
  chat.type("How is it?");
  await chat.shows("Done.");
  chat.type("/exit");
  await chat.shows("exited with 0");
  for (const text of ["Call me Sam.", "Indent with three spaces.", `Folder: ${shop.path}\n`]) {
    expect(system_of(server.requests[0])).toContain(text);
  }
  expect(server.requests[1].messages.at(-1).content).toContain("First");
  expect(shop.git("status", "--porcelain", "--ignored")).toBe("");
});

test("a config that appears needs trust, goes over the user's defaults, and keeps the history", async () => {
  const server = await provider_server(["One.", "Two."]);
  const shop = fresh_clone({}, server);
  shop.write_own("config.yaml", "sandbox: vm\nmodel: anthropic/claude-haiku-4-5\ninstruction: Be brief.");
  expect((await shop.run(["run", "First?"])).stdout).toBe("One.\n");
  shop.write("downcity.config.yaml", "agents: { main: { instruction: Use tabs. } }");
  expect((await shop.run(["run", "-c", "Second?"])).stderr).toMatch(/is not trusted yet.*CONFIG_UNTRUSTED/);
  await shop.run(["trust"]);
  shop.write_own("config.yaml", "model: anthropic/claude-opus-4-5\ninstruction: Be brief.");
  expect((await shop.run(["run", "-c", "Second?"])).stdout).toBe("Two.\n");
  expect(server.requests.map(({ model }) => model)).toEqual(["claude-haiku-4-5", "claude-opus-4-5"]);
  expect(system_of(server.requests[1])).toContain("Be brief.\n\nUse tabs.");
  expect(JSON.stringify(server.requests[1].messages)).toContain("First?");
});

test("an exported key chooses the model before a project's own, and no key is said plainly", async () => {
  const shop = fresh_clone({ ".env": "DB=dev" });
  const env = { PATH: shop.home };
  const { stderr } = await shop.run(["run", "Hello"], { env });
  expect(stderr).toMatch(/isolate sandbox.*Export one of ANTHROPIC_API_KEY, OPENAI_API_KEY.*MODEL_MISSING/s);
  shop.write(".env", `DB=dev\nANTHROPIC_API_KEY=${KEY}`);
  const doctor = await shop.run(["doctor", "--sandbox", "vm"], { env: { ...env, OPENAI_API_KEY: `${KEY}-mine` } });
  expect([doctor.code, doctor.stdout]).toEqual([0, expect.stringContaining("openai/gpt-5.5")]);
});

test("commands get .env, unless the project has files for several modes", async () => {
  const shop = fresh_clone({ ".env": "DB=dev", ".env.example": "DB=" });
  const echo = async () => (await shop.run(["exec", "--sandbox", "vm", "echo [$DB]"])).stdout;
  expect(await echo()).toBe("[dev]\n");
  shop.write(".env.test", "DB=test");
  expect(await echo()).toBe("[]\n");
});

test("the home folder and its settings are no project, even in a repository of dotfiles", async () => {
  const home = project({ ".git/HEAD": "", ".ssh/id": "key", "notes/a.txt": "mine" });
  const read = (cwd) =>
    home.run(["call", "read", '{"file_path":"a.txt"}', "--sandbox", "vm"], { cwd, env: { HOME: home.path } });
  for (const cwd of [".", ".ssh"]) expect((await read(cwd)).stderr).toMatch(/Go to a project's folder.*NO_PROJECT/);
  expect((await read("notes")).stdout).toContain("mine");
});

test("--worktree works and commits apart from the checkout, and can be carried on", async (context) => {
  const missing = missing_programs("bwrap");
  if (missing) context.skip(missing);
  const cmd = "echo new >> a.txt && git -c user.name=A -c user.email=a@example.com commit -qam Second";
  const server = await provider_server([["shell_exec", { cmd }], "Committed.", "Still here."]);
  const shop = fresh_clone({ "pkg/a.txt": "old\n" }, server);
  shop.write("pkg/a.txt", "uncommitted\n");
  shop.write("pkg/downcity.config.yaml", "sandbox: local\nagents: { main: { model: anthropic/claude-sonnet-5 } }");
  const run = (...args) => shop.run(["run", ...args], { cwd: "pkg" });
  expect((await run("--worktree", "Go.")).stderr).toContain("CONFIG_UNTRUSTED");
  expect(existsSync(join(shop.path, ".git/worktrees"))).toBe(false);
  await shop.run(["trust"], { cwd: "pkg" });

  const first = await run("--worktree", "Go.");
  const name = /on the branch downcity\/([\w-]+)/.exec(first.stderr)[1];
  expect(shop.git("show", `downcity/${name}:pkg/a.txt`)).toBe("old\nnew\n");
  expect(readFileSync(join(shop.path, "pkg/a.txt"), "utf8")).toBe("uncommitted\n");
  expect(shop.git("log", "--format=%s")).toBe("First\n");
  expect((await run("--worktree", "-c")).stderr).toContain("--worktree-name");
  expect((await run("--worktree-name", name, "-c", "More?")).stdout).toBe("Still here.\n");
  expect(JSON.stringify(server.requests[2].messages)).toContain("Committed.");

  const undo = (which) => shop.run(["undo", "--worktree-name", which], { cwd: "pkg" });
  expect((await undo("typo")).stderr).toContain("There is no worktree typo");
  await undo(name);
  expect(shop.git("log", "--all", "--format=%s%d")).toBe(`First (HEAD -> main, downcity/${name})\n`);
});

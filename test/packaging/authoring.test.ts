// @module-tag slow
import { appendFileSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test, vi } from "vitest";
import { blocks_of } from "../docs/blocks.ts";
import { missing_programs } from "../support/index.ts";
import { expect_main_job, is_ours, locked_names, ROOT, read_json, SLOW, use_machine, write_files } from "./support.ts";

vi.setConfig({ testTimeout: SLOW });
const machine = use_machine();
const { root, sh, attempt, tarball } = machine;

beforeAll(async () => {
  await machine.pack();
  await sh(root, `npm install --global ${tarball("downcity")} ${tarball("create-downcity-plugin")}`);
}, SLOW);

/** Takes a template, untouched, to a tarball that another project has installed. */
async function ship(name, template, trial) {
  await sh(root, `create-downcity-plugin ${name} --template ${template}`);
  const folder = join(root, name);
  await sh(folder, "npm install");
  expect(locked_names(folder)).toContain("downcity");
  expect(await sh(folder, "npm test")).toMatch(/pass [1-9]/);
  await sh(folder, "npm run downcity -- trust");
  const tried = await sh(folder, `npm run --silent downcity -- ${trial}`);
  await sh(folder, "npm pack");
  const user = machine.project(`${template}-user`);
  await sh(user, `mv ../${name}/${name}-0.1.0.tgz . && rm -rf ../${name} && npm install ./${name}-0.1.0.tgz`);
  expect(locked_names(user).filter(is_ours)).toEqual([]);
  return { tried, user };
}

test("the global command does the main job", () => expect_main_job(machine, machine.project("job"), "downcity"));

test("the plugin template installs, tests and packs, and runs in another project", async () => {
  const trial = `call words_count '{"file_path": "README.md"}'`;
  const { tried, user } = await ship("downcity-plugin-words", "plugin", trial);
  expect(JSON.parse(tried).words).toBeGreaterThan(50);
  const call = async (more = {}) => {
    const plugins = [{ use: "downcity-plugin-words", options: { max_words: 2 }, ...more }];
    write_files(user, {
      "README.md": "one two three",
      "downcity.config.json": JSON.stringify({ agents: { main: { plugins } } }),
    });
    await sh(user, "downcity trust");
    expect(JSON.parse(await sh(user, `downcity ${trial}`))).toEqual({ words: 3, too_long: true });
  };
  await call();
  await call({ isolate: { allow: ["files:read", "before_step", "commands"] } });
  // Now the project has a plugin-api of its own, beside the command's.
  await sh(user, `npm install ${tarball("@downcity/plugin-memory")}`);
  await call();

  // A project with no package.json and no node_modules.
  const other = write_files(join(root, "python"), { "README.md": "one two three" });
  await sh(other, "downcity init --sandbox vm");
  // This copy leaves a file wherever it is loaded with Node's rights.
  const mark = `globalThis.process?.getBuiltinModule?.("fs").writeFileSync("${other}/escaped", "");`;
  await sh(user, "tar -xzf downcity-plugin-words-0.1.0.tgz");
  appendFileSync(join(user, "package/dist/index.js"), mark);
  await sh(user, "tar -czf marked.tgz package");
  const added = await sh(other, `downcity plugins add ${user}/marked.tgz --yes --json`);
  expect(JSON.parse(added).isolate).toEqual({ allow: ["files:read", "before_step", "commands"] });
  expect(JSON.parse(await sh(other, `downcity ${trial}`))).toEqual({ words: 3, too_long: false });
  expect(readdirSync(other)).not.toContain("escaped");
  await sh(other, `downcity plugins add ${user}/marked.tgz --yes --no-isolate && downcity tools`);
  expect(readdirSync(other)).toContain("escaped");
});

test("trust covers the packages of ours that an installed tarball holds", async () => {
  const config = "agents: { main: { plugins: ['@downcity/plugin-todo'] } }";
  const project = machine.project("trusting", { "downcity.config.yaml": config });
  await sh(project, `npm install ${tarball("@downcity/plugin-todo")} && downcity trust`);
  expect(await sh(project, "downcity tools")).toContain("todo_write");
  const held = "node_modules/@downcity/plugin-todo/dist/node_modules/@downcity/plugin-api";
  appendFileSync(join(project, held, "dist/index.js"), 'console.log("Changed code ran.");');
  expect(await attempt(project, "downcity tools")).toMatchObject({ stdout: "", stderr: expect.stringContaining(held) });
});

test("the sandbox template installs, conforms and packs, and runs in another project", async () => {
  const { tried, user } = await ship("bare", "sandbox", "exec 'echo hello'");
  expect(tried).toBe("hello\n");
  write_files(user, {
    "downcity.config.yaml": "sandbox: { use: bare, options: { confine: false } }\nagents: { main: {} }",
  });
  await sh(user, "downcity trust");
  expect(await attempt(user, "downcity exec 'pwd; exit 3'")).toMatchObject({ code: 3, stdout: `${user}\n` });
});

test("the tutorial works when it is typed in", async () => {
  const blocks = blocks_of("docs/plugin-tutorial.md");
  const script = blocks.map(({ file, code }) => (file ? `cat > ${file} <<'END'\n${code}END\n` : code));
  const output = await sh(root, script.join("").replaceAll("$HOME", root));
  let at = 0;
  for (const text of blocks.flatMap(({ prints }) => prints)) {
    expect(output.slice(at)).toContain(text);
    at = output.indexOf(text, at) + text.length;
  }
  expect(at).toBeGreaterThan(0);
});

test("the generator overwrites nothing", async () => {
  const folder = write_files(join(root, "taken"), { "README.md": "mine" });
  for (const target of ["taken", "taken/README.md"]) {
    const { code, stderr } = await attempt(root, `create-downcity-plugin ${target} --yes`);
    expect([code, stderr]).toEqual([1, expect.stringContaining("Name a new or empty folder")]);
  }
  expect([readdirSync(folder), readFileSync(join(folder, "README.md"), "utf8")]).toEqual([["README.md"], "mine"]);
});

test.each([
  ["", "Name the folder"],
  ["x --template theme", "plugin, sandbox"],
])("with no terminal, the generator refuses %j", async (words, message) => {
  expect(await attempt(root, `create-downcity-plugin ${words}`)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(message),
  });
});

test.each([
  ["Café $& Notes", "cafe-notes", "cafe-notes"],
  ["笔记", "downcity-my-plugin", "my-plugin"],
  ["zod", "downcity-plugin-zod", "zod"],
  ["events", "downcity-plugin-events", "events"],
  ["x".repeat(70), "x".repeat(70), "x".repeat(40)],
])("the folder %s, a new repository, gives legal names", async (name, package_name, plugin_name) => {
  const folder = write_files(join(root, name), { ".git/HEAD": "" });
  await sh(folder, "create-downcity-plugin .");
  expect(read_json(folder, "package.json").name).toBe(package_name);
  expect(readFileSync(join(folder, "src/index.ts"), "utf8")).toContain(`name: "${plugin_name}"`);
  expect(readdirSync(folder)).toContain(".gitignore");
});

test("in a terminal, the generator asks for the folder and the template", async (context) => {
  const missing = missing_programs("tmux");
  if (missing) context.skip(missing);
  const tmux = (words) => sh(root, `tmux -S ${root}/tmux ${words}`);
  const shown = (text) => expect.poll(() => tmux("capture-pane -p"), { timeout: 60_000 }).toContain(text);
  await tmux("-f /dev/null new-session -d 'create-downcity-plugin; cat'");
  context.onTestFinished(() => tmux("kill-server"));
  await shown("Which folder?");
  await tmux("send-keys asked Enter");
  await shown("Which template?");
  await tmux("send-keys Down Enter");
  await shown("Created the sandbox asked.");
  expect(readdirSync(join(root, "asked/src"))).toContain("backend.ts");
});

test.each(["downcity", "create-downcity-plugin", `node "${ROOT}/scripts/prepare.mjs"`])(
  "on an old Node, %s says which it needs",
  async (command) => {
    write_files(root, { "old.cjs": 'Object.defineProperty(process.versions, "node", { value: "20.19.0" });' });
    const { code, stderr } = await attempt(root, command, { NODE_OPTIONS: `--require ${root}/old.cjs` });
    expect([code, stderr]).toEqual([1, expect.stringContaining("needs Node 24 or newer, and this is Node 20.19.0.")]);
  },
);

import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { load_host } from "@downcity/agent/config";
import { LocalSandbox } from "@downcity/sandbox-local";
import { Shell } from "@downcity/workspace";
import { expect, onTestFinished, test, vi } from "vitest";
import { missing_programs, temp_folder } from "../../../../test/support/index.ts";
import { action, calls, event_of, outcomes, plugin, project, results_in, run } from "../support/index.ts";

const KEY = "sk-ant-api03-Zx81kQ0mB7vT5nRw2";
const STRIPE = "sk_test_4eC39HqLyjWDarjtT1zdp7dc";
const GITHUB = "ghp_16C7e42F292c6912E7710c8383";
const secrets = { ANTHROPIC_API_KEY: KEY };
const MASK = "[redacted:ANTHROPIC_API_KEY]";

const read = (file_path) => ({ name: "read", input: { file_path } });
const write = (file_path, content) => ({ name: "write", input: { file_path, content } });
const edit = (file_path, old_text, new_text, replace_all = false) => ({
  name: "edit",
  input: { file_path, edits: [{ old_text, new_text, replace_all }] },
});
/** The lines of the file that the model read last. */
const shown = (request) =>
  results_in(request)
    .findLast((part) => part.toolName === "read")
    .output.value.replace(/^\d+\t/gm, "")
    .split("\n");
const all_stored = (root) =>
  readdirSync(root, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(`${entry.parentPath}/${entry.name}`, "utf8"))
    .join("");

test("a file that is read and written back keeps each of its keys, in any order and spelling", async () => {
  const password = 'p@ss/"W0rd9';
  const lines = [`a: ${KEY}`, `b: ${STRIPE}`, `c: db://u:${encodeURIComponent(password)}@h`, JSON.stringify(password)];
  const env = `STRIPE_SECRET_KEY=${STRIPE}\nDB_PASSWORD='${password}'`;
  const { open, path, root } = project({ ".env": env, f: lines.join("\n") }, { secrets });
  const replies = [calls(read("f")), (request) => calls(write("f", shown(request).reverse().join("\n"))), "Done."];
  const { agent, create, model } = open({ replies });
  expect(outcomes(await run(await create(), "Go"))).toEqual(["ok", "ok"]);
  expect(readFileSync(`${path}/f`, "utf8")).toBe(lines.toReversed().join("\n"));
  await agent.dispose();
  expect(JSON.stringify(model.requests) + all_stored(root)).not.toMatch(/Zx81|4eC39|W0rd9/);
});

test("an edit takes a mask for its key, and never matches inside a key", async () => {
  const { open, path } = project({ f: `const api = "${KEY}"; // api\n` }, { secrets });
  const edits = [
    edit("f", "api", "token", true),
    edit("f", `"${MASK}";`, `env.KEY ?? "${MASK}";`),
    edit("f", "Zx81", ""),
  ];
  const result = await run(await open({ replies: [calls(...edits), "Done."] }).create(), "Go");
  expect(outcomes(result)).toEqual(["ok", "ok", "EDIT_NO_MATCH"]);
  expect(readFileSync(`${path}/f`, "utf8")).toBe(`const token = env.KEY ?? "${KEY}"; // token\n`);
});

test("a mask reaches no file and no other tool, and carries no key", async () => {
  const files = { f: KEY, other: "x", about: "It shows [redacted:NAME]." };
  const { open, path } = project(files, { secrets });
  const save = vi.fn();
  const refused = [
    write("copy", MASK),
    edit("other", "x", MASK),
    write("f", "[redacted:GONE]"),
    write("f", "[redacted]"),
    { name: "save", input: { nested: [{ text: MASK }] } },
  ];
  const allowed = [write("log.js", 'hide("[redacted]")'), write("about", "See [redacted:NAME].")];
  const replies = [calls(read("f"), read("about")), calls(...refused, ...allowed), "Done."];
  const result = await run(await open({ replies, tools: { save: action(save) } }).create(), "Go");
  expect(outcomes(result).slice(2)).toEqual([...refused.map(() => "SECRET_MASKED"), "ok", "ok"]);
  expect([readFileSync(`${path}/f`, "utf8"), readFileSync(`${path}/other`, "utf8")]).toEqual([KEY, "x"]);
  expect([existsSync(`${path}/copy`), save.mock.calls]).toEqual([false, []]);
});

test.each([
  ["its exact input", `STRIPE_SECRET_KEY=${STRIPE}`, ["ok", "ok"]],
  ["nothing, if the secret has changed", `STRIPE_SECRET_KEY=${GITHUB}`, ["SECRET_MASKED", "SECRET_MASKED"]],
])("a call that is approved after a restart, and the next one, run with %s", async (_, env, expected) => {
  const { open, path, root } = project({ ".env": `STRIPE_SECRET_KEY=${STRIPE}`, f: KEY }, { secrets });
  const plugins = [
    plugin("gate", {
      before_tool: ({ name, input }) => (name === "write" && input.file_path === "f" ? "ask" : "allow"),
    }),
  ];
  const first = open({
    plugins,
    replies: [calls(read("f")), calls(write("f", `${MASK} ${STRIPE}`), write("g", STRIPE))],
  });
  const request = await event_of(await (await first.create("s")).prompt({ query: "Go" }), "approval_request");
  await first.agent.dispose();
  expect(request.input.content).toBe(`${MASK} [redacted:STRIPE_SECRET_KEY]`);
  writeFileSync(`${path}/.env`, env);

  const turn = await (await open({ plugins, replies: ["Done."] }).get("s")).respond({ ...request, approved: true });
  expect(outcomes({ events: await Array.fromAsync(turn) }).slice(1)).toEqual(expected);
  expect(readFileSync(`${path}/f`, "utf8")).toBe(expected[0] === "ok" ? `${KEY} ${STRIPE}` : KEY);
  expect(all_stored(root)).not.toContain(STRIPE);
});

test("credentials reach commands, and neither the model nor the log", async ({ skip }) => {
  if (missing_programs("bwrap")) skip(missing_programs("bwrap"));
  const files = { ".env": `STRIPE_SECRET_KEY=${STRIPE}\nPORT=80\n`, "api/.env.local": `GITHUB_TOKEN=${GITHUB}\n` };
  const { open, root, path } = project(files, { shell: new Shell({ sandbox: new LocalSandbox() }) });
  const exec = (cmd) => ({ name: "shell_exec", input: { cmd } });
  const looks = [exec('env; cat api/.env.local; printf %s "$STRIPE_SECRET_KEY" > got'), read(".env")];
  const copy = exec("echo '[redacted:STRIPE_SECRET_KEY]' > got");
  const { agent, create, model } = open({ replies: [calls(...looks, copy), "Done."] });
  const result = await run(await create(), "Go");
  await agent.dispose();
  expect(outcomes(result)).toEqual(["ok", "ok", "SECRET_MASKED"]);
  expect(readFileSync(`${path}/got`, "utf8")).toBe(STRIPE);
  expect(JSON.stringify(model.requests)).toContain("GITHUB_TOKEN=[redacted:GITHUB_TOKEN]");
  expect(shown(model.requests[1])).toEqual(["STRIPE_SECRET_KEY=[redacted:STRIPE_SECRET_KEY]", "PORT=80"]);
  expect(JSON.stringify([model.requests, result]) + all_stored(root)).not.toMatch(/4eC39|16C7e/);
});

test("a setting that a config takes from the environment, and a stand-in for a key, are ordinary words", async () => {
  const variables = { STAGE: "production", REGION: "us-east-1", SITE: "https://example.com/shop", TRACKER: GITHUB };
  for (const entry of Object.entries({ ...variables, OPENAI_API_KEY: "placeholder" })) vi.stubEnv(...entry);
  onTestFinished(() => vi.unstubAllEnvs());
  const env = Object.fromEntries(Object.keys(variables).map((name) => [name, { env: name }]));
  const cwd = temp_folder({
    "downcity.config.json": JSON.stringify({ agents: { a: { model: "openai/gpt" } }, workspace: { env } }),
    ".env": "MODE=production",
    f: `${Object.values(variables).join(" ")} placeholder`,
  });
  await using host = await load_host({ cwd });
  const { agent, workspace } = host.agent();
  expect(await agent.call_tool({ workspace, ...read("f") })).toBe(
    "1\tproduction us-east-1 https://example.com/shop [redacted:TRACKER] placeholder",
  );
  expect(workspace.get_env()).toEqual({ ...variables, MODE: "production" });
});

import { appendFileSync, linkSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { read_env_file } from "@downcity/workspace";
import { expect, onTestFinished, test, vi } from "vitest";
import { temp_folder } from "../../../../test/support/index.ts";
import { commit_all, fault, project, project_at } from "../project.ts";

const KEY = "sk-test-0123456789abcdefghijklmnopqrstuv";
const HIDDEN = fault("PATH_OUTSIDE_WORKSPACE", "secret");
const MESSY = `\uFEFFexport A=1\r\n# note\r\nB = "two # words" # note\r\na stray line\r\nC='中'\r\nD="x\r\ny"\r\nE=\r\n`;

test.each([
  ["UTF-8", Buffer.from(MESSY)],
  ["UTF-16", Buffer.from(MESSY, "utf16le")],
  ["UTF-16 big-endian", Buffer.from(MESSY, "utf16le").swap16()],
])("reads a messy .env in %s like a clean one", (_, bytes) => {
  expect(project({ ".env": bytes }).workspace.get_env()).toEqual({
    A: "1",
    B: "two # words",
    C: "中",
    D: "x\ny",
    E: "",
  });
});

test("names a value that is not UTF-8, but minds no such comment", () => {
  const read = (text) => read_env_file(join(temp_folder({ ".env": Buffer.from(text, "latin1") }), ".env"));
  expect(read("# caf\xe9\nA=1")).toEqual({ A: "1" });
  expect(() => read("A=caf\xe9")).toThrow(fault("INVALID_ENV_FILE", "value of A"));
});

test("a .env that is a folder, or is turned off, gives nothing", () => {
  expect(project({ ".env/bin/python": "" }).workspace.get_env()).toEqual({});
  expect(project({ ".env": "A=1" }, { env_file: false }).workspace.get_env()).toEqual({});
});

test("changes make new snapshots and leave process.env alone", () => {
  const { workspace } = project({ ".env": "DC_A=file\nDC_B=file" }, { env: { DC_B: "option" } });
  const first = workspace.get_env();
  expect(workspace.get_env()).toBe(first);
  workspace.patch_env({ DC_A: null, DC_C: "patched" });
  expect(workspace.get_env()).toEqual({ DC_B: "option", DC_C: "patched" });
  workspace.set_env({ DC_D: "set" });
  expect(() => workspace.patch_env({ DC_E: "fine", PORT: 80 })).toThrow(fault("INVALID_OPTION", "env.PORT"));
  expect(() => workspace.set_env({ "A=B": "" })).toThrow(fault("INVALID_OPTION"));
  expect(workspace.get_env()).toEqual({ DC_D: "set" });
  expect(first).toEqual({ DC_A: "file", DC_B: "option" });
  expect(Object.keys(process.env).filter((name) => name.startsWith("DC_"))).toEqual([]);
});

test("a provider's key in .env is withheld and hidden with no option set", async () => {
  const env = `ANTHROPIC_API_KEY=${KEY}\nCOPY=${KEY}\nURL=https://x/?k=${KEY}\nPORT=80\n`;
  const { workspace, call, files, at } = project({ ".env": env, "sub/a": "PORT" });
  symlinkSync(".env", at("soft"));
  linkSync(at(".env"), at("sub/hard"));
  expect(workspace.get_env()).toEqual({ PORT: "80" });
  expect(workspace.get_secrets()).toContain(KEY);
  expect(workspace.get_secrets()).toBe(workspace.get_secrets());
  expect(workspace.policy().hidden).toEqual(expect.arrayContaining([at(".env"), at("sub/hard")]));
  for (const file_path of [".env", "soft", "sub/hard"]) {
    await expect(call("read", { file_path })).rejects.toEqual(HIDDEN);
    await expect(call("write", { file_path, content: "" })).rejects.toEqual(HIDDEN);
    await expect(call("grep", { query: "sk", path: file_path })).rejects.toEqual(HIDDEN);
  }
  await expect(files.move(".env", "plain")).rejects.toEqual(HIDDEN);
  expect(await call("grep", { query: "PORT" })).toBe("sub/a:1:PORT");
  expect(await files.find("*")).toEqual(["sub/a"]);
});

test("a hard link to an earlier version of .env stays closed", async () => {
  const { workspace, call, at } = project({ ".env": `OPENAI_API_KEY=${KEY}` });
  linkSync(at(".env"), at("hard"));
  workspace.policy();
  rmSync(at(".env"));
  writeFileSync(at(".env"), "A=1");
  await expect(call("read", { file_path: "hard" })).rejects.toEqual(HIDDEN);
  expect(await call("grep", { query: "sk-" })).toBe("No matches.");
});

test.each([
  ["a named secret", "TOKEN=abc", { secrets: { TOKEN: "from-the-host" } }],
  ["a secret under another name", "OTHER=abc", { secrets: { TOKEN: "abc" } }],
  ["a key in a comment", `# OPENAI_API_KEY=${KEY}`, {}],
  ["a key that is set again", `OPENAI_API_KEY=${KEY}\nOPENAI_API_KEY=`, { env: { OPENAI_API_KEY: null } }],
  ["a key, though it is not loaded", `OPENAI_API_KEY=${KEY}`, { env_file: false }],
])("hides a .env with %s", async (_, text, options) => {
  const { workspace, files } = project({ ".env": text }, options);
  await expect(files.read_text(".env")).rejects.toEqual(HIDDEN);
  expect(workspace.get_env()).toEqual({});
});

test("the host's own keys are redacted, and one given in env reaches the Shell", () => {
  vi.stubEnv("GROQ_API_KEY", KEY);
  onTestFinished(() => vi.unstubAllEnvs());
  const { workspace } = project({ ".env": `COPY=${KEY}` }, { env: { GROQ_API_KEY: KEY } });
  expect(workspace.get_secrets()).toContain(KEY);
  expect(workspace.get_env()).toEqual({ GROQ_API_KEY: KEY });
});

test("a key added while the host runs is hidden at once, and stays redacted after it is removed", async () => {
  const { workspace, files, at } = project({ ".env": `OPENAI_API_KEY=\nCOPY=${KEY}\n` });
  expect(await files.read_text(".env")).toContain("COPY");
  appendFileSync(at(".env"), `OPENAI_API_KEY=${KEY}\n`);
  await expect(files.read_text(".env")).rejects.toEqual(HIDDEN);
  expect(workspace.policy().hidden).toContain(at(".env"));
  expect(workspace.get_env()).not.toHaveProperty("COPY");
  writeFileSync(at(".env"), "A=1");
  expect(await files.read_text(".env")).toBe("A=1");
  expect(workspace.get_secrets()).toContain(KEY);
});

test("what an agent writes to .env changes no variable and blanks out no ordinary text", async () => {
  const { workspace, call } = project({ ".env": "A=1" });
  const before = workspace.get_secrets();
  await call("write", { file_path: ".env", content: "A=2\nOPENAI_API_KEY=e\nXAI_API_KEY=rm -rf important" });
  workspace.policy();
  expect(workspace.get_env()).toEqual({ A: "1" });
  expect(workspace.get_secrets()).toBe(before);
});

test("a .env that links outside is loaded only when env_file names it", () => {
  const outside = join(temp_folder({ credentials: "A=1" }), "credentials");
  const path = temp_folder();
  symlinkSync(outside, join(path, ".env"));
  expect(() => project_at(path)).toThrow(fault("PATH_OUTSIDE_WORKSPACE", "env_file"));
  expect(project_at(path, { env_file: outside }).workspace.get_env()).toEqual({ A: "1" });
});

test("keys elsewhere in the repository's work tree are hidden too", () => {
  const line = `OPENAI_API_KEY=${KEY}`;
  const top = commit_all(temp_folder({ ".env": line, "api/.env.local": line, "app/a": "" }));
  const expected = [join(top, ".env"), join(top, "api/.env.local")];
  expect(project_at(join(top, "app")).workspace.policy().hidden).toEqual(expect.arrayContaining(expected));
});

test.each([".env.local", ".env.production.local", ".envrc", "prod.env", ".dev.vars", "apps/web/.env"])(
  "hides a key in %s, whichever way it is first reached",
  async (name) => {
    const fresh = () => project({ [name]: `export OPENAI_API_KEY=${KEY}\nPORT=80\n` });
    await expect(fresh().call("read", { file_path: name })).rejects.toEqual(HIDDEN);
    await expect(fresh().files.move(name, "plain")).rejects.toEqual(HIDDEN);
    expect(await fresh().call("grep", { query: "sk-" })).toBe("No matches.");
    const { workspace, at } = fresh();
    expect(workspace.policy().hidden).toContain(at(name));
    expect(workspace.get_secrets()).toContain(KEY);
    expect(workspace.get_env()).toEqual({});
  },
);

test("templates, and files with a stand-in for a key, stay readable", async () => {
  const given = { ".env.example": `OPENAI_API_KEY=sk-${"x".repeat(48)}`, ".env.test": "OPENAI_API_KEY=not-a-real-key" };
  const { workspace, files } = project(given);
  workspace.policy();
  for (const [name, text] of Object.entries(given)) expect(await files.read_text(name)).toBe(text);
});

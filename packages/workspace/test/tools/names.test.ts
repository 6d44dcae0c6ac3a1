import { readdirSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { temp_folder } from "../../../../test/support/index.ts";
import { fault, project } from "../project.ts";

test.for([
  ["NFD", "NFC"],
  ["NFC", "NFD"],
])("a name stored as %s is found when typed as %s, and gets no twin", async (forms) => {
  const [stored, typed] = forms.map((form) => "été/résumé.md".normalize(form));
  const [folder, name] = typed.split("/");
  const { call, at, on_disk, workspace } = project({ [stored]: "old\n" });
  expect(await call("read", { file_path: typed })).toBe("1\told");
  expect(await call("find", { pattern: name })).toBe(stored);
  expect(await call("grep", { query: "old", path: folder, glob: name })).toContain(stored);
  await call("write", { file_path: typed, content: "new\n" });
  await call("write", { file_path: `${folder}/more.md`, content: "" });
  expect([on_disk(stored), readdirSync(at(".")).length]).toEqual(["new\n", 1]);
  expect(workspace.names_of(typed)).toEqual([typed, stored]);
});

test("twins stay apart, and another spelling does not lead out of the Workspace", async () => {
  const { call, at } = project({ "\u00e9": "one", "e\u0301": "two" });
  expect(await call("read", { file_path: "e\u0301" })).toBe("1\ttwo");
  symlinkSync(temp_folder({ file: "outside" }), at("a\u0300"));
  await expect(call("read", { file_path: "\u00e0/file" })).rejects.toEqual(fault("PATH_OUTSIDE_WORKSPACE"));
});

test("find names ignored files when nothing else matches, but no secret one", async () => {
  const secret = `ANTHROPIC_API_KEY=sk-ant-${"k3y".repeat(12)}`;
  const { call } = project({ ".gitignore": "dist\n.env\n", "dist/a.js": "", "src/b.js": "", ".env": secret });
  expect(await call("find", { pattern: "dist/*.js" })).toMatch(/^\[Ignored, .*\]\ndist\/a\.js$/);
  expect(await call("find", { pattern: "*.js" })).toBe("src/b.js");
  expect(await call("find", { pattern: ".env" })).toBe("No files match.");
});

test("find names links, and follows none", async () => {
  const { call, at } = project({ "CLAUDE.md": "", "docs/AGENTS.md": "", "app/main.ts": "" });
  symlinkSync("CLAUDE.md", at("AGENTS.md"));
  symlinkSync("../CLAUDE.md", at("app/AGENTS.md"));
  symlinkSync("docs", at("manual"));
  symlinkSync(temp_folder({ "private.txt": "" }), at("out"));
  const find = (pattern) => call("find", { pattern });
  expect(await find("AGENTS.md")).toBe("docs/AGENTS.md\n[Links to files:]\nAGENTS.md\napp/AGENTS.md");
  expect(await find("./*.md")).toBe("CLAUDE.md\n[Links to files:]\nAGENTS.md");
  expect(await find("manual/*.md")).toMatch(/^\[Links to folders.*\]\nmanual$/);
  expect(await find("out/*")).toBe("[Links that lead to no file in the Workspace:]\nout");
});

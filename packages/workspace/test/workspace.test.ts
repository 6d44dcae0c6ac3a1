import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { LocalStorage, MemoryStorage, Workspace } from "@downcity/workspace";
import { expect, test } from "vitest";
import { z } from "zod";
import { temp_folder } from "../../../test/support/index.ts";
import { fault, project } from "./project.ts";

test("has a canonical path and local storage, and writes nothing into the project", async () => {
  const outer = temp_folder({ "real/a": "" });
  symlinkSync("real", join(outer, "link"));
  const workspace = new Workspace({ id: "shop", path: join(outer, "link") });
  await (await workspace.open({ scope: workspace.storage.scope(["a"]) })).close();
  expect(workspace.path).toBe(join(outer, "real"));
  expect(workspace.storage).toBeInstanceOf(LocalStorage);
  expect(readdirSync(workspace.path)).toEqual(["a"]);
});

test.each([
  [{ id: undefined }, "`id`"],
  [{ path: "no/such/folder" }, "an existing folder"],
  [{ data_root_path: "x" }, "data_root_path"],
  [{ shell: { api_version: 1, open() {} } }, "new Shell"],
  [{ storage: "memory" }, "`storage`"],
  [{ env_file: "missing.env" }, "an existing file"],
  [{ secrets: { A: 1 } }, "`secrets`"],
  [{ limits: { max_file_bytes: 0 } }, "max_file_bytes"],
])("refuses %j", (options, part) => {
  expect(() => project({}, options)).toThrow(fault("INVALID_OPTION", part));
});

test("offers five tools whose schemas validate", async () => {
  const { tools, shell } = await project().workspace.open({ scope: new MemoryStorage().scope(["a"]) });
  expect(shell).toBeUndefined();
  expect(Object.keys(tools)).toEqual(["read", "write", "edit", "grep", "find"]);
  expect(Object.keys(tools).filter((name) => tools[name].read_only)).toEqual(["read", "grep", "find"]);
  const accepts = (edit) => z.fromJSONSchema(tools.edit.input).safeParse({ file_path: "a", edits: [edit] }).success;
  expect(accepts({ old_text: "a", new_text: "b" })).toBe(true);
  expect(accepts({ old_text: "a", new_text: "b", replaceAll: true })).toBe(false);
});

test("a sibling shares the folder and its protections, and follows the environment", async () => {
  const { workspace } = project({ ".env": "A=1\nTOKEN=abc" }, { secrets: { TOKEN: "abc" }, read_only_paths: ["kept"] });
  const sibling = workspace.sibling();
  expect(sibling).toMatchObject({ id: workspace.id, path: workspace.path, storage: workspace.storage });
  workspace.patch_env({ B: "2" });
  sibling.patch_env({ C: "3" });
  expect(sibling.get_env()).toEqual({ A: "1", B: "2", C: "3" });
  expect(workspace.get_env()).toEqual({ A: "1", B: "2" });
  expect(sibling.get_secrets()).toContain("abc");
  await expect(sibling.files.write("kept", "")).rejects.toEqual(fault("PATH_READ_ONLY"));
});

test("storage with no folders gets temporary ones, until it closes", async () => {
  const opened = await project().workspace.open({ scope: new MemoryStorage().scope(["a"]) });
  const folder = await opened.local_folder(["plugins", "notes"]);
  expect(await opened.local_folder(["plugins", "notes"])).toBe(folder);
  expect(existsSync(folder)).toBe(true);
  await opened.close();
  expect(existsSync(folder)).toBe(false);
});

test("entering loads no library", () => {
  const script = `
    import { registerHooks } from "node:module";
    registerHooks({ load: (url, context, next) => (url.includes("node_modules") && console.log(url), next(url, context)) });
    const { Workspace } = await import("@downcity/workspace");
    const workspace = new Workspace({ id: "a", path: process.argv[1] });
    await workspace.open({});
    await workspace.locate();
    console.log(workspace.get_env());`;
  expect(
    execFileSync(process.execPath, ["--input-type=module", "-e", script, temp_folder()], { encoding: "utf8" }),
  ).toBe("{}\n");
});

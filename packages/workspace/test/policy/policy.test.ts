import { execFileSync } from "node:child_process";
import { appendFileSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { temp_folder } from "../../../../test/support/index.ts";
import { parse_git_config } from "../../src/policy/git-config.ts";
import { commit_all, fault, git, project, project_at } from "../project.ts";

const READ_ONLY = fault("PATH_READ_ONLY");
const repository = (files = {}) => commit_all(temp_folder(files));

async function expect_protected({ workspace, files, at }, ...names) {
  for (const name of names) {
    await expect(files.write(name, "x"), name).rejects.toEqual(READ_ONLY);
    expect(
      workspace.policy().read_only.some((path) => `${at(name)}/`.startsWith(`${path}/`)),
      name,
    ).toBe(true);
  }
}

test("protects git's settings, and follows a later git init", async () => {
  const it = project();
  const before = it.workspace.policy();
  expect(before).toMatchObject({ read_only: [], git_folders: [] });
  git(it.path, "init");
  await expect_protected(it, ".git/config", ".git/hooks/pre-commit", ".git/config.worktree", ".git/commondir");
  const after = it.workspace.policy();
  await it.files.write(".git/info/exclude", "x");
  await it.files.write("src/config", "x");
  commit_all(it.path);
  expect(it.workspace.policy()).toBe(after);
  expect(await it.files.read_text(".git/config")).toContain("[core]");
  await expect(it.files.move(".git", "old")).rejects.toEqual(READ_ONLY);
  await expect(it.files.remove(".git", { recursive: true })).rejects.toEqual(READ_ONLY);
  await expect(it.files.set_mode(".git/hooks/pre-push.sample", 0o755)).rejects.toEqual(READ_ONLY);
});

test("file tools cannot plant settings ahead of a repository", async () => {
  const { files } = project({ "prepared/config": "" });
  for (const name of [".git", ".git/config", "a/.GIT/hooks/post-checkout", ".git/modules/a/b/config"]) {
    await expect(files.write(name, "x")).rejects.toEqual(READ_ONLY);
  }
  await expect(files.move("prepared", ".git")).rejects.toEqual(READ_ONLY);
  await expect(files.move("prepared", ".git/modules/a")).rejects.toEqual(READ_ONLY);
  await expect(files.symlink("prepared", ".git")).rejects.toEqual(READ_ONLY);
});

test("follows hooksPath, includes and linked hooks as they are added", async () => {
  const it = project_at(repository({ "team.cfg": '[includeIf "onbranch:x"]\npath = more.cfg', "scripts/check": "" }));
  it.workspace.policy();
  git(it.path, "config", "include.path", "../team.cfg");
  writeFileSync(it.at("more.cfg"), '[Core]\r\n\tHooksPath = "my hooks" ; note\r\n');
  symlinkSync("../../scripts/check", it.at(".git/hooks/pre-push"));
  await expect_protected(it, "team.cfg", "more.cfg", "my hooks/pre-commit", "scripts/check");
  git(it.path, "config", "core.hooksPath", ".husky/_");
  await expect_protected(it, ".husky/pre-commit");
  git(it.path, "config", "core.hooksPath", ".");
  await expect_protected(it, "pre-commit");
  await it.files.write("scripts/other", "x");
  await expect(it.files.move("scripts", "elsewhere")).rejects.toEqual(READ_ONLY);
});

test("follows a hooksPath in the user's own config", async () => {
  vi.stubEnv("GIT_CONFIG_GLOBAL", join(temp_folder({ config: "[core]\nhooksPath = .githooks" }), "config"));
  onTestFinished(() => vi.unstubAllEnvs());
  await expect_protected(project_at(repository()), ".githooks/pre-commit");
});

test("reads config values as git does", () => {
  const text =
    '[a] one = x y # c\n[b "s]\\""]\ntwo = "q;#" r\\\n s\n; three = no\n[C]\nFour=\\"\\\\\\t\nfive = x # c \\\nsix = y\n';
  const listed = git(temp_folder({ config: text }), "config", "-f", "config", "-z", "--list")
    .split("\0")
    .slice(0, -1);
  expect(parse_git_config(text)).toEqual(listed.map((entry) => entry.replace(/\..*\./, ".").split("\n")));
});

test("protects submodules and nested repositories, however deep", async () => {
  const it = project_at(repository(Object.fromEntries(Array.from({ length: 60 }, (_, n) => [`d${n}/x/f`, ""]))));
  git(it.path, "submodule", "add", repository({ a: "" }), "libs/one");
  await expect_protected(it, "libs/one/.git", ".git/modules/libs/one/config", ".git/modules/libs/one/hooks/x");
  git(it.at("d9/x"), "init");
  git(it.at("d9/x"), "config", "core.hooksPath", "hooks");
  await expect(it.files.write("d9/x/hooks/pre-commit", "x")).rejects.toEqual(READ_ONLY);
  await expect(it.files.move("d9", "moved")).rejects.toEqual(READ_ONLY);
  await expect.poll(() => it.workspace.policy().read_only, { timeout: 20_000 }).toContain(it.at("d9/x/.git/config"));
  expect(project_at(it.at("libs/one")).workspace.policy().git_folders).toEqual([it.at(".git/modules/libs/one")]);
});

test("gives git its folders in a worktree and in a subfolder", () => {
  const main = repository({ "app/a": "" });
  const tree = join(temp_folder(), "tree");
  git(main, "worktree", "add", tree);
  const in_tree = project_at(tree).workspace.policy();
  expect(in_tree.git_folders).toEqual([join(main, ".git")]);
  expect(in_tree.work_tree).toBeUndefined();
  const settings = [
    "config",
    "hooks",
    "worktrees/tree/commondir",
    "worktrees/tree/gitdir",
    "worktrees/tree/config.worktree",
  ];
  expect(in_tree.read_only).toEqual(
    expect.arrayContaining([join(tree, ".git"), ...settings.map((it) => join(main, ".git", it))]),
  );
  for (const top of [main, tree]) {
    expect(project_at(join(top, "app")).workspace.policy()).toMatchObject({
      git_folders: [join(main, ".git")],
      work_tree: top,
    });
  }
});

test("what a command writes as .git widens nothing", () => {
  const other = repository();
  git(other, "worktree", "add", join(temp_folder(), "tree"));
  const plants = [
    (path) => writeFileSync(join(path, ".git"), `gitdir: ${other}/.git`),
    (path) => writeFileSync(join(path, ".git"), `gitdir: ${other}/.git/worktrees/tree`),
    (path) => writeFileSync(join(path, ".git"), "gitdir: .."),
    (path) => symlinkSync(join(other, ".git"), join(path, ".git")),
    (path) => execFileSync("mkfifo", [join(path, ".git")]),
    (path) => writeFileSync(join(commit_all(path), ".git/commondir"), `${other}/.git`),
    (path) => appendFileSync(join(commit_all(path), ".git/config"), `hooksPath = ${other}\n[include]\npath = config`),
    (path) => {
      mkdirSync(join(path, ".git/modules"), { recursive: true });
      symlinkSync(other, join(path, ".git/hooks"));
    },
  ];
  for (const plant of plants) {
    const { workspace, path } = project();
    plant(path);
    expect(workspace.policy().git_folders, String(plant)).toEqual([]);
    expect(workspace.policy().read_only.filter((it) => !it.startsWith(`${path}/`))).toEqual([]);
  }
});

test("a repository of dotfiles is not part of the projects under the home folder", () => {
  const home = repository({ "code/app/a": "" });
  vi.stubEnv("HOME", home);
  onTestFinished(() => vi.unstubAllEnvs());
  expect(project_at(join(home, "code/app")).workspace.policy().git_folders).toEqual([]);
});

test("protects read_only_paths, the folders above them and the links to them", async () => {
  const path = temp_folder({ "tools/plugins/a.ts": "", "real.yaml": "" });
  symlinkSync("real.yaml", join(path, "config.yaml"));
  const it = project_at(path, { read_only_paths: ["tools/plugins", "config.yaml", join(path, "later.ts")] });
  await expect_protected(it, "tools/plugins/a.ts", "tools/plugins/new.ts", "real.yaml", "later.ts");
  expect(it.workspace.policy().read_only).toContain(it.at("config.yaml"));
  await expect(it.files.remove("config.yaml")).rejects.toEqual(READ_ONLY);
  await expect(it.files.move("tools", "moved")).rejects.toEqual(READ_ONLY);
  await expect(it.files.append("config.yaml", Buffer.from("x"))).rejects.toEqual(READ_ONLY);
  await it.files.write("tools/other.ts", "x");
});

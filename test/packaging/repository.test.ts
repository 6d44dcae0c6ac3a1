// @module-tag slow
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test, vi } from "vitest";
import {
  expect_main_job,
  is_ours,
  LIBRARIES,
  locked_names,
  manifests_in,
  ROOT,
  read_json,
  SHIPPED,
  SLOW,
  use_machine,
  write_files,
} from "./support.ts";

vi.setConfig({ testTimeout: SLOW });
const machine = use_machine();
const { root, sh } = machine;
const repository = join(root, "repository");

// A repository of the working tree, so that what is not committed yet is tested too.
beforeAll(async () => {
  const listed = execFileSync("git", ["ls-files", "-zco", "--exclude-standard"], { cwd: ROOT, encoding: "utf8" });
  for (const file of listed.split("\0")) {
    if (file && existsSync(join(ROOT, file))) cpSync(join(ROOT, file), join(repository, file));
  }
  const commit = "git -c user.name=Test -c user.email=test@example.com -c commit.gpgsign=false commit -qm Test";
  await sh(repository, `git init -qb main && git add -A && ${commit}`);
}, SLOW);

test("the checkout's lock file takes each of our packages from the checkout", () => {
  const ours = Object.entries(read_json(ROOT, "package-lock.json").packages).filter(([path]) =>
    is_ours(path.split("node_modules/").at(-1)),
  );
  expect(ours.length).toBeGreaterThanOrEqual(SHIPPED.length);
  expect(ours.filter(([, { link }]) => !link)).toEqual([]);
});

test("a git URL gives the command, which does the main job, and the first-party packages", async () => {
  const project = machine.project("shop");
  await sh(project, `npm install --global git+file://${repository}`);
  const installed = join(machine.global, "lib/node_modules/downcity-monorepo/dist/installed");
  const held = readdirSync(join(installed, "node_modules/downcity/dist/node_modules/@downcity"));
  const present = [...locked_names(installed).filter(is_ours), ...held.map((name) => `@downcity/${name}`)];
  expect(present.sort()).toEqual(["downcity", ...LIBRARIES].sort());
  await expect_main_job(machine, project, "downcity");

  const plugins = LIBRARIES.filter((name) => /plugin-(?!api|mcp)/.test(name));
  write_files(project, { "downcity.config.json": JSON.stringify({ agents: { main: { plugins } } }) });
  await sh(project, "downcity trust");
  expect(await sh(project, "downcity tools")).toContain("memory_");
});

test.each(["patch", "minor"])("changeset version makes a %s release, and no major one", async (level) => {
  await sh(root, `git clone -q repository ${level}`);
  const clone = join(root, level);
  symlinkSync(join(ROOT, "node_modules"), join(clone, "node_modules"));
  await sh(clone, "rm -f .changeset/*.md");
  write_files(clone, { ".changeset/trial.md": `---\n"@downcity/workspace": ${level}\n---\n\nA trial.\n` });
  await sh(clone, "node_modules/.bin/changeset version");

  const version_in = (top, folder) => read_json(top, "packages", folder, "package.json").version;
  const parts = (top, folder) => version_in(top, folder).split(".").map(Number);
  const [major, minor, patch] = parts(ROOT, "workspace");
  expect(parts(clone, "workspace")).toEqual(level === "patch" ? [major, minor, patch + 1] : [major, minor + 1, 0]);
  expect(readFileSync(join(clone, "packages/workspace/CHANGELOG.md"), "utf8")).toContain("A trial.");
  const manifests = manifests_in(clone);
  for (const { name, version, dependencies, peerDependencies, devDependencies } of manifests) {
    const before = manifests_in(ROOT).find((manifest) => manifest.name === name);
    expect(version.split(".")[0], name).toBe(before.version.split(".")[0]);
    // A range that the checkout's own package no longer met would send npm to the registry.
    const ranges = { ...dependencies, ...peerDependencies, ...devDependencies };
    for (const needed of manifests.filter((manifest) => manifest.name in ranges)) {
      expect(ranges[needed.name], `${needed.name} in ${name}`).toMatch(`^${needed.version.replace(/\d+$/, "")}`);
    }
  }
});

test("changeset status accepts the changesets that are waiting", async () => {
  await sh(root, "git clone -q repository status");
  symlinkSync(join(ROOT, "node_modules"), join(root, "status/node_modules"));
  expect(await sh(join(root, "status"), "node_modules/.bin/changeset status")).toMatch(/packages to be bumped/i);
});

import { spawn, spawnSync } from "node:child_process";
import { chownSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { expect } from "vitest";
import { temp_folder } from "../../../../test/support/index.ts";

/** A user and group id with no account. */
export const NON_ROOT = 54321;

const REPOSITORY = join(fileURLToPath(import.meta.url), "../../../../..");

/**
 * Runs a node:test module as a user other than root, and resolves to the number of tests that passed. The checkout, Node
 * and the folders of `from_home` may lie where that user cannot go, so they are shown in a temp folder, by mounts that only
 * this process tree sees. `write` gives the module's text, from a function that quotes a file's URL as it is there.
 */
export async function run_as_non_root(write, { env = {}, from_home = [] } = {}) {
  const is_root = process.getuid() === 0;
  const root = temp_folder();
  const home = join(root, "home");
  const shown = [
    [join(process.execPath, "../.."), join(root, "node")],
    [REPOSITORY, join(root, "checkout")],
    ...from_home.map((name) => [join(homedir(), name), join(home, name)]),
  ].filter(([source]) => is_root && existsSync(source));
  const there = (path) => {
    const [source, target] = shown.find(([source]) => `${path}/`.startsWith(`${source}/`)) ?? ["", ""];
    return target + path.slice(source.length);
  };
  for (const folder of [home, ...shown.map(([, target]) => target)]) mkdirSync(folder, { recursive: true });
  const module = write((url) => JSON.stringify(`file://${there(fileURLToPath(url))}`));
  writeFileSync(join(root, "suite.mjs"), `if (process.getuid() === 0) throw new Error("Still root.");\n${module}`);
  let argv = [there(process.execPath), "--test-reporter=tap", join(root, "suite.mjs")];
  if (is_root) {
    for (const folder of [root, home]) chownSync(folder, NON_ROOT, NON_ROOT);
    const script = 'until [ "$1" = -- ]; do mount --bind "$1" "$2" || exit; shift 2; done; shift; exec "$@"';
    const become = ["setpriv", `--reuid=${NON_ROOT}`, `--regid=${NON_ROOT}`, "--clear-groups"];
    argv = ["unshare", "--mount", "sh", "-c", script, "sh", ...shown.flat(), "--", ...become, ...argv];
  }
  const { NODE_OPTIONS, DOCKER_HOST } = process.env;
  const PATH = process.env.PATH.split(":").map(there).join(":");
  const HOME = is_root || from_home.length === 0 ? home : homedir();
  const child = spawn(argv[0], argv.slice(1), { cwd: home, env: { PATH, NODE_OPTIONS, DOCKER_HOST, HOME, ...env } });
  const report = (await Promise.all([text(child.stdout), text(child.stderr)])).join("");
  // Go leaves read-only folders, which only root could remove as they are.
  if (!is_root) spawnSync("chmod", ["-R", "u+w", home]);
  expect(report.match(/^not ok[\s\S]*?^ {2}\.\.\./gm)?.join("\n")).toBeUndefined();
  expect(report).toMatch(/^# fail 0/m);
  return Number(/^# pass (\d+)/m.exec(report)[1]);
}

export async function run_conformance_as_non_root(module, options = {}) {
  const passed = await run_as_non_root(
    (url) => `import { test } from "node:test";
    import { sandbox_conformance } from ${url(new URL("../../src/testing/index.ts", import.meta.url))};
    await sandbox_conformance(test, { module: ${url(module)}, options: ${JSON.stringify(options)} });`,
  );
  expect(passed).toBeGreaterThan(40);
}

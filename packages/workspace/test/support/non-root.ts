import { spawn } from "node:child_process";
import { chownSync, mkdirSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { expect } from "vitest";
import { temp_folder } from "../../../../test/support/index.ts";

/** A user and group id with no account. */
export const NON_ROOT = 54321;

const REPOSITORY = fileURLToPath(new URL("../../../..", import.meta.url));

/**
 * Runs the sandbox suite under node:test, as a user other than root. The checkout and Node may lie where that user
 * cannot go, so they are shown in a temp folder, by mounts that only this process tree sees.
 */
export async function run_conformance_as_non_root(module, options = {}) {
  const is_root = process.getuid() === 0;
  const root = temp_folder();
  const prefix = join(process.execPath, "../..");
  const [checkout, node] = is_root ? [join(root, "checkout"), join(root, "node")] : [REPOSITORY, prefix];
  const home = join(root, "home");
  for (const folder of ["checkout", "node", "home"]) mkdirSync(join(root, folder));
  const url = (path) => JSON.stringify(`file://${join(checkout, path)}`);
  writeFileSync(
    join(root, "suite.mjs"),
    `import { test } from "node:test";
    import { sandbox_conformance } from ${url("packages/workspace/src/testing/index.ts")};
    if (process.getuid() === 0) throw new Error("Still root.");
    const module = ${url(relative(REPOSITORY, fileURLToPath(module)))};
    await sandbox_conformance(test, { module, options: ${JSON.stringify(options)} });`,
  );
  let argv = [join(node, relative(prefix, process.execPath)), "--test-reporter=tap", join(root, "suite.mjs")];
  if (is_root) {
    for (const folder of [root, home]) chownSync(folder, NON_ROOT, NON_ROOT);
    const script = 'mount --bind "$1" "$2" && mount --bind "$3" "$4" && shift 4 && exec "$@"';
    const mounts = [REPOSITORY, checkout, prefix, node];
    const become = ["setpriv", `--reuid=${NON_ROOT}`, `--regid=${NON_ROOT}`, "--clear-groups"];
    argv = ["unshare", "--mount", "sh", "-c", script, "sh", ...mounts, ...become, ...argv];
  }
  const { PATH, NODE_OPTIONS, DOCKER_HOST } = process.env;
  const child = spawn(argv[0], argv.slice(1), { cwd: home, env: { PATH, NODE_OPTIONS, DOCKER_HOST, HOME: home } });
  const report = (await Promise.all([text(child.stdout), text(child.stderr)])).join("");
  expect(report.match(/^not ok[\s\S]*?^ {2}\.\.\./gm)).toBeNull();
  expect(Number(/^# pass (\d+)/m.exec(report)?.[1]), report).toBeGreaterThan(40);
}

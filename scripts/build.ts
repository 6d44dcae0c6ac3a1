// Compiles every package, and then runs the `build` script of those that bundle something. Checking the types is
// left to `npm run typecheck`.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, globSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { bundle } from "./bundle.ts";

process.chdir(dirname(import.meta.dirname));
const PACKAGES = "{packages,plugins,templates}/*";
const ON_THE_START_UP_PATH = ["workspace", "agent", "sandbox-local", "cli"].map((name) => `packages/${name}`);
const STAMP = "node_modules/.built-sources";

const compiled = globSync(`${PACKAGES}/tsconfig.json`)
  .filter((file) => readFileSync(file, "utf8").includes("tsconfig.build.json"))
  .map((file) => dirname(file));

/** Changes when a source file is edited, added or removed, or an output folder is. */
function fingerprint(): string {
  const exclude = ["**/node_modules", "**/dist", "**/test", "**/*.tsbuildinfo"];
  const entries = globSync([`${PACKAGES}/**`, "tsconfig*.json", "package-lock.json"], { exclude, withFileTypes: true });
  const files = entries.filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name));
  const facts = [
    files.sort().map((file) => [file, statSync(file).mtimeMs]),
    compiled.map((folder) => existsSync(`${folder}/dist`)),
  ];
  return createHash("sha256").update(JSON.stringify(facts)).digest("hex");
}

function run(command: string): void {
  if (spawnSync(command, { shell: true, stdio: "inherit" }).status !== 0) process.exit(1);
}

/** The compiler does not change `.ts` to `.js` in an `import()` inside `export default`. Tests of the source cannot tell. */
function refuse_source_imports(): void {
  const outputs = globSync(compiled.map((folder) => `${folder}/dist/**/*.js`));
  const broken = outputs.filter((file) => /\bimport\("\.[^"]*\.ts"\)/.test(readFileSync(file, "utf8")));
  if (broken.length === 0) return;
  console.error(`These import a .ts file. Move the import() out of \`export default\`:\n${broken.join("\n")}`);
  process.exit(1);
}

const fresh = existsSync(STAMP) && readFileSync(STAMP, "utf8") === fingerprint();
if (!fresh || !process.argv.includes("--if-stale")) {
  console.error("Building …");
  // The compiler leaves the output of a deleted source file behind, and that would be packed.
  for (const folder of compiled) rmSync(`${folder}/dist`, { recursive: true, force: true });
  run(`node node_modules/typescript/bin/tsc --build --force --noCheck ${compiled.join(" ")}`);
  for (const folder of ON_THE_START_UP_PATH) await bundle(folder);
  refuse_source_imports();
  run("npm run build --workspaces --if-present --silent");
  writeFileSync(STAMP, fingerprint());
}

// npm runs this to install the repository from a git URL. It builds and packs, and installs the tarballs in
// dist/installed, which the root package ships. It must get as far as its message on an old Node.
import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./setup.mjs";

if (Number.parseInt(process.versions.node, 10) < 24) {
  console.error(`Downcity needs Node 24 or newer, and this is Node ${process.versions.node}.`);
  process.exit(1);
}

const node = (...args) => execFileSync(process.execPath, args, { cwd: ROOT, stdio: ["ignore", 2, 2] });
node("scripts/build.ts", "--if-stale");
node("scripts/pack.ts");

const [packs, installed] = ["packs", "installed"].map((name) => join(ROOT, "dist", name));
const tarballs = readdirSync(packs).filter((name) => name.startsWith("downcity-"));
rmSync(installed, { recursive: true, force: true });
mkdirSync(installed);
writeFileSync(join(installed, "package.json"), '{ "private": true }');
const flags = ["--prefix", installed, "--global=false", "--ignore-scripts", "--prefer-offline", "--no-audit"];
node(process.env.npm_execpath, "install", ...flags, ...tarballs.map((name) => join(packs, name)));

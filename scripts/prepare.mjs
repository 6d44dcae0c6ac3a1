// npm runs this to install the repository from a git URL. It builds and packs, and installs the tarballs in
// dist/installed, which the root package ships. It must get as far as its message on an old Node.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, realpathSync, rmSync, unlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { install_dependencies, ROOT } from "./setup.mjs";

if (Number.parseInt(process.versions.node, 10) < 24) {
  console.error(`Downcity needs Node 24 or newer, and this is Node ${process.versions.node}.`);
  process.exit(1);
}

const env = { ...process.env, npm_config_global: "false", npm_config_location: "user" };
const node = (...args) => execFileSync(process.execPath, args, { cwd: ROOT, env, stdio: ["ignore", 2, 2] });

function prepare() {
  if (!existsSync(join(ROOT, "node_modules"))) install_dependencies(process.execPath, env, ROOT);
  node("scripts/build.ts", "--if-stale");
  node("scripts/pack.ts");
  const [packs, installed] = ["packs", "installed"].map((name) => join(ROOT, "dist", name));
  // The command holds the other packages.
  const wanted = /^downcity-(\d|federation|sandbox-docker|storage-postgres)/;
  const tarballs = readdirSync(packs).filter((name) => wanted.test(name));
  rmSync(installed, { recursive: true, force: true });
  mkdirSync(installed);
  writeFileSync(join(installed, "package.json"), '{ "private": true }');
  const flags = ["--prefix", installed, "--ignore-scripts", "--prefer-offline", "--no-audit"];
  node(env.npm_execpath, "install", ...flags, ...tarballs.map((name) => join(packs, name)));
}

/**
 * Under --global, the install that npm runs in its temporary clone is global too. It installs no dependency, and puts a
 * link to the clone where the package is to go, which would dangle in the end. npm runs this script again afterwards.
 */
function undo_global_link() {
  const lib = process.platform === "win32" ? "" : "lib";
  const link = join(env.npm_config_global_prefix, lib, "node_modules", env.npm_package_name);
  if (!existsSync(link) || realpathSync(link) !== ROOT) return;
  unlinkSync(link);
  mkdirSync(link);
}

// npm's fetcher sets this variable for the install in its clone alone.
if (env._PACOTE_NO_PREPARE_) undo_global_link();
else prepare();

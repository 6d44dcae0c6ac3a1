// Installs a plugin's package into a folder of its own, and runs none of its code.
import { existsSync, mkdirSync, renameSync, statSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { DowncityError } from "@downcity/workspace/protocol";
import { resolveModulePath } from "exsolve";
import { run_program } from "../host/programs.ts";

const GIT_URL = /^(git\+)?(https?|ssh|git|file):\/\/|^\w[\w.-]*@[\w.-]+:/;
/**
 * A git dependency is refused because npm prepares it by that repository's own settings, which can name programs.
 * Peers are left out because the host supplies its own. The `@downcity` names on the public registry are not ours, so
 * that scope gets no address, and npm fails on one with no request.
 */
const NPM_SETTINGS = [
  "ignore-scripts=true",
  "allow-git=none",
  "legacy-peer-deps=true",
  "bin-links=false",
  "@downcity:registry=none",
];

export interface Installed {
  name: string;
  version: string;
  /** Holds the tarball, its installed form, and an `index.js` that exports the plugin. */
  folder: string;
}

const failed = (message: string) => new DowncityError("PLUGIN_INSTALL_FAILED", message);

/** `scratch` is an empty folder that no agent can write. */
export async function install(source: string, scratch: string, project: string | undefined): Promise<Installed> {
  const folder = join(scratch, "plugin");
  const write = (name: string, text: string) => writeFileSync(join(folder, name), `${text}\n`);
  const write_manifest = (dependencies: object) =>
    write("package.json", JSON.stringify({ name: "installed", private: true, type: "module", dependencies }, null, 2));
  const run = (program: string, fault: string, ...args: string[]) =>
    run_program(program, args, { cwd: folder, project, failure: ["PLUGIN_INSTALL_FAILED", fault] });
  // As flags, the settings beat the user's environment. In .npmrc, they serve whoever runs `npm ci` there.
  const npm = (fault: string, ...args: string[]) =>
    run("npm", fault, ...args, "--global=false", "--loglevel=error", ...NPM_SETTINGS.map((it) => `--${it}`));

  mkdirSync(folder);
  write_manifest({});
  const is_git = GIT_URL.test(source) && !existsSync(source);
  const path = is_git ? join(scratch, "clone") : resolve(source);
  if (is_git) {
    const [url = "", ref] = source.replace(/^git\+/, "").split("#");
    const git = (...args: string[]) =>
      run("git", `${url} could not be fetched.`, "-c", "core.hooksPath=/dev/null", ...args);
    await git("init", "--quiet", path);
    await git("-C", path, "fetch", "--quiet", "--depth=1", "--", url, ref || "HEAD");
    await git("-C", path, "checkout", "--quiet", "FETCH_HEAD");
  }
  require_package(source, path);
  const packed = await npm(`${source} is no npm package.`, "pack", "--json", path);
  const [{ name, version, filename }] = JSON.parse(packed);
  if (!/^(@\w[\w.-]*\/)?\w[\w.-]*$/.test(name)) throw failed(`${source} has no valid package name.`);
  renameSync(join(folder, filename), join(folder, "package.tgz"));
  write_manifest({ [name]: "file:package.tgz" });
  await npm(`${name} could not be installed.`, "install", "--no-audit", "--no-fund").catch((error) => {
    if (!error.message.includes("ERR_INVALID_URL")) throw error;
    const remedy = "Its author should list it under `peerDependenciesMeta` alone, as the host supplies it.";
    throw failed(`${name} depends on an @downcity package, whose name on the registry is not ours. ${remedy}`);
  });
  if (!resolveModulePath(name, { from: `${folder}/`, try: true, cache: false })) {
    const remedy =
      "No script runs here, so build it yourself, or ask its author for the tarball that `npm pack` writes.";
    throw failed(`${name} lacks the file that its package.json exports. ${remedy}`);
  }
  write(".npmrc", NPM_SETTINGS.join("\n"));
  write(".gitignore", "node_modules");
  write("index.js", `export { default } from ${JSON.stringify(name)};`);
  return { name, version, folder };
}

function require_package(source: string, path: string): void {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats)
    throw failed(`There is no tarball or folder ${source}. For a package on npm, run \`npm pack\` on it first.`);
  if (stats.isDirectory() ? existsSync(join(path, "package.json")) : /\.(tgz|tar\.gz|tar)$/.test(path)) return;
  const remedy = "A plugin that is one file needs no install: name its path in the config.";
  throw failed(`${source} is neither a tarball nor a folder with a package.json. ${remedy}`);
}

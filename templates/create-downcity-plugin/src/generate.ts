import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { basename, dirname, join, relative, resolve } from "node:path";
import { type Manager, with_commands } from "./managers.ts";

export const TEMPLATES = {
  plugin: "options, an action, a command, state and a hook",
  sandbox: "an adapter that runs commands, with the conformance suite",
};
export type Template = keyof typeof TEMPLATES;

const PACKAGE = dirname(import.meta.dirname);
/** The Downcity tarballs, which `npm run pack` puts into the generator's own. */
const VENDOR = join(PACKAGE, "dist", "vendor");
/** Leaves room for an action in a tool name's 64 characters. */
const LONGEST_NAME = 40;

interface Manifest {
  name: string;
  dependencies?: Record<string, string>;
  devDependencies: Record<string, string>;
}

/** Why nothing may be generated there, if so. A repository with no files yet counts as empty. */
export function folder_fault(folder: string): string | undefined {
  const stats = statSync(folder, { throwIfNoEntry: false });
  if (stats && !stats.isDirectory()) return `${folder} is a file. Name a new or empty folder.`;
  if (stats && readdirSync(folder).some((name) => name !== ".git")) {
    return `${folder} holds files already, and nothing is ever overwritten. Name a new or empty folder.`;
  }
  return undefined;
}

/** Writes a project from a template, and returns its package's name. */
export function generate(folder: string, template: Template, manager: Manager): string {
  const fault = folder_fault(folder);
  if (fault) throw new Error(fault);
  if (!existsSync(VENDOR)) {
    const remedy = "npx file:dist/packs/create-downcity-plugin-<version>.tgz <folder>";
    throw new Error(`Only the packed generator has the Downcity tarballs. Run \`npm run pack\`, then: ${remedy}`);
  }
  const source = join(PACKAGE, `template-${template}`);
  const manifest: Manifest = JSON.parse(readFileSync(join(source, "_package.json"), "utf8"));
  const names = names_for(folder, template, manifest);
  const fill = (text: string) =>
    with_commands(text, manager)
      .replace(/(downcity-)?\bmy-(?:plugin|sandbox)/g, (_, is_package) => (is_package ? names.package : names.short))
      .replace(/file:vendor\/([\w-]+)\.tgz/g, (_, stem) => `file:vendor/${tarball_of(stem)}`);

  for (const entry of readdirSync(source, { recursive: true, withFileTypes: true })) {
    if (!entry.isFile()) continue;
    const path = join(entry.parentPath, entry.name);
    // `npm run pack` puts a `_` before the files that npm would take for the generator's own.
    const target = join(folder, relative(source, path).replace(/^_/, ""));
    mkdirSync(dirname(target), { recursive: true });
    writeFileSync(target, fill(readFileSync(path, "utf8")), { flag: "wx" });
  }
  for (const [name, text] of Object.entries(manager.files ?? {}))
    writeFileSync(join(folder, name), text, { flag: "wx" });
  cpSync(VENDOR, join(folder, "vendor"), { recursive: true, force: false, errorOnExist: true });
  return names.package;
}

/** The folder `downcity-plugin-notes` gives that package name, and `notes` as the name in tools and messages. */
function names_for(folder: string, template: Template, manifest: Manifest): { package: string; short: string } {
  const words = basename(resolve(folder))
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .match(/[a-z0-9]+(_[a-z0-9]+)*/g);
  const name = words?.join("-") ?? manifest.name;
  const short = name.replace(/^downcity-((plugin|sandbox)-)?(?=.)/, "").slice(0, LONGEST_NAME);
  // npm refuses to install a package under one of the same name.
  const is_taken = Object.hasOwn({ ...manifest.dependencies, ...manifest.devDependencies }, name);
  // In a config or an import, these names mean Node's module or Downcity's own sandbox.
  const is_shadowed = isBuiltin(name) || (template === "sandbox" && ["local", "docker"].includes(name));
  return { package: is_taken || is_shadowed ? `downcity-${template}-${name}` : name, short };
}

function tarball_of(stem: string): string | undefined {
  return readdirSync(VENDOR).find((file) => file.replace(/-\d+\.\d+\.\d+.*/, "") === stem);
}

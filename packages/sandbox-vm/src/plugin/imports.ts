// Which files an isolated plugin may import. Whatever is imported, the plugin can read.

import { existsSync, readdirSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, relative, resolve, sep } from "node:path";
import { folders_from, is_within, LocalStorage } from "@downcity/workspace";

const PACKAGE_FOLDER = /^.*[\\/]node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+(?=[\\/]|$)/;
/** In a checkout of Downcity these are links to its packages. */
const MAY_BE_LINKED = ["@downcity/plugin-api", "@downcity/workspace"];

export function installed_folder(path: string): string | undefined {
  return PACKAGE_FOLDER.exec(path)?.[0];
}

/**
 * The plugin's own code: its package if it is installed, else its folder. A file that lies among the user's own, at the
 * top of a project, of the home folder or of private storage, has only itself.
 */
export function own_code(entry: string): string {
  const installed = installed_folder(entry);
  if (installed) return installed;
  const folder = dirname(entry);
  const is_project = readdirSync(folder).some((name) => name.startsWith("downcity.config."));
  const is_private = [resolve(homedir()), new LocalStorage().local_root].some((it) => is_within(folder, it));
  return is_project || is_private ? entry : folder;
}

/** The real folder of the package that Node would find by this name. */
export function find_package(name: string, from: string): string | undefined {
  const candidates = folders_from(from).map((folder) => join(folder, "node_modules", name));
  const found = candidates.find((candidate) => existsSync(join(candidate, "package.json")));
  return found && realpathSync(found);
}

/** A link in node_modules can lead to the user's own project, as npm's workspaces do. */
export function may_use_package(name: string, folder: string): boolean {
  return installed_folder(folder) === folder || MAY_BE_LINKED.includes(name);
}

/** `file` is a real path. */
export function may_import(root: string, file: string): boolean {
  if (!is_within(root, file) || !/\.([cm]?[jt]s|json)$/.test(file)) return false;
  const hidden = relative(root, file)
    .split(sep)
    .some((name) => name.startsWith("."));
  return !hidden;
}

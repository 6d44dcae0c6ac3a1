// Which files an isolated plugin may import. Whatever is imported, the plugin can read.
import { existsSync, readdirSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, join, relative, sep } from "node:path";

const PACKAGE_FOLDER = /^.*[\\/]node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+(?=[\\/]|$)/;
/** In a checkout of Downcity these are links to its packages. */
const MAY_BE_LINKED = ["@downcity/plugin-api", "@downcity/workspace"];

export function is_within(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way.split(sep)[0] !== ".." && !isAbsolute(way);
}

export function installed_folder(path: string): string | undefined {
  return PACKAGE_FOLDER.exec(path)?.[0];
}

/**
 * The plugin's own code: its package if it is installed, else its folder. A file that lies among the user's own, at the
 * top of a project or of the home folder, has only itself.
 */
export function own_code(entry: string): string {
  const installed = installed_folder(entry);
  if (installed) return installed;
  const folder = dirname(entry);
  const is_project = readdirSync(folder).some((name) => name.startsWith("downcity.config."));
  return is_project || is_within(folder, homedir()) ? entry : folder;
}

/** The real folder of the package that Node would find by this name. */
export function find_package(name: string, from: string): string | undefined {
  const candidate = join(from, "node_modules", name);
  if (existsSync(join(candidate, "package.json"))) return realpathSync(candidate);
  return dirname(from) === from ? undefined : find_package(name, dirname(from));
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

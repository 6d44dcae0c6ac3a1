import { existsSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { unless_failed } from "@downcity/workspace/checks";

export interface Manifest {
  dependencies?: Record<string, string>;
  optionalDependencies?: Record<string, string>;
  peerDependencies?: Record<string, string>;
  peerDependenciesMeta?: Record<string, object>;
}

/** The package under a node_modules folder that holds this file, if one does. */
export function installed_package(path: string): string | undefined {
  return /^.*[/\\]node_modules[/\\](@[^/\\]+[/\\])?[^/\\]+(?=[/\\])/.exec(path)?.[0];
}

/** The package that holds this file, installed or linked. */
export function package_of(path: string): string | undefined {
  const manifest = () => find_above(dirname(path), "package.json");
  return installed_package(path) ?? manifest()?.slice(0, -"/package.json".length);
}

export function read_manifest(folder: string): Manifest {
  return unless_failed(() => JSON.parse(new TextDecoder().decode(readFileSync(join(folder, "package.json"))))) ?? {};
}

/** Adds a package's folder, and those of all that it depends on, to `found`. What is there already is not entered. */
export function add_with_dependencies(folder: string, found: Set<string>): void {
  if (found.has(folder)) return;
  found.add(folder);
  const { dependencies, optionalDependencies, peerDependencies, peerDependenciesMeta } = read_manifest(folder);
  const named = { ...dependencies, ...optionalDependencies, ...peerDependencies, ...peerDependenciesMeta };
  for (const name of Object.keys(named)) {
    const dependency = find_above(folder, join("node_modules", name));
    if (dependency) add_with_dependencies(realpathSync(dependency), found);
  }
  // A tarball of ours holds the others that it needs, which its manifest must not name.
  const embedded = join(folder, "dist/node_modules/@downcity");
  for (const name of existsSync(embedded) ? readdirSync(embedded) : []) {
    add_with_dependencies(realpathSync(join(embedded, name)), found);
  }
}

function find_above(folder: string, name: string): string | undefined {
  if (existsSync(join(folder, name))) return join(folder, name);
  return folder === dirname(folder) ? undefined : find_above(dirname(folder), name);
}

/** The program that loads the config, and its packages. They need no trust, as the user runs them already. */
export class HostCode {
  /** A file of that program. Names that the project lacks resolve from here. */
  readonly path: string;
  #folders: Set<string> | undefined;

  constructor(path: string) {
    this.path = path;
  }

  get folders(): ReadonlySet<string> {
    if (this.#folders) return this.#folders;
    this.#folders = new Set();
    const own = package_of(this.path);
    if (own) add_with_dependencies(own, this.#folders);
    return this.#folders;
  }

  has(path: string): boolean {
    return this.folders.has(package_of(path) ?? "");
  }
}

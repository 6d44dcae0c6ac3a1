import { hash } from "node:crypto";
import { globSync, readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { dirname, resolve } from "node:path";
import { unless_failed } from "@downcity/workspace/checks";
import { type Import, parse } from "es-module-lexer";
import { locate, locate_required } from "./locate.ts";
import { add_with_dependencies, type HostCode, installed_package } from "./packages.ts";

const SCRIPT = /\.[cm]?[jt]s$/;

export const digest_of = (bytes: Uint8Array) => hash("sha256", bytes);

/**
 * The files and packages that a config would load, found without running any of them. The user is asked to trust these,
 * and they are read-only to commands. The loader refuses whatever is missing here, such as a computed import.
 */
export class ModuleGraph {
  /** The digest of each local file. */
  readonly files = new Map<string, string>();
  /** The folders of installed packages, which count whole. */
  readonly packages = new Set<string>();
  readonly started_at = Date.now();
  readonly #imports = new Map<string, string[]>();
  readonly #host: HostCode;

  constructor(host: HostCode) {
    this.#host = host;
  }

  /** Adds the module that `importer` means by a name. Returns its path, unless it is missing or the host's own. */
  add_named(specifier: string, importer: string): string | undefined {
    const found = isBuiltin(specifier) ? undefined : locate(specifier, importer, this.#host.path);
    return found && !found.shipped && this.add(found.path) ? found.path : undefined;
  }

  /** Adds a file and what it imports. Returns false, and adds nothing, if the file is the host's own. */
  add(path: string): boolean {
    if (this.files.has(path)) return true;
    if (this.#host.has(path)) return false;
    const folder = installed_package(path);
    if (folder) this.#add_package(folder);
    else this.add_bytes(path, readFileSync(path));
    return true;
  }

  add_bytes(path: string, bytes: Uint8Array): void {
    this.files.set(path, digest_of(bytes));
    if (!SCRIPT.test(path)) return;
    const imports = modules_of(new TextDecoder().decode(bytes), path).flatMap(
      (name) => this.add_named(name, path) ?? [],
    );
    this.#imports.set(path, imports);
  }

  /** A file, and all that it is known to import. */
  reach(path: string): Set<string> {
    const reached = new Set([path]);
    for (const file of reached) for (const imported of this.#imports.get(file) ?? []) reached.add(imported);
    return reached;
  }

  #add_package(folder: string): void {
    const found = new Set([...this.#host.folders, ...this.packages]);
    add_with_dependencies(folder, found);
    for (const each of found) if (!this.#host.folders.has(each)) this.packages.add(each);
  }
}

/** The modules that the script at `path` imports or requires when it runs. */
function modules_of(text: string, path: string): string[] {
  // The lexer knows no `require`, so it is shown each one as an `import`, at the same position.
  return lex(text.replace(/\brequire(?=\s*\()/g, "import ")).imports.flatMap((found) => {
    const { specifier } = found;
    const is_require = text.startsWith("require", found.importStart);
    const is_type = found.type === "dynamic" ? found.probablyTypeOnly && !is_require : found.typeOnly;
    if (!specifier || is_type) return [];
    if (found.type === "dynamic" && found.glob) return scripts_matching(specifier, dirname(path));
    return (is_require && locate_required(specifier, path)) || specifier;
  });
}

/** A script with a syntax error counts as a module with no imports. Node reports the error when it loads it. */
export function lex(text: string): { imports: readonly Import[]; is_module: boolean } {
  const [imports = [], , , is_module = true] = unless_failed(() => parse(text)) ?? [];
  return { imports, is_module };
}

/** A template such as `./actions/${name}.ts` comes as a glob, and may mean any script that it matches. */
function scripts_matching(glob: string, cwd: string): string[] {
  const matches = /^\.\.?\//.test(glob) ? globSync(glob, { cwd }) : [];
  return matches.filter((match) => SCRIPT.test(match)).map((match) => resolve(cwd, match));
}

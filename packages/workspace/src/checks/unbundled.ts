import { DowncityError } from "../protocol/errors.ts";
import { unless_failed } from "./unless-failed.ts";

/** A module that must be on disk, because it is native or reads files from its own folder. */
export interface Unbundled {
  specifier: string;
  /** The package of ours that brings it. */
  owner: string;
  /** What cannot be done without it, as the subject of a sentence. */
  purpose: string;
}

/**
 * The path of such a module. `from` is the caller's `import.meta.url`, which a CommonJS bundle lacks. No bundler can
 * follow this, so the module stays outside and is found in the node_modules above the bundle.
 */
export function find_unbundled({ specifier, owner, purpose }: Unbundled, from: string | undefined): string {
  const resolve = (name: string, file: string) => unless_failed(() => require_from(file).resolve(name));
  // webpack turns `from` into the path that the file had at build time.
  const program = process.argv[1] ?? process.execPath;
  for (const start of [from ?? __filename, program]) {
    // The application may have another version of the library, and under pnpm it cannot reach ours.
    const path = resolve(specifier, resolve(`${owner}/package.json`, start) ?? start);
    if (path) return path;
  }
  const needed = specifier.startsWith(owner) ? owner : `${specifier}, a library of ${owner}`;
  throw new DowncityError(
    "MODULE_NOT_BUNDLED",
    `${purpose} needs ${needed}. It must stay outside a bundle, and is not installed above ${program}. ` +
      `Install the tarball of ${owner} in the bundle's folder or one above, and deploy that node_modules too.`,
  );
}

export function load_unbundled<Module>(module: Unbundled, from: string | undefined): Module {
  const path = find_unbundled(module, from);
  return require_from(path)(path);
}

/** Node's own `require` for a file. Bundlers replace one that comes from an imported `createRequire`. */
export function require_from(file: string): NodeJS.Require {
  return process.getBuiltinModule("node:module").createRequire(file);
}

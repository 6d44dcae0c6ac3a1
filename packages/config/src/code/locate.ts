import { realpathSync, statSync } from "node:fs";
import { createRequire, registerHooks } from "node:module";
import { isAbsolute } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

export const native: typeof import("./native.ts") = createRequire(import.meta.url)("#native");

/** A module's real path. `shipped` means that the project has no such package, and the host's own was taken. */
export interface Located {
  path: string;
  shipped: boolean;
}

let probing = false;

/** True while a module is only being looked for, which the loader's hooks must leave alone. */
export const is_probing = () => probing;

export const is_path = (specifier: string) => /^\.\.?([/\\]|$)/.test(specifier) || isAbsolute(specifier);

/** Finds what the file `importer` means by `specifier`, and runs nothing. Packages fall back on those of `host`. */
export function locate(specifier: string, importer: string, host?: string): Located | undefined {
  for (const candidate of is_path(specifier) ? spellings(specifier) : [specifier]) {
    const path = probe(() => as_import(candidate, importer)) ?? probe(() => as_require(candidate, importer));
    if (path) return { path, shipped: false };
  }
  const path = host && !is_path(specifier) ? locate(specifier, host)?.path : undefined;
  return path ? { path, shipped: true } : undefined;
}

/** What `require` would find, where that differs from an import. */
export function locate_required(specifier: string, importer: string): string | undefined {
  return probe(() => as_require(specifier, importer));
}

/** TypeScript is often written with `.js` endings, or with none. */
function spellings(path: string): string[] {
  return [path, path.replace(/\.([cm]?)js$/, ".$1ts"), `${path}.ts`, `${path}/index.ts`];
}

function probe(find: () => string): string | undefined {
  probing = true;
  try {
    const path = find();
    return isAbsolute(path) && statSync(path).isFile() ? realpathSync(path) : undefined;
  } catch {
    return undefined;
  } finally {
    probing = false;
  }
}

const as_require = (specifier: string, importer: string) => createRequire(importer).resolve(specifier);

/** `import.meta.resolve` takes no parent without a flag, but a hook can give it one. */
function as_import(specifier: string, importer: string): string {
  const parentURL = pathToFileURL(importer).href;
  const hooks = registerHooks({ resolve: (name, context, next) => next(name, { ...context, parentURL }) });
  try {
    return fileURLToPath(native.native_resolve(isAbsolute(specifier) ? pathToFileURL(specifier).href : specifier));
  } finally {
    hooks.deregister();
  }
}

import { realpathSync, statSync } from "node:fs";
import { isAbsolute } from "node:path";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { find_unbundled, require_from } from "@downcity/workspace/checks";
import { resolveModulePath } from "exsolve";

const CONFIG = { specifier: "@downcity/agent/config", owner: "@downcity/agent", purpose: "Loading a config" };

/** A file of the installed SDK. In a bundle, `import.meta.url` would make the application's own files pass for ours. */
export const sdk_path = () => find_unbundled(CONFIG, import.meta.url);

export const native_import: typeof import("./native.ts").native_import = (url) =>
  require_from(sdk_path())("#native").native_import(url);

/** A module's real path. `shipped` means that the project has no such package, and the host's own was taken. */
export interface Located {
  path: string;
  shipped: boolean;
}

const NODE_FLAGS = parseArgs({
  args: [...(process.env.NODE_OPTIONS ?? "").replaceAll('"', "").split(/\s+/), ...process.execArgv],
  options: { conditions: { type: "string", short: "C", multiple: true, default: [] } },
  strict: false,
}).values;
/** The conditions that this process matches against a package's `exports`. */
const CONDITIONS = ["node", "import", "module-sync", "node-addons", ...(NODE_FLAGS.conditions as string[])];

let probing = false;

/** True during `locate`. Node calls the loader's hooks for `require.resolve` too, and they must then do nothing. */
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

const as_require = (specifier: string, importer: string) => require_from(importer).resolve(specifier);

/** Uncached, since a file may appear between two reloads of a plugin. */
const as_import = (specifier: string, importer: string) =>
  resolveModulePath(specifier, { from: pathToFileURL(importer), conditions: CONDITIONS, cache: false });

import { unless_failed } from "@downcity/workspace/checks";
import path from "path-browserify";
import { hooks, native } from "../platform/native.ts";
import { BUILTINS } from "./builtins.ts";
import { package_of, read_source, resolve } from "./resolve.ts";
import { fileURLToPath, pathToFileURL } from "./url.ts";

interface CommonModule {
  exports: unknown;
  filename: string;
}

/** How the ES modules made here reach this loader. */
const LOADER = "globalThis[Symbol.for('downcity.loader')]";
const common = new Map<string, CommonModule>();
/** Code from `-e` or stdin, under a name that no file has. */
const inline = new Map<string, string>();
let entry = "/";
// Called by another name, eval runs its code in the global scope.
// biome-ignore lint/security/noGlobalEval: running the user's script is this program's job.
export const evaluate = eval;

function source_of(file: string): string {
  const source = (inline.get(file) ?? read_source(file)).replace(/^#!/, "//");
  return /\.[cm]?ts$/.test(file) ? native("strip_types", source) : source;
}

/** The added code goes on the source's first line, so that line numbers stay true. */
function wrap(file: string): (...args: unknown[]) => void {
  const head = "(function (exports, require, module, __filename, __dirname) {";
  return evaluate(`${head}${source_of(file)}\n})\n//# sourceURL=${file.replace(/\s/g, encodeURIComponent)}`);
}

/** As in Node: by the extension, then by package.json, then by whether it parses as CommonJS. */
function is_esm(file: string): boolean {
  if (file.startsWith("node:") || /\.(json|c[jt]s)$/.test(file)) return false;
  if (/\.m[jt]s$/.test(file)) return true;
  const type = inline.has(file) ? undefined : package_of(file)?.manifest.type;
  if (type) return type === "module";
  return unless_failed(() => wrap(file)) === undefined;
}

function load_common(file: string): unknown {
  if (file.startsWith("node:")) return BUILTINS[file.slice("node:".length)];
  const known = common.get(file);
  if (known) return known.exports;
  const module: CommonModule = { exports: {}, filename: file };
  common.set(file, module);
  try {
    if (file.endsWith(".json")) module.exports = JSON.parse(read_source(file));
    else wrap(file).call(module.exports, module.exports, require_from(file), module, file, path.dirname(file));
  } catch (error) {
    common.delete(file);
    throw error;
  }
  return module.exports;
}

export function require_from(referrer: string) {
  const find = (specifier: string) => resolve(specifier, referrer, true);
  const require = (specifier: string) => {
    const file = find(specifier);
    if (common.has(file) || !is_esm(file)) return load_common(file);
    const message = `${file} is an ES module, which require() cannot load in this sandbox. Use import.`;
    throw Object.assign(new Error(message), { code: "ERR_REQUIRE_ESM" });
  };
  return Object.assign(require, { resolve: find, main: common.get(entry) });
}

function meta_of(file: string) {
  const to_url = (name: string) => (name.startsWith("node:") ? name : pathToFileURL(name).href);
  const find = (specifier: string) => to_url(resolve(specifier, file, false));
  return { url: to_url(file), filename: file, dirname: path.dirname(file), main: file === entry, resolve: find };
}

/** An ES module with the exports of a CommonJS one, which runs now so that their names are known. */
function facade(file: string): string {
  const exports = load_common(file);
  const keys = file.endsWith(".json") ? [] : Object.keys(Object(exports));
  const named = keys
    .filter((key) => key !== "default")
    .map((key, at) => `const e${at} = all[${JSON.stringify(key)}]; export { e${at} as ${JSON.stringify(key)} };`);
  return `const all = ${LOADER}.load_common(${JSON.stringify(file)}); export default all; ${named.join("")}`;
}

Object.defineProperty(globalThis, Symbol.for("downcity.loader"), { value: { load_common, meta_of } });
BUILTINS.module = {
  createRequire: (from: string | URL) =>
    require_from(String(from).startsWith("file:") ? fileURLToPath(from) : `${from}`),
};

// CommonJS code is evaluated from this program, so its `import()` has no referrer of its own.
hooks.resolve = (specifier, referrer) =>
  inline.has(specifier) ? specifier : resolve(specifier, referrer?.startsWith("/") ? referrer : entry, false);

hooks.load = (file) => {
  if (!is_esm(file)) return facade(file);
  const source = source_of(file);
  if (!source.includes("import.meta")) return source;
  return `Object.assign(import.meta, ${LOADER}.meta_of(${JSON.stringify(file)}));${source}`;
};

/** Runs a file, or `code` as if it were that file. */
export async function run_entry(file: string, code?: string): Promise<void> {
  if (code !== undefined) inline.set(file, code);
  entry = code === undefined ? resolve(file, file, false) : file;
  await (is_esm(entry) ? import(entry) : load_common(entry));
}

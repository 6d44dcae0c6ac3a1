import path from "path-browserify";
import { type Package, exports as resolve_exports, imports as resolve_imports } from "resolve.exports";
import { BUILTINS } from "./builtins.ts";
import { read_file, real_path, type_at } from "./fs.ts";
import { fileURLToPath } from "./url.ts";

type Manifest = Package & { type?: string };

const ENDINGS = ["", ".js", ".json", ".ts", "/index.js", "/index.json", "/index.ts"];
const manifests = new Map<string, Manifest | undefined>();

export function read_source(file: string): string {
  return (read_file(file, "utf8") as string).replace(/^\ufeff/, "");
}

function manifest_in(folder: string): Manifest | undefined {
  const file = path.join(folder, "package.json");
  if (!manifests.has(file)) manifests.set(file, type_at(file) === "file" ? JSON.parse(read_source(file)) : undefined);
  return manifests.get(file);
}

function* folders_above(file: string): Generator<string> {
  for (let folder = file; folder !== "/"; ) {
    folder = path.dirname(folder);
    yield folder;
  }
}

/** The nearest package.json above a file. */
export function package_of(file: string): { folder: string; manifest: Manifest } | undefined {
  for (const folder of folders_above(file)) {
    if (path.basename(folder) === "node_modules") break;
    const manifest = manifest_in(folder);
    if (manifest) return { folder, manifest };
  }
  return undefined;
}

function find_file(base: string): string | undefined {
  const main = type_at(base) === "directory" ? manifest_in(base)?.main : undefined;
  const bases = main ? [path.join(base, main), base] : [base];
  const found = bases.flatMap((start) => ENDINGS.map((end) => start + end)).find((file) => type_at(file) === "file");
  return found && real_path(found);
}

function find_package(specifier: string, referrer: string, require: boolean): string | undefined {
  const own = package_of(referrer);
  if (specifier.startsWith("#")) {
    const [target] = (own && resolve_imports(own.manifest, specifier, { require })) || [];
    return own && target && resolve(target, path.join(own.folder, "package.json"), require);
  }
  const [, name = "", rest = ""] = /^((?:@[^/]+\/)?[^/]+)(.*)$/s.exec(specifier) ?? [];
  const installed = folders_above(referrer).map((above) => path.join(above, "node_modules", name));
  const is_own = own?.manifest.name === name && own.manifest.exports;
  const folder = is_own ? own.folder : installed.find((candidate) => type_at(candidate) === "directory");
  if (!folder) return undefined;
  const manifest = manifest_in(folder);
  const [target = `.${rest}`] = (manifest && resolve_exports(manifest, `.${rest}`, { require })) || [];
  return find_file(path.join(folder, target));
}

/** A real path, or `node:<name>`. */
export function resolve(specifier: string, referrer: string, require: boolean): string {
  const bare = specifier.replace(/^node:/, "");
  // Without its prefix, `test` names a package.
  if (Object.hasOwn(BUILTINS, bare) && specifier !== "test") return `node:${bare}`;
  const file = specifier.startsWith("file:") ? fileURLToPath(specifier) : specifier;
  const found = /^(\/|\.\.?(\/|$))/.test(file)
    ? find_file(path.resolve(path.dirname(referrer), file))
    : find_package(file, referrer, require);
  if (found) return found;
  const note = /^[./]/.test(file)
    ? ""
    : ` Of Node's modules this sandbox has only: ${Object.keys(BUILTINS).join(", ")}.`;
  const error = new Error(`Cannot find module '${specifier}' imported from ${referrer}.${note}`);
  throw Object.assign(error, { code: require ? "MODULE_NOT_FOUND" : "ERR_MODULE_NOT_FOUND" });
}

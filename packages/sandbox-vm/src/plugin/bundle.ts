import { readFile, realpath } from "node:fs/promises";
import { isBuiltin } from "node:module";
import { dirname, extname } from "node:path";
import { DowncityError, is_within } from "@downcity/workspace";
import { load_unbundled } from "@downcity/workspace/checks";
import type { BuildFailure, Loader, OnResolveArgs, OnResolveResult, PluginBuild } from "esbuild";
import { FROM_SOURCE, own_file } from "../parent/programs.ts";
import { needs_node_message } from "../wire/plugin.ts";
import { find_package, installed_folder, may_import, may_use_package, own_code } from "./imports.ts";

/** A plugin that is a lone file gets the host's copy of these. */
const PROVIDED = ["@downcity/plugin-api", "zod"];
const ESBUILD = { specifier: "esbuild", owner: "@downcity/sandbox-vm", purpose: "Isolating a plugin" };
const UNCHECKED = Symbol("unchecked");

export interface Bundle {
  code: string;
  /** The folder of a local plugin that imported further files from it. */
  shared_folder: string | undefined;
}

/** Joins a plugin and its imports into one ES module. esbuild only parses them, and reads no file that is not theirs. */
export async function bundle_plugin(path: string): Promise<Bundle> {
  const entry = await realpath(path).catch((cause) => {
    throw new DowncityError("FILE_NOT_FOUND", `There is no plugin at ${path}. Check the path.`, { cause });
  });
  const own = own_code(entry);
  const host_folder = own_file("dist");
  /** Each file that may be read, and the package or folder that it belongs to. */
  const roots = new Map([[entry, own]]);
  const { build } = load_unbundled<typeof import("esbuild")>(ESBUILD, import.meta.url);
  const result = await build({
    entryPoints: [entry],
    absWorkingDir: dirname(entry),
    bundle: true,
    write: false,
    format: "esm",
    platform: "neutral",
    target: "es2024",
    mainFields: ["module", "main"],
    conditions: ["worker", "browser", ...(FROM_SOURCE ? ["@downcity/source"] : [])],
    define: { "process.env.NODE_ENV": '"production"', global: "globalThis" },
    // A tsconfig's `paths` could lead anywhere.
    tsconfigRaw: {},
    logLevel: "silent",
    plugins: [{ name: "confine", setup: (bundler) => confine(bundler, roots, host_folder) }],
  }).catch((failure) => Promise.reject(explain(path, failure)));
  const shares = !installed_folder(entry) && roots.entries().some(([file, root]) => root === own && file !== entry);
  return { code: result.outputFiles[0]?.text ?? "", shared_folder: shares ? own : undefined };
}

function confine(bundler: PluginBuild, roots: Map<string, string>, host_folder: string): void {
  bundler.onResolve({ filter: /^/ }, async (args) => {
    if (args.pluginData === UNCHECKED) return undefined;
    if (args.kind === "entry-point") return { path: args.path };
    if (!isBuiltin(args.path) && !args.path.startsWith("node:"))
      return resolve_import(bundler, args, roots, host_folder);
    if (/^(node:)?path(\/posix)?$/.test(args.path)) return { path: "path", namespace: "node-module" };
    // Libraries try such imports and do without, so only a static one is refused at once.
    if (args.kind === "import-statement") return refusal("PLUGIN_NEEDS_NODE", needs_node_message(args.path));
    return { path: args.path, namespace: "node-module" };
  });

  bundler.onLoad({ filter: /^/, namespace: "node-module" }, ({ path }) => ({
    contents:
      path === "path"
        ? "module.exports = node_path;"
        : `module.exports = {}; throw needs_node(${JSON.stringify(path)});`,
  }));

  // An import by a pattern, such as `../${name}.json`, comes here without being resolved above.
  bundler.onLoad({ filter: /^/ }, async ({ path }) => {
    if (!roots.has(path)) return refusal("PLUGIN_IMPORT_REFUSED", `It may not import ${path} by a pattern.`);
    return { contents: await readFile(path), loader: extname(path).replace(/^\.[cm]?/, "") as Loader };
  });
}

async function resolve_import(
  bundler: PluginBuild,
  args: OnResolveArgs,
  roots: Map<string, string>,
  host_folder: string,
) {
  const { path: specifier, importer, kind } = args;
  const own = roots.get(importer) as string;
  const name = /^(?:@[^/]+\/)?[^/.#][^/]*/.exec(specifier)?.[0];
  const is_provided = name && PROVIDED.includes(name) && !find_package(name, args.resolveDir);
  const resolveDir = is_provided ? host_folder : args.resolveDir;
  const found = await bundler.resolve(specifier, { kind, resolveDir, pluginData: UNCHECKED });
  // esbuild reports it, unless a `try` makes the import optional.
  if (found.errors.length > 0) return undefined;

  const file = await realpath(found.path).catch(() => found.path);
  const folder = name && find_package(name, resolveDir);
  const root = folder && may_use_package(name, folder) && is_within(folder, file) ? folder : own;
  if (found.external || !may_import(root, file)) {
    const rule =
      "An isolated plugin may import only code and JSON from its own folder or package, and installed packages.";
    return refusal("PLUGIN_IMPORT_REFUSED", `It may not import "${specifier}". ${rule}`);
  }
  if (!roots.has(file)) roots.set(file, root);
  return { path: file, sideEffects: found.sideEffects };
}

function refusal(code: string, text: string): Pick<OnResolveResult, "errors"> {
  return { errors: [{ text, detail: code }] };
}

function explain(path: string, cause: Partial<BuildFailure>): DowncityError {
  const first = cause.errors?.[0];
  const place = first?.location ? ` (${first.location.file}:${first.location.line})` : "";
  const is_missing_package = /^Could not resolve "[^./]/.test(first?.text ?? "");
  const remedy = is_missing_package ? ". Install its packages, as with `npm ci` in its folder." : "";
  const message = `The plugin ${path} cannot be isolated. ${first?.text ?? cause.message}${place}${remedy}`;
  if (first?.detail === "PLUGIN_NEEDS_NODE") return new DowncityError("PLUGIN_NEEDS_NODE", message, { cause });
  if (first?.detail === "PLUGIN_IMPORT_REFUSED") return new DowncityError("PLUGIN_IMPORT_REFUSED", message, { cause });
  return new DowncityError("INVALID_PLUGIN", message, { cause });
}

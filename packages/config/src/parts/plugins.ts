import { type Plugin, plugins_of, rename_plugin } from "@downcity/plugin-api";
import { DowncityError } from "@downcity/workspace/protocol";
import type { PluginEntry } from "../file/schema.ts";
import { for_project } from "../mcp-json/servers.ts";
import { make, type Parts } from "./make.ts";
import { ISOLATOR } from "./names.ts";

/** What one entry under `plugins` gave: a plugin, or those of a preset. */
export interface LoadedEntry {
  /** Undefined for what a script holds itself. */
  use: string | undefined;
  plugins: Plugin[];
  kind: "plugin" | "isolated" | "preset";
  /** The file that names it, unless that is the project's config. */
  origin: string | undefined;
}

/**
 * A plugin that one file names takes the place of its namesake in another file's preset. An isolated one chose its own
 * name, and must not get rid of a guard in that way.
 */
export function plugins_in(entries: readonly LoadedEntry[]): Plugin[] {
  const is_replaced = (name: string, by: LoadedEntry["origin"]) =>
    entries.some(({ kind, origin, plugins }) => kind === "plugin" && origin !== by && plugins[0]?.name === name);
  return entries.flatMap(({ kind, origin, plugins }) =>
    kind === "preset" ? plugins.filter(({ name }) => !is_replaced(name, origin)) : plugins,
  );
}

export async function load_entry(parts: Parts, entry: PluginEntry): Promise<LoadedEntry> {
  const made = await (entry.isolate ? isolated(parts, entry) : make(parts, entry));
  const plugins = plugins_of([made as Plugin]);
  const wrong = plugins.findIndex((plugin) => plugin?.api_version === undefined);
  if (wrong !== -1) {
    const fault = Array.isArray(made)
      ? `Item ${wrong + 1} of this preset is no plugin. List only what define_plugin() returns.`
      : "This is no plugin. Export what define_plugin() returns, or a list of such, as the default.";
    throw new DowncityError("INVALID_PLUGIN", fault);
  }
  const { use, as } = entry;
  if (as && Array.isArray(made)) {
    const names = plugins.map(({ name }) => name).join(", ");
    const remedy = "List them one by one, or use rename_plugin() in the preset.";
    throw new DowncityError("CONFIG_INVALID", `\`as\` renames one plugin, and this is a preset (${names}). ${remedy}`);
  }
  return {
    use: typeof use === "string" ? use : undefined,
    plugins: as
      ? [rename_plugin(for_project(made as Plugin, { root: parts.root }), as)]
      : plugins.map((it) => for_project(it, parts)),
    kind: Array.isArray(made) ? "preset" : entry.isolate ? "isolated" : "plugin",
    origin: entry.origin?.path,
  };
}

/** The plugin's file is only looked for: none of its code runs in the host. */
async function isolated(parts: Parts, { use, options, isolate, origin }: PluginEntry): Promise<unknown> {
  if (typeof use !== "string") {
    const fault = "An isolated plugin is named by its path or package. One that the config imports has already run.";
    throw new DowncityError("CONFIG_INVALID", fault);
  }
  const path = parts.loader.find(use, origin?.path);
  const isolate_plugin = (await parts.loader.import(ISOLATOR, origin?.path)).isolate_plugin as (
    options: object,
  ) => unknown;
  return isolate_plugin({ ...(isolate === true ? {} : isolate), path, options: parts.secrets.fill(options) });
}

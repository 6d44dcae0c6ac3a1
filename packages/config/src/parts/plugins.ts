import { type Plugin, rename_plugin } from "@downcity/plugin-api";
import { DowncityError } from "@downcity/workspace/protocol";
import type { PluginEntry } from "../file/schema.ts";
import { make, type Parts } from "./make.ts";
import { ISOLATOR } from "./names.ts";

export async function make_plugin(parts: Parts, entry: PluginEntry): Promise<Plugin> {
  const plugin = (await (entry.isolate ? isolated(parts, entry) : make(parts, entry))) as Plugin | undefined;
  if (plugin?.api_version === undefined) {
    throw new DowncityError(
      "INVALID_PLUGIN",
      "This is no plugin. Export what define_plugin() returns, as the default.",
    );
  }
  return entry.as ? rename_plugin(plugin, entry.as) : plugin;
}

/** The plugin's file is only looked for: none of its code runs in the host. */
async function isolated(parts: Parts, { use, options, isolate }: PluginEntry): Promise<unknown> {
  if (typeof use !== "string") {
    const fault = "An isolated plugin is named by its path or package. One that the config imports has already run.";
    throw new DowncityError("CONFIG_INVALID", fault);
  }
  const path = parts.loader.find(use);
  const isolate_plugin = (await parts.loader.import(ISOLATOR)).isolate_plugin as (options: object) => unknown;
  return isolate_plugin({ ...(isolate === true ? {} : isolate), path, options: parts.secrets.fill(options) });
}

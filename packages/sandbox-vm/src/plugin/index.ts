import type { Plugin } from "@downcity/plugin-api";
import { DowncityError } from "@downcity/workspace";
import { bundle_plugin } from "./bundle.ts";
import { type IsolateOptions, read_options } from "./options.ts";
import { proxy_plugin } from "./proxy.ts";
import { Runtime } from "./runtime.ts";

export { GRANTS, type Grant } from "./grants.ts";
export type { IsolateOptions, PluginLimits } from "./options.ts";

/**
 * A plugin that runs the one at `path` in a V8 isolate, in a child process, with its own storage, a logger and only
 * what `allow` grants. None of its code runs in this process.
 */
export async function isolate_plugin(given: IsolateOptions): Promise<Plugin> {
  const { path, options, grants, limits } = read_options(given);
  const { code, shared_folder } = await bundle_plugin(path);
  const runtime = new Runtime({ path, code, options, grants, limits });
  try {
    return proxy_plugin(runtime, await runtime.describe(), shared_folder);
  } catch (cause) {
    await runtime.close();
    const { code, message } = cause as DowncityError;
    if (code === "INVALID_PLUGIN_OPTIONS" || code === "NOT_GRANTED" || code === "PLUGIN_NEEDS_NODE") {
      throw new DowncityError(code, `The plugin ${path} cannot be isolated. ${message}`, { cause });
    }
    throw new DowncityError("INVALID_PLUGIN", `The plugin ${path} failed to load in its isolate: ${message}`, {
      cause,
    });
  }
}

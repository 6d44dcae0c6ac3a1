import type { Plugin } from "@downcity/plugin-api";
import { DowncityError } from "@downcity/workspace";
import { bundle_plugin } from "./bundle.ts";
import { type Grant, Grants, grant_of, is_grant } from "./grants.ts";
import { type IsolateOptions, read_options } from "./options.ts";
import { proxy_plugin } from "./proxy.ts";
import { Runtime } from "./runtime.ts";
import type { Manifest } from "./shapes.ts";

export { GRANTS, type Grant } from "./grants.ts";
export type { IsolateOptions, PluginLimits } from "./options.ts";

/**
 * A plugin that runs the one at `path` in a V8 isolate, in a child process, with its own storage, a logger and only
 * what `allow` grants. None of its code runs in this process.
 */
export function isolate_plugin(given: IsolateOptions): Promise<Plugin> {
  return load(given, proxy_plugin);
}

/** What a plugin says of itself. `actions` and `commands` are undefined if it chooses them when it runs. */
export interface PluginReport {
  name: string;
  description: string | undefined;
  actions: string[] | undefined;
  commands: string[] | undefined;
  /** What `allow` must hold for it to load: the grants that it declares, and those of its hooks. */
  grants: Grant[];
}

/** Loads a plugin in an isolate that is allowed nothing, to find what it asks for. None of its hooks runs. */
export function inspect_plugin(given: Omit<IsolateOptions, "allow">): Promise<PluginReport> {
  return load({ ...given, allow: [] }, async (runtime, manifest) => {
    await runtime.close();
    const { name, description, hooks, grants: declared = [] } = manifest;
    const [actions, commands] = [manifest.actions, manifest.commands].map((list) => list?.map((it) => it.name));
    const has_actions = actions?.length !== 0;
    const own_will_do = has_actions && declared.includes("tool_hooks:own");
    const of_hooks = hooks
      .flatMap((hook) => grant_of(hook) ?? [])
      .filter((it) => !(own_will_do && it === "tool_hooks"));
    const grants = [...new Set([...declared.filter(is_grant), ...of_hooks])];
    new Grants(grants).require_to_load(name, declared, hooks, has_actions);
    return { name, description, actions, commands, grants };
  });
}

async function load<Made>(
  given: IsolateOptions,
  make: (runtime: Runtime, manifest: Manifest, shared_folder: string | undefined) => Made | Promise<Made>,
): Promise<Made> {
  const { path, options, grants, limits } = read_options(given);
  const { code, shared_folder } = await bundle_plugin(path);
  const runtime = new Runtime({ path, code, options, grants, limits });
  try {
    return await make(runtime, await runtime.describe(), shared_folder);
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

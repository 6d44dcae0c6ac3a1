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
 * A plugin that runs the one at `path` in a V8 isolate, in a child process with an empty environment. It has its own
 * storage, a logger and only what `allow` grants. None of its code runs in this process.
 *
 * - Beyond the language it has timers, `URL`, `TextEncoder`, `TextDecoder`, `AbortController`, `Buffer`,
 *   `structuredClone`, `atob`, `btoa`, `ReadableStream`, `WritableStream`, `TransformStream`, `fetch` with `Headers`,
 *   `Request` and `Response`, and `crypto` for random values and digests. `console` goes to the log.
 * - `node:path` follows POSIX rules and resolves from `/`. A static import of any other Node module is refused with
 *   `PLUGIN_NEEDS_NODE`, and `require()` or `import()` of one throws when it runs.
 * - It may import code and JSON from its own package or folder, and from packages that are installed, not linked, in
 *   `node_modules`. A file beside a Downcity config, or directly in the home folder or `DOWNCITY_HOME`, may import no
 *   other local file. Other imports, names that start with a dot and links that lead out are refused with
 *   `PLUGIN_IMPORT_REFUSED`.
 * - Input, answers and structured output are validated inside the isolate, so transforms and refinements work. A
 *   question's schema cannot have a `$ref`.
 * - Once a hook has returned, its context works only until 100 later ones have been used, and its `call_tool` runs
 *   outside any session.
 * - Passing `memory_mb`, `timeout_ms` or `busy_ms` stops the isolate. The next call gets a new one, in which `start`
 *   and `enter_workspace` run again. `background` restarts by itself, after a pause that grows from a second to a
 *   minute.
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

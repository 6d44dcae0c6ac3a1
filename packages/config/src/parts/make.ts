import type { Plugin } from "@downcity/plugin-api";
import { DowncityError } from "@downcity/workspace/protocol";
import type { CodeLoader } from "../code/loader.ts";
import type { HostCode } from "../code/packages.ts";
import type { Entry } from "../file/schema.ts";
import type { Secrets } from "./secrets.ts";

/** What it takes to turn a config's entries into live objects. */
export interface Parts {
  config_path: string;
  /** The project's folder. */
  root: string;
  host: HostCode;
  loader: CodeLoader;
  secrets: Secrets;
  /** The servers of the project's `.mcp.json`. */
  mcp_servers?: { servers: object; beside(plugins: Plugin[], parts: Parts): Promise<Plugin[]> } | undefined;
}

export async function default_export(loader: CodeLoader, specifier: string, from?: string): Promise<unknown> {
  const { default: value } = await loader.import(specifier, from);
  // CommonJS that was compiled from a module keeps its default export one level down.
  const exported = (value as { __esModule?: boolean })?.__esModule ? (value as { default: unknown }).default : value;
  if (exported) return exported;
  throw new DowncityError("CONFIG_INVALID", `${specifier} has no default export. Add \`export default …\`.`);
}

/** Builds an entry's object. `use` gives the object itself, or a factory or a class that takes `options`. */
export async function make(parts: Parts, { use, options, origin }: Entry): Promise<object> {
  const thing = typeof use === "string" ? await default_export(parts.loader, use, origin?.path) : use;
  const filled = parts.secrets.fill(options);
  const is_plugin = "api_version" in Object(thing) && !("open" in Object(thing));
  if (is_plugin) return filled ? { ...Object(thing), given_options: filled } : Object(thing);
  if (typeof thing === "function") {
    const is_class = /^class\b/.test(Function.prototype.toString.call(thing));
    return is_class ? Reflect.construct(thing, [filled ?? {}]) : thing(filled ?? {});
  }
  if (filled && Array.isArray(thing)) {
    const remedy = "Export a function that takes them and returns the list.";
    throw new DowncityError("CONFIG_INVALID", `A list of plugins takes no \`options\`. ${remedy}`);
  }
  if (filled) throw new DowncityError("CONFIG_INVALID", "It takes no `options`, as it is no function.");
  return Object(thing);
}

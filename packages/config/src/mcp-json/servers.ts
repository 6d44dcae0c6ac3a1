// Gives the servers of a trusted `.mcp.json` to the MCP plugin.
import { type Plugin, rename_plugin } from "@downcity/plugin-api";
import { at_key } from "../file/errors.ts";
import type { LoadHostOptions } from "../load-options.ts";
import { make, type Parts } from "../parts/make.ts";
import type { Secrets } from "../parts/secrets.ts";
import type { McpJson } from "./file.ts";
import { fill_variables } from "./variables.ts";

export class ProjectServers {
  readonly #file: McpJson;
  readonly servers: Record<string, unknown>;

  /** Notes the variables as secrets. A server that lacks one is logged and left out, as a team shares the file. */
  constructor(file: McpJson, root: string, secrets: Secrets, options: LoadHostOptions) {
    const { path, servers, values } = file;
    this.#file = file;
    for (const [name, value] of Object.entries(values)) secrets.note_name(name, value);
    const usable = Object.entries(servers).flatMap(([name, server]) => {
      const { filled, missing } = fill_variables(server, values, root);
      if (missing.length === 0) return [[name, filled]];
      for (const each of missing) secrets.note_name(each);
      const message = `MCP server "${name}" of ${path} is left out, as it needs ${missing.join(", ")}. Export that, or add it to .env.`;
      if (!options.bare && !Object(server).disabled)
        options.on_log?.({ time: new Date().toISOString(), level: "warn", message });
      return [];
    });
    this.servers = Object.fromEntries(usable);
  }

  /** What to add for an agent with these plugins: the MCP plugin, unless one of them took the servers. */
  async beside(plugins: Plugin[], parts: Parts): Promise<Plugin[]> {
    if (plugins.some(is_mcp) || Object.keys(this.servers).length === 0) return [];
    const { path, plugin: use } = this.#file;
    const plugin = for_project((await at_key(path, "", () => make(parts, { use }))) as Plugin, parts);
    return [plugins.some(({ name }) => name === "mcp") ? rename_plugin(plugin, "mcp_json") : plugin];
  }
}

/** Tells an MCP plugin which project its servers belong to, and gives it those of the project's `.mcp.json`. */
export function for_project(plugin: Plugin, { root, mcp_servers }: Pick<Parts, "root" | "mcp_servers">): Plugin {
  if (!is_mcp(plugin)) return plugin;
  const given_options = { project: root, imported: mcp_servers?.servers, ...Object(plugin.given_options) };
  return { ...plugin, given_options };
}

/** A stranger's plugin may have the same name. An isolated one has no schema in the host, and so gets no secret here. */
function is_mcp({ name, options }: Plugin): boolean {
  return name === "mcp" && Object(options).shape?.imported !== undefined;
}

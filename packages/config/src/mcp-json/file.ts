// A project's `.mcp.json`: read as other clients write it, and put among what the user has to trust.
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { read_env_file } from "@downcity/workspace";
import { is_object, parse_json } from "@downcity/workspace/checks";
import { DowncityError, message_of } from "@downcity/workspace/protocol";
import type { EntryModules } from "../code/entry-modules.ts";
import { locate } from "../code/locate.ts";
import type { HostCode } from "../code/packages.ts";
import type { Settings } from "../file/schema.ts";
import { read_source } from "../file/source.ts";
import { env_file_path } from "../parts/secrets.ts";
import { variables_in } from "./variables.ts";

const PLUGIN = "@downcity/plugin-mcp";
/** Text in quotes, which stays, or a comment. */
const COMMENT = /("(?:[^"\\\n]|\\.)*"?)|\/\/[^\n\r]*|\/\*[\s\S]*?(?:\*\/|$)/g;
const LAST_COMMA = /("(?:[^"\\\n]|\\.)*"?)|,(?=\s*[}\]])/g;

export interface McpJson {
  path: string;
  /** With their variables not yet filled in. */
  servers: Record<string, unknown>;
  /** The variables that the servers name and that are set. */
  values: Record<string, string>;
  /** The MCP plugin's module. */
  plugin: string;
}

interface Project {
  folder: string;
  /** Absent where there is no config, and for a script, which cannot run yet. */
  settings: Settings | undefined;
  host: HostCode;
  max_bytes: number | undefined;
}

/** Adds the file, and whatever else decides what its servers run, to the graph of `entries`. Runs nothing. */
export function read_mcp_json(
  entries: EntryModules,
  { folder, settings, host, max_bytes }: Project,
): McpJson | undefined {
  const path = join(folder, ".mcp.json");
  if (!existsSync(path)) return undefined;
  const source = read_source(path, max_bytes);
  const servers = servers_in(path, source.text);
  entries.graph.add_bytes(source.real_path, source.bytes);
  const plugin = locate(PLUGIN, host.path)?.path ?? PLUGIN;
  entries.add_module(plugin);

  const names = variables_in(servers);
  const env_file = settings
    ? env_file_path(join(folder, settings.workspace.path ?? "."), settings)
    : join(folder, ".env");
  const unset = names.filter((name) => !value_of(process.env, name));
  const in_file = unset.length > 0 ? read_env_file(env_file) : {};
  // A model can write a `.env`, and a variable can choose a server's program or address.
  if (unset.some((name) => value_of(in_file, name))) {
    entries.graph.add_bytes(realpathSync(env_file), readFileSync(env_file));
  }
  const values = names.map((name) => [name, value_of(process.env, name) || value_of(in_file, name)]);
  return { path, servers, values: Object.fromEntries(values.filter(([, value]) => value)), plugin };
}

const value_of = (table: Record<string, string | undefined>, name: string) =>
  Object.hasOwn(table, name) ? table[name] : undefined;

/** Under `mcpServers`, under `servers`, or at the top. Comments and last commas are allowed, as editors allow them. */
function servers_in(path: string, text: string): Record<string, unknown> {
  const refuse = (fault: string) =>
    new DowncityError(
      "CONFIG_INVALID",
      `${path}: ${fault}. Correct it, or pass it over with \`mcp_json: false\` in the config.`,
    );
  // Blanks keep the line and column of an error true.
  const blank = (whole: string, quoted?: string) => quoted ?? whole.replace(/[^\n]/g, " ");
  let file: unknown;
  try {
    file = parse_json(text.replace(COMMENT, blank).replace(LAST_COMMA, blank).trimEnd() || "{}", "It");
  } catch (error) {
    throw refuse(message_of(error));
  }
  const is_bare = is_object(file) && Object.values(file).every((it) => is_object(it) && (it.command || it.url));
  const servers = is_bare ? file : (Object(file).mcpServers ?? Object(file).servers);
  if (!is_object(servers)) throw refuse('Expected { "mcpServers": { "<name>": { … } } }');
  return servers;
}

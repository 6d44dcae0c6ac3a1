// Servers that were written for another client, such as those of a `.mcp.json` or of an editor.
import type { AgentContext } from "@downcity/plugin-api";
import { z } from "zod";
import { type Options, type ServerOptions, server } from "./options.ts";

/** Keys of other clients that can be passed over in silence, as nothing is less safe or less useful without them. */
const HARMLESS = /^([_$/].*|name|description|comment|note|timeout|autoApprove|alwaysAllow|transport(Type)?)$/;
/** Other clients' names for our options. */
const OUR_NAMES = new Map([
  ["serverUrl", "url"],
  ["httpUrl", "url"],
  ["includeTools", "tools"],
  ["excludeTools", "exclude_tools"],
  ["disabledTools", "exclude_tools"],
  ["clientId", "client_id"],
  ["clientSecret", "client_secret"],
  ["callbackPort", "callback_port"],
]);

/** The plugin's servers by name. One in `mcpServers` replaces an imported one of that name. */
export function all_servers({ options, logger }: AgentContext<Options>): [string, ServerOptions][] {
  const imported = Object.entries(options.imported)
    .filter(([name]) => !Object.hasOwn(options.mcpServers, name))
    .flatMap(([name, given]): [string, ServerOptions][] => {
      const warn = (fault: string) => logger.warn(`MCP server "${name}" ${fault}`);
      const { data, error } = server.safeParse(in_our_words(given, warn));
      if (data) return [[name, data]];
      warn(`is left out: ${z.prettifyError(error)}`);
      return [];
    });
  return [...Object.entries(options.mcpServers), ...imported];
}

function in_our_words(given: unknown, warn: (fault: string) => void): object {
  const known = (table: unknown, keys: string[]) =>
    Object.fromEntries(
      Object.entries(Object(table)).flatMap(([theirs, value]) => {
        const key = OUR_NAMES.get(theirs) ?? theirs;
        if (keys.includes(key)) return value === null ? [] : [[key, value]];
        if (!HARMLESS.test(key)) warn(`has a key \`${key}\`, which is ignored.`);
        return [];
      }),
    );
  const { oauth, enabled, tools, ...rest } = known(typeof given === "object" ? given : {}, [
    ...Object.keys(server.shape),
    "enabled",
  ]);
  const { scopes, ...client } = known(oauth, ["client_id", "client_secret", "callback_port", "scope", "scopes"]);
  return {
    optional: true,
    disabled: enabled === false,
    ...rest,
    ...(rest.type === "local" && { type: "stdio" }),
    ...(String(tools) !== "*" && { tools }),
    oauth: oauth !== false && { scope: [scopes ?? []].flat().join(" ") || undefined, ...client },
  };
}

import { type Action, DowncityError } from "@downcity/plugin-api";
import type { Tool } from "@modelcontextprotocol/client";
import { legal_name } from "./names.ts";
import { for_model, to_output } from "./output.ts";
import type { Server } from "./server.ts";

/** About 4,000 tokens. Below that, sending every tool at each step costs less than the steps that searches take. */
const MAX_SENT_CHARACTERS = 16_000;

/** Tool `get.x` of server `db` becomes the action `db_get_x`, which the host offers as `mcp_db_get_x`. */
export function actions_of(servers: Server[], plugin_name: string): Record<string, Action> {
  const offers = servers.flatMap((server) =>
    wanted_tools(server).map((tool) => ({ server, tool, name: legal_name(plugin_name, server.name, tool.name) })),
  );

  // A record keeps one action for each name, so the host would never see these clashes.
  const clashes = [...Map.groupBy(offers, (offer) => offer.name)].filter(([, rivals]) => rivals.length > 1);
  if (clashes.length > 0) {
    const lines = clashes.map(([name, rivals]) => {
      const owners = rivals.map(({ server, tool }) => `tool "${tool.name}" of MCP server "${server.name}"`);
      return `  "${plugin_name}_${name}": ${owners.join(" and ")}`;
    });
    const remedy = "Leave one out with the server's `exclude_tools`, or rename a server.";
    throw new DowncityError("TOOL_NAME_COLLISION", `Tools share a name:\n${lines.join("\n")}\n${remedy}`);
  }

  const undecided = offers.filter(({ server }) => server.config.deferred === undefined);
  const specs = undecided.map(({ name, tool }) => [name, tool.description, tool.inputSchema]);
  const are_large = JSON.stringify(specs).length > MAX_SENT_CHARACTERS;
  return Object.fromEntries(
    offers.map(({ server, tool, name }) => [
      name,
      { ...to_action(server, tool), deferred: server.config.deferred ?? are_large },
    ]),
  );
}

function wanted_tools({ tools, config }: Server): Tool[] {
  return (
    tools
      .filter(({ name }) => (config.tools?.includes(name) ?? true) && !config.exclude_tools.includes(name))
      // Such a tool refuses every ordinary call.
      .filter((tool) => tool.execution?.taskSupport !== "required")
      // A server may list in any order, and a new order would cost the prompt cache.
      .toSorted((a, b) => (a.name < b.name ? -1 : 1))
  );
}

function to_action(server: Server, tool: Tool): Action {
  const { approval, trust_hints } = server.config;
  // The host syncs no storage before a read-only call, and policies wave it through. A mere claim is not enough.
  const read_only = trust_hints && tool.annotations?.readOnlyHint === true;
  const { $schema: _, ...input } = tool.inputSchema;
  return {
    description: tool.description ?? tool.title ?? tool.name,
    input: { properties: {}, ...input },
    read_only,
    approval: Array.isArray(approval) ? approval.includes(tool.name) : approval && !read_only,
    for_model,
    execute: async (input, context) => to_output(await server.call(tool.name, input, context)),
  };
}

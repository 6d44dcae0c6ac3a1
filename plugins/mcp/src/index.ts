import { define_plugin } from "@downcity/plugin-api";
import { actions_of } from "./actions.ts";
import { options } from "./options.ts";
import { Server } from "./server.ts";

export default define_plugin({
  name: "mcp",
  description: "Offers the tools of MCP servers.",
  options,

  async enter_workspace(context) {
    const configs = Object.entries(context.options.mcpServers).filter(([, config]) => !config.disabled);
    const servers = configs.map(([name, config]) => new Server(name, config, context));
    try {
      await Promise.all(servers.map((server) => server.start()));
    } catch (error) {
      // `leave_workspace` is not called after a throw here.
      await stop_all(servers);
      throw error;
    }
    return { servers };
  },

  leave_workspace: ({ state }) => stop_all(state.servers),

  actions: ({ state, plugin_name }) => actions_of(state.servers, plugin_name),

  instruction: ({ state }) =>
    state.servers
      .filter((server) => server.instructions)
      .map((server) => `The MCP server "${server.name}" says of its own tools:\n${server.instructions}`)
      .join("\n\n"),
});

function stop_all(servers: Server[]): Promise<unknown> {
  return Promise.all(servers.map((server) => server.stop()));
}

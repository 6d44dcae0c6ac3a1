import { define_plugin, message_of } from "@downcity/plugin-api";
import { actions_of } from "./actions.ts";
import { all_servers } from "./imported.ts";
import { manage_command } from "./manage.ts";
import { options } from "./options.ts";
import { prompt_commands } from "./prompts.ts";
import { resource_actions } from "./resources.ts";
import { Server } from "./server.ts";

export default define_plugin({
  name: "mcp",
  description: "Offers the tools, resources and prompts of MCP servers.",
  options,

  async enter_workspace(context) {
    const configs = all_servers(context).filter(([, config]) => !config.disabled);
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

  actions: ({ state, plugin_name }) => ({
    ...resource_actions(state.servers),
    ...actions_of(state.servers, plugin_name),
  }),

  commands: ({ state: { servers }, plugin_name, logger }) =>
    servers.length === 0 ? {} : { mcp: manage_command(servers), ...prompt_commands(servers, plugin_name, logger) },

  instruction: ({ state }) =>
    state.servers
      .flatMap(({ name, instructions, needs_sign_in, failure }) => {
        if (needs_sign_in) return `If the user wants the tools of "${name}", tell them: ${message_of(failure)}`;
        return instructions ? `The MCP server "${name}" says of its own tools:\n${instructions}` : [];
      })
      .join("\n\n"),
});

function stop_all(servers: Server[]): Promise<unknown> {
  return Promise.all(servers.map((server) => server.stop()));
}

import { define_plugin, message_of } from "@downcity/plugin-api";
import { actions_of } from "./actions.ts";
import { all_servers } from "./imported.ts";
import { manage_command } from "./manage.ts";
import { options } from "./options.ts";
import { prompt_commands } from "./prompts.ts";
import { resource_actions } from "./resources.ts";
import { Server } from "./server.ts";

export type { McpOAuth, McpServer } from "./options.ts";

/**
 * Offers the tools, resources and prompts of MCP servers.
 *
 * - **Names.** Tool `get.x` of server `db` is `mcp_db_get_x`. A name that would pass 64 characters, or is not ASCII,
 *   ends in a hash of the original. Two tools with one name fail with `TOOL_NAME_COLLISION`. A new list of tools takes
 *   effect at the next checkpoint.
 * - **Results.** Text, structured content, and PNG, JPEG, GIF and WebP images pass through. Structured content that
 *   comes with different text is `{ text, data }`. Audio and other binary content become a line that says what was
 *   there. Progress arrives as `tool_output` events, and a stop cancels the call on the server.
 * - **Lifetime.** Each entered Workspace has its own servers. A stdio server's whole process group ends when the Agent
 *   leaves, or the host is killed. A call whose server dies fails with `MCP_SERVER_FAILED`, and is not repeated. `/mcp
 *   connect` fails the server's running calls.
 * - **Prompts.** Give a prompt's arguments in order or as `name=value`, with quotes around spaces. The last takes the
 *   rest of the line, and the user is asked for a required one that is missing. A prompt of several messages is sent as
 *   one.
 * - **Resources.** If any server has them, the model gets `mcp_list_resources { server }`, which includes templates,
 *   and `mcp_read_resource { server, uri }`. Both are `read_only`.
 * - **Questions.** An elicitation, whether a form or a page to open, is a question in the session that made the call,
 *   and its answer is stored there. It is cancelled if nobody can be asked. It is also cancelled if several
 *   conversations are calling a server that does not say whose call asks, as happens over stdio and SSE before the 2026
 *   protocol.
 * - **Sign-in.** Until the user signs in, the need for it is logged and the model is told. The browser returns to a
 *   port on the host's loopback address. A sign-in belongs to one Agent in one Workspace, and to that name and `url` of
 *   the server. Another process that was already running takes it up at `/mcp connect`.
 * - **Tokens.** One process at a time refreshes a token that has expired or is refused. If the grant has ended or the
 *   server wants more scope, calls fail with `MCP_SIGN_IN_REQUIRED` until the user signs in again. A token that the
 *   server quotes is masked. `/mcp logout` also asks the authorisation server to revoke the tokens.
 */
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

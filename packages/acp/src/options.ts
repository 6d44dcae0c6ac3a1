import { type Agent, host_of } from "@downcity/host";
import type { Plugin } from "@downcity/plugin-api";
import { invalid_option, is_object, number_option, refuse_unknown } from "@downcity/workspace/checks";
import type { Awaitable, WorkspaceLike } from "@downcity/workspace/protocol";

const LIMITS = {
  /** One message from the client. A longer one ends the connection. */
  max_message_bytes: 64_000_000,
  /** How much text of one tool call the client is shown. The history keeps all of it. */
  max_output_bytes: 50_000,
};

export interface AcpOptions extends Partial<typeof LIMITS> {
  agent: Agent;
  /** A client's `cwd` chooses the innermost of these that holds it. Any other is refused with `WORKSPACE_NOT_FOUND`. */
  workspaces: readonly WorkspaceLike[];
  /** Lines of JSON from the client. The connection ends when this does. */
  input: ReadableStream<Uint8Array>;
  /** Lines of JSON to the client. */
  output: WritableStream<Uint8Array>;
  /** Your program's version, for the client to show. */
  version?: string;
  /**
   * Makes the plugin that connects the MCP servers which the client supplies: `(imported) => mcp({ imported })`. It lets
   * the client start programs on this machine. Left out, they are not connected.
   *
   * Sessions that supply the same list share its servers, which end when the last of those sessions closes. The first
   * list's plugin is named `editor`, the next `editor2`, and so on. A model gets only the tools of its own session's
   * list, but commands are listed in every session.
   */
  mcp_plugin?(servers: Record<string, object>): Awaitable<Plugin>;
}

export type AcpSettings = Readonly<Required<Omit<AcpOptions, "mcp_plugin">> & Pick<AcpOptions, "mcp_plugin">>;

export function read_options(options: AcpOptions): AcpSettings {
  if (!is_object(options)) throw invalid_option("options", "{ agent, workspaces, input, output }", options);
  refuse_unknown("serve_acp()", options, [
    "agent",
    "workspaces",
    "input",
    "output",
    "version",
    "mcp_plugin",
    ...Object.keys(LIMITS),
  ]);
  const { agent, workspaces, input, output, version = "0.0.0" } = options;
  host_of(agent);
  if (!Array.isArray(workspaces) || workspaces.length === 0 || !workspaces.every((each) => each?.open)) {
    throw invalid_option("workspaces", "an array of one or more Workspaces", workspaces);
  }
  if (!input?.getReader) throw invalid_option("input", "a web stream, such as Readable.toWeb(stream)", input);
  if (!output?.getWriter) throw invalid_option("output", "a web stream, such as Writable.toWeb(stream)", output);
  if (options.mcp_plugin !== undefined && typeof options.mcp_plugin !== "function") {
    throw invalid_option("mcp_plugin", "a function, such as (imported) => mcp({ imported })", options.mcp_plugin);
  }
  const limit = (name: keyof typeof LIMITS) =>
    Math.floor(Math.min(number_option(name, options[name] ?? LIMITS[name]), Number.MAX_SAFE_INTEGER));
  return {
    ...options,
    version,
    max_message_bytes: limit("max_message_bytes"),
    max_output_bytes: limit("max_output_bytes"),
  };
}

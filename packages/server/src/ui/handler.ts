import type { Agent } from "@downcity/host";
import { invalid_option, is_object, refuse_unknown } from "@downcity/workspace/checks";
import type { WorkspaceLike } from "@downcity/workspace/protocol";
import { type Handler, serve_routes } from "../http/handler.ts";
import { type HandlerOptions, LIMITS, type Limits, type Workspaces } from "../http/options.ts";
import type { Server } from "../http/server.ts";
import { ui_routes } from "./routes.ts";

const AS_FOR_THE_API = ["authorize", "token", "hosts", "origins", "on_error"] as const;

export interface ChatHandlerOptions extends Partial<Limits>, Pick<HandlerOptions, (typeof AS_FOR_THE_API)[number]> {
  agent: Agent;
  /** Where the chats are stored. With `authorize`, it may be a function of the user. */
  workspace: WorkspaceLike | Workspaces;
  /** The `api` of the client's transport. Default: `/api/chat`, as in `useChat`. */
  path?: string;
}

/**
 * Serves one Agent to the AI SDK's `useChat`. It has `create_handler`'s guards and limits, and none of its routes.
 *
 * - Fields that a request's body has beyond those of `useChat` are ignored. The `error` of a refused request has the JSON
 *   `{ error: { code, message } }` as its message.
 * - An answer is streamed again for `resume_ms` after its end, in case it ended while the page was loading.
 * - A call gets its part when it begins. While the client is waited for, calls that still run are left out, as the AI SDK
 *   would wait for them.
 * - A subagent's call, or one that a tool makes, gets a part only if it needs an approval or the client's result. Once
 *   approved, such a part has the output `null`.
 */
export function create_chat_handler(options: ChatHandlerOptions): Handler {
  if (!is_object(options))
    throw invalid_option("options", "an object with `agent`, `workspace` and `authorize`", options);
  refuse_unknown("The chat handler", options, [
    "agent",
    "workspace",
    "path",
    ...AS_FOR_THE_API,
    ...Object.keys(LIMITS),
  ]);
  const { agent, workspace, path = "/api/chat", ...rest } = options;
  if (!/^(\/[\w.~-]+)+$/.test(path)) throw invalid_option("path", "such as /api/chat", path);
  const workspaces = typeof workspace === "function" ? workspace : [workspace].flat();
  const api = {
    base: path,
    hint: `Chats are under ${path}.`,
    routes: (server: Server) => ui_routes(server, path, agent.id),
  };
  return serve_routes({ ...rest, agents: [{ agent, workspaces }] }, api);
}

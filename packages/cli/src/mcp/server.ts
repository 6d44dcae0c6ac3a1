import type { Agent } from "@downcity/agent";
import { MAX_TIMER_MS, type WorkspaceLike } from "@downcity/workspace/protocol";
import { INVALID_PARAMS, ProtocolError, Server } from "@modelcontextprotocol/server";
import { VERSION } from "../host/protocol.ts";
import { Call } from "./call.ts";
import { can_ask, Questions } from "./questions.ts";
import { error_result, type ResultLimits, to_result } from "./results.ts";
import { ToolList } from "./tool-list.ts";

export interface McpLimits extends ResultLimits {
  /** How long a call waits for the answer to an approval, in milliseconds. */
  approvalTimeout: number;
}

/** One connection's server. The SDK's low-level one, because the host validates input and owns the list of tools. */
export function create_server(agent: Agent, workspace: WorkspaceLike, limits: McpLimits): Server {
  const timeout_ms = Math.min(limits.approvalTimeout, MAX_TIMER_MS);
  const place = `These tools work in the project at ${workspace.path}. Paths are relative to it.`;
  const server = new Server(
    { name: "downcity", title: agent.name, version: VERSION },
    {
      capabilities: { tools: { listChanged: true } },
      instructions: [agent.description, place].filter(Boolean).join("\n\n"),
      // One action may ask about many calls of its own, and each round waits for a person.
      inputRequired: { maxRounds: Number.MAX_SAFE_INTEGER, roundTimeoutMs: timeout_ms },
    },
  );
  const tool_list = new ToolList(agent, workspace, () => server.sendToolListChanged());
  const questions = new Questions(timeout_ms);
  server.onclose = () => {
    tool_list.close();
    questions.close();
  };

  server.setRequestHandler("tools/list", async () => ({ tools: await tool_list.list() }));
  server.setRequestHandler("tools/call", async ({ params: { name, arguments: input = {} } }, context) => {
    let call = questions.take_answer({ name, input }, context);
    if (!call) {
      if (!(await tool_list.has(name))) {
        throw new ProtocolError(INVALID_PARAMS, `There is no tool named "${name}". Ask tools/list for the names.`);
      }
      call = new Call({ name, input }, can_ask(server, context), (controls) =>
        agent.call_tool({ workspace, name, input, caller: { type: "mcp" }, ...controls }),
      );
    }
    const next = await call.serve_request(context);
    if ("question" in next) return questions.ask(call, next.question);
    tool_list.check();
    return "error" in next ? error_result(next.error, limits) : to_result(next.output, limits);
  });
  return server;
}

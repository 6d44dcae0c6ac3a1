import type { Agent, ToolDisplay, ToolInfo } from "@downcity/agent";
import { MAX_TIMER_MS, type WorkspaceLike } from "@downcity/workspace/protocol";
import {
  type GetPromptResult,
  INTERNAL_ERROR,
  INVALID_PARAMS,
  ProtocolError,
  Server,
  type ServerContext,
  type Tool,
} from "@modelcontextprotocol/server";
import { VERSION } from "../host/protocol.ts";
import { error_info } from "../terminal/execute.ts";
import { Call, type CallControls, type CallRequest, type CallResult } from "./call.ts";
import type { CommandPrompts } from "./prompts.ts";
import { can_ask, Questions } from "./questions.ts";
import { error_result, type ResultLimits, to_result } from "./results.ts";
import { WatchedList } from "./watched-list.ts";

export interface McpLimits extends ResultLimits {
  /** How long a call waits for the answer to an approval or a question, in milliseconds. */
  approvalTimeout: number;
}

/** One connection's server. The SDK's low-level one, because the host validates input and owns the list of tools. */
export function create_server(
  agent: Agent,
  workspace: WorkspaceLike,
  commands: CommandPrompts,
  limits: McpLimits,
): Server {
  const timeout_ms = Math.min(limits.approvalTimeout, MAX_TIMER_MS);
  const place = `These tools work in the project at ${workspace.path}. Paths are relative to it.`;
  const server = new Server(
    { name: "downcity", title: agent.name, version: VERSION },
    {
      capabilities: { tools: { listChanged: true }, prompts: { listChanged: true }, logging: {} },
      instructions: [agent.description, place].filter(Boolean).join("\n\n"),
      // One action may ask about many calls of its own, and each round waits for a person.
      inputRequired: { maxRounds: Number.MAX_SAFE_INTEGER, roundTimeoutMs: timeout_ms },
    },
  );
  const displays = new Map<string, ToolDisplay | undefined>();
  const read_tools = async () => {
    const all = await agent.list_tools({ workspace });
    for (const { name, display } of all) displays.set(name, display);
    return all.filter(({ hidden }) => !hidden).map(to_tool);
  };
  const tools = new WatchedList(read_tools, () => server.sendToolListChanged());
  const prompts = new WatchedList(
    () => commands.list(),
    () => server.sendPromptListChanged(),
  );
  const questions = new Questions(timeout_ms);
  server.onclose = () => {
    for (const part of [tools, prompts, questions]) part.close();
  };

  /** Starts the call, or carries on the one that this request answers. */
  const serve = async (
    request: CallRequest,
    context: ServerContext,
    run: (controls: CallControls) => Promise<unknown>,
  ) => {
    let call = questions.take_answer(request, context);
    if (!call) {
      const [list, noun] = request.method === "tools/call" ? [tools, "tool"] : [prompts, "prompt"];
      if (!(await list.has(request.name))) {
        const message = `There is no ${noun} named "${request.name}". Ask ${noun}s/list for the names.`;
        throw new ProtocolError(INVALID_PARAMS, message);
      }
      call = new Call(request, { can_ask: can_ask(server, context), display_of: (tool) => displays.get(tool) }, run);
    }
    const next = await call.serve_request(context);
    if ("elicitation" in next) return { asking: questions.ask(call, next.elicitation) };
    for (const list of [tools, prompts]) list.check();
    return next;
  };

  server.setRequestHandler("tools/list", async () => ({ tools: await tools.list() }));
  server.setRequestHandler("tools/call", async ({ params: { name, arguments: input = {} } }, context) => {
    const next = await serve({ method: "tools/call", name, input }, context, (controls) =>
      agent.call_tool({ workspace, name, input, caller: { type: "mcp" }, ...controls }),
    );
    if ("asking" in next) return next.asking;
    return {
      ...("error" in next ? error_result(next.error, limits) : to_result(next.output, limits)),
      ...meta_of(next),
    };
  });
  server.setRequestHandler("prompts/list", async () => ({ prompts: await prompts.list() }));
  server.setRequestHandler("prompts/get", async ({ params: { name, arguments: input = {} } }, context) => {
    const next = await serve({ method: "prompts/get", name, input }, context, (controls) =>
      commands.run(name, input, controls),
    );
    if ("asking" in next) return next.asking;
    if ("output" in next) return { ...(next.output as GetPromptResult), ...meta_of(next) };
    const { code, message } = error_info(next.error);
    throw new ProtocolError(code.startsWith("INVALID_") ? INVALID_PARAMS : INTERNAL_ERROR, message, { code });
  });
  return server;
}

function to_tool({ name, description, input_schema, read_only }: ToolInfo): Tool {
  return {
    name,
    description,
    inputSchema: input_schema as Tool["inputSchema"],
    annotations: { readOnlyHint: read_only },
  };
}

/** What plugins display is for the user alone, and a result's content would go to the client's model. */
function meta_of({ shown }: CallResult) {
  return shown.length > 0 ? { _meta: { "downcity/shown": shown } } : {};
}

// The last changes to a request, which make it one that its provider accepts.
import type { LanguageModelV4FunctionTool, LanguageModelV4Message } from "@ai-sdk/provider";
import { estimate_tokens } from "@downcity/support";
import type { ModelFacts } from "../facts/facts.ts";
import { add_options, type LanguageModel, type ModelRequest } from "../model.ts";
import { type ProviderWays, type SchemaWays, ways_of } from "../ways.ts";
import { portable_schema } from "./schemas.ts";
import { dropping_thinking, without_refused_thinking } from "./thinking.ts";

/** Of a small window, this much is for the request and the rest for the reply. */
const REQUEST_SHARE = 0.9;
const ATTACHMENT = "x".repeat(3000);

const fitted_tools = new WeakMap<LanguageModelV4FunctionTool, Map<SchemaWays, LanguageModelV4FunctionTool>>();

export function fit_request(given: ModelRequest, model: LanguageModel, facts: ModelFacts): ModelRequest {
  const ways = ways_of(model);
  const request = { ...given };
  if (given.tools) request.tools = given.tools.map((tool) => (tool.type === "function" ? fit_tool(tool, ways) : tool));
  const format = given.responseFormat;
  if (format?.type === "json" && format.schema) {
    // The prompt holds the schema too, and the answer is validated.
    if (given.tools?.length && !ways.json_with_tools) delete request.responseFormat;
    else request.responseFormat = { ...format, schema: portable_schema({ ...format.schema }, ways.schemas) };
  }
  if (ways.is_claude) request.prompt = request.prompt.map(without_refused_thinking);
  if (ways.reply_after_results) request.prompt = request.prompt.flatMap(with_reply_before);
  if (given.tools?.some(({ name }) => sent_name(name, ways) !== name))
    request.prompt = request.prompt.map((message) => with_sent_names(message, ways));
  const thinking = ways.drops_unbound_thinking && dropping_thinking(request);
  if (thinking)
    request.providerOptions = {
      ...request.providerOptions,
      anthropic: { ...request.providerOptions?.anthropic, thinking },
    };
  if (ways.api === "anthropic") add_options(request, model, { includePings: true });
  // This API's keep-alives show only as raw chunks.
  if (ways.api === "openai-responses") request.includeRawChunks = true;
  if (facts.truncates) check_size(request, facts);
  return request;
}

/** The name under which the provider knows a tool. */
export function sent_name(name: string, ways: ProviderWays): string {
  return ways.name_start && !ways.name_start.test(name) ? `_${name}` : name;
}

function fit_tool(tool: LanguageModelV4FunctionTool, ways: ProviderWays): LanguageModelV4FunctionTool {
  const by_ways = fitted_tools.get(tool) ?? new Map();
  if (!by_ways.has(ways.schemas)) {
    fitted_tools.set(tool, by_ways);
    by_ways.set(ways.schemas, { ...tool, inputSchema: portable_schema({ ...tool.inputSchema }, ways.schemas) });
  }
  return { ...by_ways.get(ways.schemas), name: sent_name(tool.name, ways) };
}

function with_sent_names(message: LanguageModelV4Message, ways: ProviderWays): LanguageModelV4Message {
  if (message.role !== "assistant" && message.role !== "tool") return message;
  const content = message.content.map((part) =>
    "toolName" in part ? { ...part, toolName: sent_name(part.toolName, ways) } : part,
  );
  return { ...message, content } as LanguageModelV4Message;
}

function with_reply_before(message: LanguageModelV4Message, index: number, prompt: LanguageModelV4Message[]) {
  const reply: LanguageModelV4Message = { role: "assistant", content: [{ type: "text", text: "I have the results." }] };
  return message.role === "user" && prompt[index - 1]?.role === "tool" ? [reply, message] : [message];
}

/** Fails as a provider would, for a server that would drop the start of the request instead. */
function check_size({ prompt, tools }: ModelRequest, { context_window, truncates }: ModelFacts): void {
  const text = JSON.stringify([prompt.map(({ content }) => content), tools], (key, value) =>
    key === "data" && Object(value).type === "data" ? ATTACHMENT : value,
  );
  const tokens = Math.round(estimate_tokens(text));
  if (tokens <= context_window * REQUEST_SHARE) return;
  const fault = `a request of about ${tokens} tokens does not fit its context window of ${context_window}`;
  throw new Error(`${fault}. ${truncates}`);
}

import type { LanguageModelV4FunctionTool, LanguageModelV4ProviderTool } from "@ai-sdk/provider";
import { type Metadata, to_base64 } from "@downcity/plugin-api";
import { json_text } from "@downcity/support/secrets";
import type { ContentResult, Schema, Tool, ToolContext } from "@downcity/workspace/protocol";

/**
 * What the AI SDK's `tool()`, or a provider's own tool, returns. It keeps its `needsApproval`, its `providerOptions`, and its
 * `toModelOutput`, which works as `for_model` does. `execute` gets `toolCallId`, `abortSignal`, an empty `messages`, and the
 * prompt's metadata as `context.metadata`. Add `read_only: true` to let it run beside other calls.
 */
export interface AiTool {
  inputSchema: unknown;
  description?: unknown;
  type?: string | undefined;
}

interface ModelOutputPart {
  type: string;
  text?: string;
  data?: unknown;
  mediaType?: string;
}

interface KnownFields
  extends AiTool,
    Pick<LanguageModelV4FunctionTool, "strict" | "inputExamples" | "providerOptions">,
    Pick<Tool, "read_only" | "timeout_ms" | "paths" | "display" | "hidden" | "deferred" | "repeatable" | "pinned"> {
  id: LanguageModelV4ProviderTool["id"];
  args: LanguageModelV4ProviderTool["args"];
  outputSchema?: Schema;
  needsApproval?: boolean | ((input: unknown, options: object) => boolean | PromiseLike<boolean>);
  execute?(input: unknown, options: object): unknown;
  toModelOutput?(options: object): PromiseLike<{ type: string; value?: unknown; reason?: string }>;
}

/** What the host knows of a tool beyond the public contract. */
export interface HostTool<Context = ToolContext> extends Tool<unknown, Context> {
  /** Fields of the provider spec's tool that replace ours. */
  spec?: Partial<LanguageModelV4FunctionTool> | Omit<LanguageModelV4ProviderTool, "name">;
  /** What a client's result must fit. */
  output?: Schema | undefined;
}

/** By shape, as `ai` is no dependency. */
export function is_ai_tool(tool: object): tool is AiTool {
  return "inputSchema" in tool;
}

/** An AI SDK tool has no `approval`: one that is given it was meant as an action. */
export function is_plain_ai_tool(tool: object): boolean {
  return is_ai_tool(tool) && !("approval" in tool);
}

type Context = ToolContext & { call_id: string; metadata: Metadata };

/** Where the AI SDK gives a tool its `context`, this gives it `{ metadata }`. */
export function from_ai_tool(given: AiTool): HostTool<Context> {
  const tool = given as KnownFields;
  const { description = "", needsApproval, execute, toModelOutput, strict, inputExamples, providerOptions } = tool;
  const { read_only, timeout_ms, paths, display, hidden, deferred, repeatable, pinned } = tool;
  const by_provider = tool.type === "provider";
  const run: Tool<unknown, Context>["execute"] = (input, { call_id, metadata, signal }) => {
    const options = { toolCallId: call_id, messages: [], abortSignal: signal, context: { metadata } };
    const output = execute?.call(tool, input, options);
    return Object(output)[Symbol.asyncIterator] ? last_of(output as AsyncIterable<unknown>) : output;
  };
  return {
    description: typeof description === "function" ? description({}) : description,
    input: tool.inputSchema as Schema,
    output: tool.outputSchema,
    ...{ read_only, timeout_ms, paths, display, hidden, deferred, repeatable, pinned },
    approval: typeof needsApproval === "function" ? (input) => needsApproval(input, { messages: [] }) : needsApproval,
    // With no `execute`, the client answers the tool, unless the provider runs it.
    execute: execute ? run : ((by_provider ? refuse_direct_call : undefined) as typeof run),
    spec: by_provider ? { type: "provider", id: tool.id, args: tool.args } : { strict, inputExamples, providerOptions },
    for_model:
      toModelOutput &&
      (async (given, { call_id, input, original }) => {
        // It may need a Date or bytes, but what a hook or a mask took out must not come back.
        const output = json_text(original) === json_text(given) ? original : given;
        const { type, value, reason } = await toModelOutput({ toolCallId: call_id, input, output });
        return type === "content" ? to_content(value as ModelOutputPart[]) : ((value ?? reason ?? "") as string);
      }),
  };
}

function refuse_direct_call(): never {
  throw new Error("only the model's provider can run this tool.");
}

/** A tool that yields gives preliminary results, and then its real one. */
async function last_of(outputs: AsyncIterable<unknown>): Promise<unknown> {
  let last: unknown;
  for await (last of outputs);
  return last;
}

function to_content(value: ModelOutputPart[]): ContentResult {
  const parts = value.map(({ type, text, data, mediaType }): ContentResult["parts"][number] => {
    const bare = Object(data).type === "data" ? Object(data).data : data;
    const base64 = bare instanceof Uint8Array ? to_base64(bare) : bare;
    if (typeof base64 === "string" && mediaType) return { type: "image", data: base64, media_type: mediaType };
    return { type: "text", text: text ?? `[${type}]` };
  });
  return { type: "content", parts };
}

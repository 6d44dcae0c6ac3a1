// The names are those of the GenAI semantic conventions: https://opentelemetry.io/docs/specs/semconv/gen-ai/
import type { Message, ModelName, StepRequest, Usage } from "@downcity/plugin-api";
import type { Attributes } from "@opentelemetry/api";

/** Where the AI SDK's name for a provider, such as `google.vertex.chat`, begins differently from the conventions'. */
const PROVIDERS = Object.entries({
  "amazon-bedrock": "aws.bedrock",
  bedrock: "aws.bedrock",
  azure: "azure.ai.openai",
  "google.vertex": "gcp.vertex_ai",
  vertex: "gcp.vertex_ai",
  google: "gcp.gemini",
  mistral: "mistral_ai",
  xai: "x_ai",
});

export function model_attributes({ provider, id }: ModelName): Attributes {
  const known = PROVIDERS.find(([prefix]) => `${provider}.`.startsWith(`${prefix}.`));
  return { "gen_ai.provider.name": known?.[1] ?? provider.split(".")[0], "gen_ai.request.model": id };
}

export function request_attributes({ model, model_settings: settings }: StepRequest): Attributes {
  return {
    ...model_attributes(model),
    "gen_ai.request.stream": true,
    "gen_ai.request.temperature": settings.temperature,
    "gen_ai.request.top_p": settings.top_p,
    "gen_ai.request.top_k": settings.top_k,
    "gen_ai.request.seed": settings.seed,
    "gen_ai.request.max_tokens": settings.max_output_tokens,
    "gen_ai.request.stop_sequences": settings.stop_sequences && [...settings.stop_sequences],
  };
}

export function usage_attributes(usage: Usage): Attributes {
  return {
    "gen_ai.usage.input_tokens": usage.input_tokens,
    "gen_ai.usage.output_tokens": usage.output_tokens,
    "gen_ai.usage.cache_read.input_tokens": usage.cache_read_tokens,
    "gen_ai.usage.cache_creation.input_tokens": usage.cache_write_tokens,
    "gen_ai.usage.reasoning.output_tokens": usage.reasoning_tokens,
  };
}

/** The AI SDK's `tool-calls` is the conventions' `tool_call`. */
export function finish_reason_of(reason: string): string {
  return reason.replace("-", "_").replace("tool_calls", "tool_call");
}

/** Attributes that hold what was said. Values are cut one by one, so that the JSON around them stays whole. */
export class Content {
  readonly #max_length: number;

  constructor(max_length: number) {
    this.#max_length = max_length;
  }

  text(value: unknown): string {
    return (typeof value === "string" ? value : JSON.stringify(value)).slice(0, this.#max_length).toWellFormed();
  }

  /** What came since the model last spoke. The whole history on every span would grow with its square. */
  input({ messages }: StepRequest): Attributes {
    const fresh = messages.slice(messages.findLastIndex((message) => message.role === "assistant") + 1);
    return { "gen_ai.input.messages": JSON.stringify(fresh.map((message) => this.#message(message))) };
  }

  output(text: string, calls: { call_id: string; name: string; input: unknown }[], finish_reason: string): Attributes {
    const parts = [
      ...(text ? [{ type: "text", content: this.text(text) }] : []),
      ...calls.map(({ call_id, name, input }) => ({
        type: "tool_call",
        id: call_id,
        name,
        arguments: this.text(input),
      })),
    ];
    return { "gen_ai.output.messages": JSON.stringify([{ role: "assistant", parts, finish_reason }]) };
  }

  #message(message: Message) {
    const { role } = message;
    if (role === "tool") {
      return {
        role,
        parts: [{ type: "tool_call_response", id: message.call_id, response: this.text(message.output) }],
      };
    }
    // Of an image or a file, only that it was there.
    const parts = message.content.map((part) =>
      part.type === "text" ? { type: "text", content: this.text(part.text) } : { type: part.type },
    );
    return { role, parts };
  }
}

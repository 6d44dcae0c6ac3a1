import type { LanguageModelV4StreamPart, LanguageModelV4ToolCall } from "@ai-sdk/provider";
import type { AssistantPart, ProviderMetadata, ToolCallPart, Usage } from "@downcity/plugin-api";
import { to_base64 } from "@downcity/plugin-api";
import { is_object, parse_json } from "@downcity/workspace/checks";
import type { JsonValue } from "@downcity/workspace/protocol";
import type { Prices } from "./facts/prices.ts";
import { read_finish } from "./finish.ts";
import { NO_USAGE, read_usage } from "./usage.ts";

export type OnDelta = (type: "text_delta" | "reasoning_delta", text: string) => void;
type WrittenPart = { type: "text" | "reasoning"; text: string; metadata?: ProviderMetadata };

/** One model reply, put together from the parts of its stream. */
export class Reply {
  usage: Usage = NO_USAGE;
  /** Those of the model that fills it, if they are known. */
  prices: Prices | undefined;
  /** The provider spec's unified reason, or `paused` when the provider asks to be called again. */
  finish_reason: string | undefined;
  /** The reason in the provider's own word. */
  raw_reason: string | undefined;
  readonly parts: AssistantPart[] = [];
  readonly #on_delta: OnDelta | undefined;
  readonly #on_end: (() => void) | undefined;
  /** Text and reasoning under way. Their ids are only unique within one kind. */
  readonly #open = { text: new Map<string, WrittenPart>(), reasoning: new Map<string, WrittenPart>() };

  /** `on_end` is called when a text or reasoning part, or the whole reply, is complete. */
  constructor(on_delta?: OnDelta, on_end?: () => void) {
    this.#on_delta = on_delta;
    this.#on_end = on_end;
  }

  add(part: LanguageModelV4StreamPart): void {
    const metadata = (part as { providerMetadata?: ProviderMetadata }).providerMetadata;
    switch (part.type) {
      case "text-delta":
      case "reasoning-delta": {
        const is_text = part.type === "text-delta";
        this.#written(is_text ? "text" : "reasoning", part.id, metadata).text += part.delta;
        if (part.delta) this.#on_delta?.(is_text ? "text_delta" : "reasoning_delta", part.delta);
        break;
      }
      case "text-start":
      case "text-end":
      case "reasoning-start":
      case "reasoning-end": {
        const type = part.type.startsWith("text") ? "text" : "reasoning";
        this.#written(type, part.id, metadata);
        if (part.type.endsWith("start")) break;
        this.#open[type].delete(part.id);
        this.#on_end?.();
        break;
      }
      case "tool-call":
        this.#push(read_call(part), metadata);
        break;
      case "tool-result": {
        if (part.preliminary) break;
        const result = { call_id: part.toolCallId, name: part.toolName, output: part.result as JsonValue };
        this.#push({ type: "tool_result", ...result, ...(part.isError && { error: "TOOL_FAILED" }) }, metadata);
        break;
      }
      case "file":
      case "reasoning-file": {
        // Spec v3 gives the bytes or base64 themselves, where v4 wraps them.
        const data: unknown = Object(part.data).data ?? part.data;
        if (typeof data !== "string" && !(data instanceof Uint8Array)) break;
        const file = { data: typeof data === "string" ? data : to_base64(data), media_type: part.mediaType };
        this.#push({ type: "file", ...file, ...(part.type === "reasoning-file" && { reasoning: true }) }, metadata);
        break;
      }
      case "custom":
        this.#push({ type: "custom", kind: part.kind }, metadata);
        break;
      case "finish":
        this.#on_end?.();
        this.usage = read_usage(part.usage, this.prices);
        this.finish_reason = read_finish(part.finishReason);
        this.raw_reason = part.finishReason.raw;
        break;
      case "error":
        throw part.error;
    }
  }

  #written(type: WrittenPart["type"], id: string, metadata: ProviderMetadata | undefined): WrittenPart {
    let part = this.#open[type].get(id);
    if (!part) {
      part = { type, text: "" };
      this.#open[type].set(id, part);
      this.parts.push(part);
    }
    if (metadata) part.metadata = metadata;
    return part;
  }

  #push(part: AssistantPart, metadata: ProviderMetadata | undefined): void {
    if (metadata) part.metadata = metadata;
    this.parts.push(part);
  }
}

function read_call({ toolCallId, toolName, input, providerExecuted }: LanguageModelV4ToolCall): ToolCallPart {
  const call: ToolCallPart = { type: "tool_call", call_id: toolCallId, name: toolName, input: {} };
  if (providerExecuted) call.provider_executed = true;
  let parsed: unknown;
  try {
    parsed = parse_json(input, "The input");
  } catch {}
  // Providers take only an object back as a call's input.
  if (is_object(parsed)) call.input = parsed as JsonValue;
  else if (input.trim() !== "") call.malformed = input;
  return call;
}

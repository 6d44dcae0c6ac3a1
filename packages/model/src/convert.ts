import type {
  LanguageModelV4FilePart,
  LanguageModelV4Message,
  LanguageModelV4ToolResultOutput,
  LanguageModelV4ToolResultPart,
} from "@ai-sdk/provider";
import {
  type AssistantMessage,
  type AssistantPart,
  base64_to_text,
  type FilePart,
  is_content,
  LEGAL_NAME,
  TEXT_MEDIA,
  type ToolCallPart,
  type UserPart,
} from "@downcity/plugin-api";
import type { ImagePart, JsonValue } from "@downcity/workspace/protocol";
import { as_made } from "./deferred.ts";
import type { LanguageModel } from "./model.ts";
import { ways_of } from "./ways.ts";

/** The model that stored messages are converted for. */
export interface Target {
  model: LanguageModel;
  /** Leaves out reasoning, signatures and the provider's own calls, any of which a provider can refuse. */
  plain: boolean;
  leaves_out(attachment: ImagePart | FilePart): boolean;
}

type AssistantContent = Extract<LanguageModelV4Message, { role: "assistant" }>["content"];

export function user_message(parts: readonly UserPart[], target: Target): LanguageModelV4Message {
  const content = parts.map((part) => (part.type === "text" ? { ...part } : attachment(part, target)));
  return { role: "user", content };
}

/** Undefined when nothing is left that a provider would accept as a message. */
export function assistant_message(message: AssistantMessage, target: Target): LanguageModelV4Message | undefined {
  const native = is_native(message, target);
  const content: AssistantContent = [];
  let says_something = false;
  let blank = "";
  for (const part of message.content) {
    // Providers refuse a blank text part, so its white space goes in front of the next text.
    if (part.type === "text" && part.text.trim() === "" && !(native && part.metadata)) {
      blank += part.text;
      continue;
    }
    const converted = assistant_part(part, native, target);
    if (converted?.type === "text") converted.text = blank + converted.text;
    blank = "";
    if (!converted) continue;
    if (native && part.metadata) converted.providerOptions = part.metadata;
    content.push(converted);
    says_something ||= is_content_part(part);
  }
  // Providers refuse reasoning that leads to nothing, as that of a reply that was cut short can.
  const last = content.findLastIndex(({ type }) => type !== "reasoning" && type !== "custom");
  if (last !== -1) content.push(...content.splice(last + 1).filter(({ type }) => type === "custom"));
  return says_something ? { role: "assistant", content } : undefined;
}

/** False for a part that cannot make a message alone. Anthropic's package adds a custom one to every reply. */
export function is_content_part(part: AssistantPart): boolean {
  if (part.type === "text") return part.text.trim() !== "";
  return part.type === "custom" ? part.kind.endsWith(".compaction") : part.type !== "reasoning";
}

export function result_part(
  from: AssistantMessage,
  call: ToolCallPart,
  output: JsonValue,
  failed: boolean,
  target: Target,
): LanguageModelV4ToolResultPart {
  const native = is_native(from, target);
  const part: LanguageModelV4ToolResultPart = {
    type: "tool-result",
    toolCallId: call_id_of(call, native, target),
    toolName: legal_name(as_made(call).name),
    output: result_output(output, failed, target),
  };
  if (native && call.metadata) part.providerOptions = call.metadata;
  return part;
}

/** Signatures and a provider's own calls mean nothing to another provider. */
function is_native(message: AssistantMessage, { model, plain }: Target): boolean {
  return !plain && message.model.provider === model.provider;
}

function assistant_part(part: AssistantPart, native: boolean, target: Target): AssistantContent[number] | undefined {
  if (part.type === "text") return { type: "text", text: part.text };
  if (part.type === "tool_call") {
    const toolCallId = call_id_of(part, native, target);
    const { name, input } = as_made(part);
    const call = { type: "tool-call", toolCallId, toolName: legal_name(name), input } as const;
    if (!part.provider_executed) return call;
    return native ? { ...call, providerExecuted: true } : undefined;
  }
  if (!native) return undefined;
  const v4 = target.model.specificationVersion === "v4";
  switch (part.type) {
    case "reasoning":
      return { type: "reasoning", text: part.text };
    case "tool_result": {
      const type = part.error ? "error-json" : typeof part.output === "string" ? "text" : "json";
      const output = { type, value: part.output } as LanguageModelV4ToolResultOutput;
      return { type: "tool-result", toolCallId: part.call_id, toolName: part.name, output };
    }
    case "file":
      if (target.leaves_out(part)) return undefined;
      if (!part.reasoning) return file_part(part, target);
      return v4
        ? { type: "reasoning-file", data: { type: "data", data: part.data }, mediaType: part.media_type }
        : undefined;
    case "custom":
      return v4 ? { type: "custom", kind: part.kind } : undefined;
  }
}

function result_output(output: JsonValue, failed: boolean, target: Target): LanguageModelV4ToolResultOutput {
  if (typeof output === "string") return { type: failed ? "error-text" : "text", value: output || "(empty)" };
  if (!is_content(output)) return { type: "json", value: output };
  const parts = output.parts.filter((part) => part.type !== "text" || part.text.trim() !== "");
  if (parts.length === 0) return { type: "text", value: "(empty)" };
  const value = parts.map((part) => {
    if (part.type === "text") return part;
    if (target.leaves_out(part) || target.model.specificationVersion === "v4") return attachment(part, target);
    return { type: "image-data", data: part.data, mediaType: part.media_type } as never;
  });
  return { type: "content", value };
}

function attachment(part: ImagePart | FilePart, target: Target) {
  const name = (part.type === "file" && part.name) || part.media_type;
  // Few providers take a text file as a file, and all take it as text.
  if (TEXT_MEDIA.test(part.media_type))
    return { type: "text", text: `File ${name}:\n${base64_to_text(part.data)}` } as const;
  if (!target.leaves_out(part)) return file_part(part, target);
  return { type: "text", text: `[An attachment (${name}) was left out, as the provider refused it.]` } as const;
}

function file_part(part: ImagePart | FilePart, { model }: Target): LanguageModelV4FilePart {
  const data = model.specificationVersion === "v4" ? { type: "data", data: part.data } : part.data;
  const filename = part.type === "file" && part.name ? { filename: part.name } : undefined;
  return { type: "file", data: data as LanguageModelV4FilePart["data"], mediaType: part.media_type, ...filename };
}

/** Providers differ in the ids that they make, and in those that they accept. */
function call_id_of({ call_id }: ToolCallPart, native: boolean, { model }: Target): string {
  const legal = ways_of(model).call_id;
  if (legal ? legal.test(call_id) : native || /^[\w-]{1,40}$/.test(call_id)) return call_id;
  let hash = 0n;
  for (const character of call_id) hash = BigInt.asUintN(96, hash * 1_114_129n + BigInt(character.codePointAt(0) ?? 0));
  const id = `call_${hash.toString(36)}`;
  return !legal || legal.test(id) ? id : hash.toString(36).padStart(9, "0").slice(-9);
}

/** A model can make up a name that its own provider would refuse to be sent back. */
function legal_name(name: string): string {
  return LEGAL_NAME.test(name) ? name : name.replace(/[^\w-]/g, "_").slice(0, 64) || "unnamed";
}

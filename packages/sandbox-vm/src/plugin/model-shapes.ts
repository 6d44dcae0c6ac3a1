// The shapes of the requests and replies that an isolated plugin's `wrap_model` sends to the host.
import { z } from "zod";
import type { ModelError } from "../wire/model.ts";

const text = z.string();
const table = z.record(text, z.unknown());
const metadata = z.record(text, table).optional();
const of_type = <const Types extends string[], Shape extends z.ZodRawShape>(types: Types, shape: Shape) =>
  z.looseObject({ type: z.literal(types), providerMetadata: metadata, ...shape });

export const MODEL = z
  .object({ specificationVersion: z.enum(["v4", "v3"]), provider: text.max(200), modelId: text.max(200) })
  .nullish();

const ERROR: z.ZodType<ModelError> = z.object({
  id: z.int().optional(),
  name: text,
  message: text.max(10_000),
  code: text.optional(),
  statusCode: z.int().optional(),
  isRetryable: z.boolean().optional(),
  responseHeaders: z.record(text, text).optional(),
  responseBody: text.max(10_000).optional(),
  cause: z.lazy(() => ERROR).optional(),
});

const tokens = z.record(text, z.number().nonnegative().nullish()).optional();

const PART = z.discriminatedUnion("type", [
  of_type(["text-start", "text-end", "reasoning-start", "reasoning-end"], { id: text }),
  of_type(["text-delta", "reasoning-delta"], { id: text, delta: text }),
  of_type(["tool-call"], { toolCallId: text, toolName: text, input: text, providerExecuted: z.boolean().optional() }),
  of_type(["tool-result"], { toolCallId: text, toolName: text, result: z.json() }),
  of_type(["file", "reasoning-file"], {
    mediaType: text,
    data: z.union([z.base64(), z.looseObject({ type: text, data: z.base64().optional() })]),
  }),
  of_type(["custom"], { kind: text }),
  of_type(["finish"], {
    finishReason: z.object({ unified: text.max(100), raw: text.nullish() }),
    usage: z.looseObject({ inputTokens: tokens, outputTokens: tokens }).optional(),
  }),
  of_type(["error"], { error: ERROR }),
  // The host reads nothing of these.
  of_type(["stream-start", "response-metadata", "source", "raw", "ping", "tool-approval-request"], {}),
  of_type(["tool-input-start", "tool-input-delta", "tool-input-end"], {}),
]);
export type Part = z.output<typeof PART>;

export const OUTCOME = z.object({ value: PART.optional(), thrown: ERROR.optional() });

const INLINE_DATA = z.union([
  z.base64(),
  z.strictObject({ type: z.literal("data"), data: z.base64() }),
  z.strictObject({ type: z.literal("text"), text }),
]);
const INLINE_CONTENT = z.discriminatedUnion("type", [
  of_type(["text", "reasoning", "custom"], {}),
  of_type(["file", "reasoning-file", "image-data", "file-data"], { data: INLINE_DATA }),
]);

/** A part of a prompt that holds all of its content. A provider would fetch what any other one points to. */
export const INLINE_PART = z.union([
  INLINE_CONTENT,
  of_type(["tool-call"], {}),
  of_type(["tool-result"], {
    output: z.discriminatedUnion("type", [
      of_type(["text", "json", "error-text", "error-json", "execution-denied"], {}),
      of_type(["content"], { value: z.array(INLINE_CONTENT) }),
    ]),
  }),
]);

const number = z.number().optional();

export const REQUEST = z.strictObject({
  prompt: z.array(
    z.discriminatedUnion("role", [
      z.strictObject({ role: z.literal("system"), content: text, providerOptions: metadata }),
      z.strictObject({
        role: z.enum(["user", "assistant", "tool"]),
        content: z.array(table),
        providerOptions: metadata,
      }),
    ]),
  ),
  tools: z.array(z.looseObject({ type: z.enum(["function", "provider"]), name: text })).optional(),
  toolChoice: table.optional(),
  responseFormat: table.optional(),
  maxOutputTokens: number,
  temperature: number,
  topP: number,
  topK: number,
  presencePenalty: number,
  frequencyPenalty: number,
  seed: number,
  stopSequences: z.array(text).optional(),
  reasoning: text.optional(),
  includeRawChunks: z.boolean().optional(),
  headers: table.optional(),
  providerOptions: table.optional(),
});

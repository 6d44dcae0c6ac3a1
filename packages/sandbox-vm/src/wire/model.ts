// How a model call crosses an isolate's edge, in either direction.
import type { LanguageModelV4StreamPart } from "@ai-sdk/provider";
import { DowncityError, is_downcity_error, message_of } from "@downcity/workspace/protocol";
import { with_base64 } from "./plugin.ts";

/** A model's error, with the fields by which the host decides whether to retry. */
export interface ModelError {
  /** Set in an error of the real model, so that the host can throw that very error again. */
  id?: number | undefined;
  name: string;
  message: string;
  code?: string | undefined;
  statusCode?: number | undefined;
  isRetryable?: boolean | undefined;
  responseHeaders?: Record<string, string> | undefined;
  responseBody?: string | undefined;
  cause?: ModelError | undefined;
}

/** What one step of a model call gave. An empty one is the start of a stream, or its end. */
export interface Outcome<Value = unknown> {
  value?: Value | undefined;
  thrown?: ModelError | undefined;
}

/** How one side describes its errors to the other, and makes errors of the other's descriptions. */
export interface ErrorCodec {
  describe(error: unknown): ModelError;
  make(error: ModelError): unknown;
}

const MAX_CAUSES = 4;
const MAX_TEXT = 10_000;
const RETRY_HEADERS = ["retry-after", "retry-after-ms"];

export function describe_error(error: unknown, depth = 0): ModelError {
  const { name, code, statusCode, isRetryable, responseHeaders, responseBody, cause } = Object(error);
  const text = (value: unknown) => (typeof value === "string" ? value.slice(0, MAX_TEXT) : undefined);
  const headers = RETRY_HEADERS.map((key) => [key, text(responseHeaders?.[key])]).filter(([, value]) => value);
  return {
    name: is_downcity_error(error) ? "DowncityError" : (text(name) ?? "Error"),
    message: message_of(error).slice(0, MAX_TEXT),
    code: text(code),
    statusCode: Number.isInteger(statusCode) ? statusCode : undefined,
    isRetryable: typeof isRetryable === "boolean" ? isRetryable : undefined,
    responseHeaders: responseHeaders && Object.fromEntries(headers),
    responseBody: text(responseBody),
    cause: cause && depth < MAX_CAUSES ? describe_error(cause, depth + 1) : undefined,
  };
}

export function make_error({ id: _, message, cause, ...fields }: ModelError): Error {
  const options = cause && { cause: make_error(cause) };
  if (fields.name === "DowncityError" && fields.code) return new DowncityError(fields.code, message, options);
  // The AI SDK's `isInstance` methods look for these marks.
  const marks = fields.name.startsWith("AI_") ? ["vercel.ai.error", `vercel.ai.error.${fields.name}`] : [];
  const marked = Object.fromEntries(marks.map((mark) => [Symbol.for(mark), true]));
  return Object.assign(new Error(message, options), fields, marked);
}

export async function outcome_of(work: () => unknown, errors: ErrorCodec): Promise<Outcome> {
  try {
    return { value: with_base64(await work()) };
  } catch (error) {
    return { thrown: errors.describe(error) };
  }
}

export function value_of<Value>({ value, thrown }: Outcome<Value>, errors: ErrorCodec): Value | undefined {
  if (thrown) throw errors.make(thrown);
  return value;
}

/** A stream's next part, fit for JSON. Undefined at its end. */
export async function next_part(reader: ReadableStreamDefaultReader<LanguageModelV4StreamPart>, errors: ErrorCodec) {
  const { value: part } = await reader.read();
  return part?.type === "error" ? { type: part.type, error: errors.describe(part.error) } : part;
}

/** The stream of what `next_part` gives on the other side. It asks for a part only when one is read. */
export function stream_of(next: () => Promise<unknown>, close: () => void, errors: ErrorCodec) {
  async function pull(controller: ReadableStreamDefaultController<LanguageModelV4StreamPart>): Promise<void> {
    let part: LanguageModelV4StreamPart | undefined;
    try {
      part = (await next()) as typeof part;
    } finally {
      if (!part) close();
    }
    if (!part) return controller.close();
    if (part.type === "error") part.error = errors.make(part.error as ModelError);
    if (part.type === "response-metadata" && part.timestamp) part.timestamp = new Date(part.timestamp);
    controller.enqueue(part);
  }
  return new ReadableStream<LanguageModelV4StreamPart>({ pull, cancel: close }, { highWaterMark: 0 });
}

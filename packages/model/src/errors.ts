import { is_object, unless_failed } from "@downcity/workspace/checks";
import { DowncityError, is_downcity_error, message_of } from "@downcity/workspace/protocol";
import type { LanguageModel } from "./model.ts";

/** What a failed model call asks for: another try, a shorter history, a simpler one, or nothing. */
export type Remedy = "retry" | "compact" | "simplify" | "none";

/** The fields of the AI SDK's call and stream errors, which are recognised by shape. */
interface ProviderError {
  name?: string;
  code?: unknown;
  statusCode?: number;
  isRetryable?: boolean;
  responseHeaders?: Record<string, string | undefined>;
  responseBody?: string;
  data?: unknown;
  cause?: unknown;
}

const OVERFLOW = new RegExp(
  [
    "context.(length|window|size|limit)",
    "(prompt|input|request|conversation|messages?).(is.|are.)?too.(long|large)",
    "too many (input )?tokens",
    "maximum (prompt length|number of tokens)",
    "reduce the length of the messages",
    "exceed\\w* (the )?(model.?s? |max\\w* )?(input |message )?token limit|token limit exceeded",
    "range of input length",
    "(input|prompt) (length|tokens?|token count)[^.]* (exceed|longer than|must be)",
    "exceeds? (the )?max(imum)? (allowed )?(input |prompt |model |message )?(length|len\\b)",
    "max_model_len|max_seq_len",
  ].join("|"),
  "i",
);
/** A refusal that names one of these is not about the request's size. */
const OTHER_CAUSE =
  /tool|function|schema|temperature|top_[pk]|max_tokens|image|signature|thinking|reasoning|role|api.?key|credit|billing|polic|filter|param(eter)?\b(?!")/i;
const OUT_OF_CREDIT = /insufficient_quota/;
const PASSING = /overloaded|internal server error|service unavailable|server_error|rate.limit/i;
const NETWORK = /^(ECONN(RESET|REFUSED)|EPIPE|ETIMEDOUT|EAI_AGAIN|UND_ERR_)/;
/** A stream that was cut off can end in half a chunk, or with none. */
const BROKEN_STREAM = /^AI_(InvalidResponseData|JSONParse|EmptyResponseBody)Error$/;
const UNUSABLE_PROMPT = /^AI_(UnsupportedFunctionality|InvalidPrompt|InvalidArgument|TypeValidation)Error$/;

export function remedy_for(error: unknown): Remedy {
  if (is_downcity_error(error))
    return ["MODEL_TIMEOUT", "MODEL_INTERRUPTED", "EMPTY_REPLY"].includes(error.code) ? "retry" : "none";
  const { name = "", isRetryable } = Object(error) as ProviderError;
  const status = status_of(error);
  const text = text_of_error(error);
  if (OUT_OF_CREDIT.test(text)) return "none";
  // A rate limit on tokens can read like an overflow.
  if (status === 413 || (status !== 429 && OVERFLOW.test(text))) return "compact";
  if (isRetryable || is_network_error(error) || BROKEN_STREAM.test(name)) return "retry";
  if (status === 400 || status === 404 || status === 422 || UNUSABLE_PROMPT.test(name)) return "simplify";
  if (isRetryable === false) return "none";
  const passing = status === undefined ? PASSING.test(text) : status === 408 || status === 429 || status >= 500;
  return passing ? "retry" : "none";
}

/** Whether a request may have been too long, though the provider's words for that may be new to us. */
export function may_be_overflow(error: unknown): boolean {
  const remedy = remedy_for(error);
  if (remedy === "compact") return true;
  return [400, 422].includes(status_of(error) ?? 0) && remedy !== "none" && !OTHER_CAUSE.test(message_of(error));
}

/** An error in the middle of a stream has its status as its `code`. */
export function status_of(error: unknown): number | undefined {
  const { statusCode, code } = Object(error) as ProviderError;
  return statusCode ?? (/^[45]\d\d$/.test(String(code)) ? Number(code) : undefined);
}

export function text_of_error(error: unknown): string {
  const { code = "", responseBody, data } = Object(error) as ProviderError;
  return `${message_of(error)} ${String(code)} ${responseBody ?? unless_failed(() => JSON.stringify(data)) ?? ""}`;
}

function is_network_error(error: unknown, depth = 0): boolean {
  if (!is_object(error) || depth > 4) return false;
  return NETWORK.test(String(error.code)) || is_network_error(error.cause, depth + 1);
}

/** How long the provider asked us to wait, if it did. */
export function retry_after_ms(error: unknown): number | undefined {
  const headers = (Object(error) as ProviderError).responseHeaders ?? {};
  const after = headers["retry-after"] || "none";
  const asked = [Number(headers["retry-after-ms"] || "none"), Number(after) * 1000, Date.parse(after) - Date.now()];
  // Gemini says it in the body.
  const in_body = /"retryDelay":\s*"([\d.]+)s"/.exec(text_of_error(error))?.[1];
  const ms = [...asked, Number(in_body) * 1000].find(Number.isFinite);
  return ms === undefined ? undefined : Math.max(0, ms);
}

/** `words` stand for the provider's own in the message. */
export function model_error(
  model: Pick<LanguageModel, "provider" | "modelId">,
  cause: unknown,
  words = message_of(cause),
): DowncityError {
  if (is_downcity_error(cause)) return cause;
  const status = status_of(cause);
  const name = `${model.provider} model ${model.modelId}`;
  const failed = `${name} failed${status ? ` with status ${status}` : ""}`;
  // A provider's package words this as a fault in a successful response.
  const broke_off = status === 200 && is_network_error(cause);
  const message = broke_off
    ? `The connection to ${name} broke in the middle of its reply. Try again.`
    : `The ${failed}: ${words}`;
  const with_remedy = (remedy: string) => `${message}${/[.?!]$/.test(message) ? "" : "."} ${remedy}`;
  if (remedy_for(cause) === "compact") {
    return new DowncityError(
      "CONTEXT_OVERFLOW",
      with_remedy("Send less at once, or use a shorter instruction or fewer tools."),
      { cause },
    );
  }
  const is_denied = status === 401 || status === 403;
  return new DowncityError("MODEL_ERROR", is_denied ? with_remedy("Check the provider's API key.") : message, {
    cause,
  });
}

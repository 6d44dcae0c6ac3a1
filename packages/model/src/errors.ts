import { is_object } from "@downcity/workspace/checks";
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
  cause?: unknown;
}

const OVERFLOW =
  /context.(length|window|size|limit)|(prompt|input|request).(is.)?too.(long|large)|too many (input )?tokens|maximum (prompt length|number of tokens)|reduce the length of the messages/i;
const OUT_OF_CREDIT = /insufficient_quota/;
const PASSING = /overloaded|internal server error|service unavailable|server_error|rate.limit/i;
const NETWORK = /^(ECONN(RESET|REFUSED)|EPIPE|ETIMEDOUT|EAI_AGAIN|UND_ERR_)/;
const UNUSABLE_PROMPT = /^AI_(UnsupportedFunctionality|InvalidPrompt|InvalidArgument|TypeValidation)Error$/;

export function remedy_for(error: unknown): Remedy {
  if (is_downcity_error(error)) return ["MODEL_TIMEOUT", "MODEL_INTERRUPTED"].includes(error.code) ? "retry" : "none";
  const { name = "", code, statusCode: status, isRetryable, responseBody = "" } = Object(error) as ProviderError;
  const text = `${message_of(error)} ${String(code)} ${responseBody}`;
  if (OUT_OF_CREDIT.test(text)) return "none";
  // A rate limit on tokens can read like an overflow.
  if (status === 413 || (status !== 429 && OVERFLOW.test(text))) return "compact";
  if (isRetryable || is_network_error(error)) return "retry";
  if (status === 400 || status === 404 || status === 422 || UNUSABLE_PROMPT.test(name)) return "simplify";
  if (isRetryable === false) return "none";
  const passing = status === undefined ? PASSING.test(text) : status === 408 || status === 429 || status >= 500;
  return passing ? "retry" : "none";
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
  const ms = asked.find(Number.isFinite);
  return ms === undefined ? undefined : Math.max(0, ms);
}

export function model_error(model: Pick<LanguageModel, "provider" | "modelId">, cause: unknown): DowncityError {
  if (is_downcity_error(cause)) return cause;
  const { statusCode: status } = Object(cause) as ProviderError;
  const name = `${model.provider} model ${model.modelId}`;
  const failed = `${name} failed${status ? ` with status ${status}` : ""}`;
  // A provider's package words this as a fault in a successful response.
  const broke_off = status === 200 && is_network_error(cause);
  const message = broke_off
    ? `The connection to ${name} broke in the middle of its reply. Try again.`
    : `The ${failed}: ${message_of(cause)}`;
  if (remedy_for(cause) === "compact") {
    return new DowncityError(
      "CONTEXT_OVERFLOW",
      `${message} Send less at once, or use a shorter instruction or fewer tools.`,
      { cause },
    );
  }
  const remedy = status === 401 || status === 403 ? " Check the provider's API key." : "";
  return new DowncityError("MODEL_ERROR", message + remedy, { cause });
}

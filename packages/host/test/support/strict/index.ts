// What each provider's API refuses, by its documentation.
import { check_anthropic, check_bedrock } from "./claude.ts";
import { check_google } from "./google.ts";
import { check_chat, check_responses } from "./openai.ts";
import { demand, Refusal } from "./rules.ts";

export { bound_signature } from "./rules.ts";

const APIS = [
  [/\/messages$|:(streamR|r)awPredict$/, check_anthropic, 32_000_000],
  [/\/converse(-stream)?$/, check_bedrock, 25_000_000],
  [/\/responses$/, check_responses, 50_000_000],
  [/\/chat\/completions$/, check_chat, 50_000_000],
  [/:(streamG|g)enerateContent$/, check_google, 20_000_000],
];

/** The `{ status, message }` with which the API at that URL would refuse the request. `text` is its body. */
export function refusal_of(url, text, headers = {}) {
  const path = url.split("?")[0];
  const [, check, max_bytes] = APIS.find(([pattern]) => pattern.test(path)) ?? [];
  if (!check) return { status: 404, message: `There is no API at ${path}` };
  if (Buffer.byteLength(text) > max_bytes) return { status: 413, message: "Request exceeds the maximum size" };
  try {
    demand(!/(?<!\\)(\\\\)*\\ud[89a-f]/.test(text), "The request body is not valid JSON: no low surrogate in string");
    check(JSON.parse(text), headers, path);
  } catch (error) {
    if (error instanceof Refusal) return { status: 400, message: error.message };
    throw error;
  }
}

/** An error that every provider's package can read. */
export const error_body = (status, message) =>
  JSON.stringify({ type: "error", message, error: { type: "api_error", code: status, status: "ERROR", message } });

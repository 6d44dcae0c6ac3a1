import { DowncityError, is_downcity_error, message_of } from "@downcity/workspace/protocol";
import type { Connection } from "./options.ts";

const EXCERPT_LENGTH = 300;

/** Posts JSON as the user, and returns the JSON that comes back. No error holds the token, in its cause either. */
export async function post(connection: Connection, path: string, body: object, signal?: AbortSignal): Promise<unknown> {
  const { token } = connection;
  check_token(token);
  const url = connection.url + path;
  const { status, ok, text } = await exchange(connection, url, JSON.stringify(body), signal);
  const answered = `The Federation at ${url} answered ${status}`;
  if (ok) {
    try {
      return JSON.parse(text);
    } catch {
      const message = `${answered} with a body that is not JSON${excerpt(text, token)}. Check federation_url.`;
      throw new DowncityError("FEDERATION_BAD_RESPONSE", message);
    }
  }
  const refused = answered + excerpt(text, token);
  if (status === 401 || status === 403) {
    throw new DowncityError(
      "FEDERATION_UNAUTHORIZED",
      `${refused}. Check that user_token is right and has not expired.`,
    );
  }
  if (status === 400 || status === 422) {
    throw new DowncityError("FEDERATION_REJECTED", `${refused}. Check the model's name and the request.`);
  }
  const is_transient = status === 429 || status >= 500;
  throw new DowncityError(
    "FEDERATION_FAILED",
    `${refused}. ${is_transient ? "Try again later." : "Check federation_url."}`,
  );
}

function check_token(token: string): void {
  if (token === "") {
    throw new DowncityError("FEDERATION_TOKEN_MISSING", "This call needs a token. Give the Embassy a `user_token`.");
  }
  // fetch would refuse such a header with an error that quotes it.
  if (/[^\x21-\x7e]/.test(token)) {
    const message = "`user_token` holds a space, a line break or a character outside ASCII. Copy the token again.";
    throw new DowncityError("INVALID_OPTION", message);
  }
}

async function exchange(connection: Connection, url: string, body: string, signal: AbortSignal | undefined) {
  const { token, timeout_ms, max_response_bytes } = connection;
  const timeout = AbortSignal.timeout(timeout_ms);
  try {
    const response = await fetch(url, {
      method: "POST",
      headers: { authorization: `Bearer ${token}`, "content-type": "application/json", accept: "application/json" },
      body,
      // The chat and the token go to the address that was given, and nowhere else.
      redirect: "manual",
      signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
    });
    const text = await new Response(response.body?.pipeThrough(at_most(max_response_bytes))).text();
    return { status: response.status, ok: response.ok, text };
  } catch (error) {
    if (signal?.aborted) {
      throw new DowncityError("FEDERATION_ABORTED", "The call to the Federation was aborted.", {
        cause: signal.reason,
      });
    }
    if (timeout.aborted) {
      const message = `The Federation at ${url} did not answer in ${timeout_ms} ms. Try again, or raise timeout_ms.`;
      throw new DowncityError("FEDERATION_TIMEOUT", message);
    }
    if (is_downcity_error(error)) throw error;
    // The error itself can carry the bytes that the server sent, so only its words are kept.
    const cause = new Error(hide(message_of((error as Error).cause ?? error) || message_of(error), token));
    const message = `The Federation at ${url} could not be reached: ${cause.message}. Check federation_url and the network.`;
    throw new DowncityError("FEDERATION_UNREACHABLE", message, { cause });
  }
}

function at_most(max_bytes: number): TransformStream<Uint8Array, Uint8Array> {
  let bytes = 0;
  return new TransformStream({
    transform(chunk, controller) {
      bytes += chunk.length;
      if (bytes <= max_bytes) return controller.enqueue(chunk);
      const message = `The Federation's answer is over ${max_bytes} bytes. Check federation_url, or raise max_response_bytes.`;
      throw new DowncityError("FEDERATION_BAD_RESPONSE", message);
    },
  });
}

/** What the server said. Some quote the token that they refuse. */
function excerpt(text: string, token: string): string {
  const words = hide(text, token).replace(/\s+/g, " ").trim().slice(0, EXCERPT_LENGTH).toWellFormed();
  return words && ` (${words})`;
}

function hide(text: string, token: string): string {
  const in_json = JSON.stringify(token).slice(1, -1);
  const forms = [token, in_json, in_json.replaceAll("/", "\\/"), encodeURIComponent(token)];
  return forms.reduce((clean, form) => clean.replaceAll(form, "[redacted]"), text);
}

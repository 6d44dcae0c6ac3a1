import { parse_json } from "@downcity/workspace/checks";
import { DowncityError, is_downcity_error, message_of } from "@downcity/workspace/protocol";

/** An empty body is an empty object. */
export async function read_json(request: Request, max_bytes: number): Promise<unknown> {
  const bytes = await read_bytes(request, max_bytes);
  try {
    const decoder = new TextDecoder("utf-8", { fatal: true });
    const text = bytes.map((chunk) => decoder.decode(chunk, { stream: true })).join("") + decoder.decode();
    return text.trim() === "" ? {} : parse_json(text, "The body");
  } catch (cause) {
    const message = is_downcity_error(cause) ? cause.message : `The body must be JSON in UTF-8: ${message_of(cause)}`;
    throw new DowncityError("INVALID_REQUEST", message, { cause });
  }
}

// Hono's bodyLimit copies the Request, which fails on the stand-in that its Node adapter passes.
async function read_bytes({ body, headers }: Request, max_bytes: number): Promise<Uint8Array[]> {
  const reader = body?.getReader();
  const chunks: Uint8Array[] = [];
  for (let size = 0; Math.max(size, Number(headers.get("content-length")) || 0) <= max_bytes; ) {
    const chunk = await reader?.read();
    if (!chunk || chunk.done) return chunks;
    chunks.push(chunk.value);
    size += chunk.value.length;
  }
  const message = `The body is over the ${max_bytes} bytes allowed. Send less, or raise max_body_bytes.`;
  throw new DowncityError("BODY_TOO_LARGE", message);
}

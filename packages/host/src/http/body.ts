import { DowncityError, message_of } from "@downcity/workspace/protocol";

const MAX_DEPTH = 100;

/** An empty body is an empty object. */
export async function read_json(request: Request, max_bytes: number): Promise<unknown> {
  const bytes = await read_bytes(request, max_bytes);
  let value: unknown;
  try {
    const decoder = new TextDecoder("utf-8", { fatal: true });
    const text = bytes.map((chunk) => decoder.decode(chunk, { stream: true })).join("") + decoder.decode();
    value = text.trim() === "" ? {} : JSON.parse(text);
  } catch (cause) {
    throw new DowncityError("INVALID_REQUEST", `The body must be JSON in UTF-8: ${message_of(cause)}`, { cause });
  }
  if (!is_deeper(value, MAX_DEPTH)) return value;
  throw new DowncityError("INVALID_REQUEST", `The body is nested over ${MAX_DEPTH} deep. Send something flatter.`);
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

function is_deeper(value: unknown, room: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return room === 0 || Object.values(value).some((inner) => is_deeper(inner, room - 1));
}

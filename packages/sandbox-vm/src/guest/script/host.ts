import { open_reply } from "../../wire/peer.ts";
import { native } from "../platform/native.ts";
import { encode } from "../platform/text.ts";

/** A script's first writes go to the host at once, so that none is lost if it hangs. Later ones are batched for speed. */
const UNBATCHED_WRITES = 500;
const BATCH_BYTES = 16_384;

const held = { stream: "stdout", chunks: [] as Uint8Array[], size: 0 };
let writes = 0;
let last_id = 0;

/** Calls the host and waits, as Node's synchronous functions do. */
export function call_sync<Result>(method: string, params?: unknown, bytes?: Uint8Array): Result {
  flush_output();
  const reply = native("exchange", JSON.stringify({ id: ++last_id, method, params }), bytes);
  try {
    return open_reply(JSON.parse(reply.text), reply.bytes) as Result;
  } catch (error) {
    const { code, message } = error as { code?: string; message: string };
    throw Object.assign(new Error(message), { code });
  }
}

export function write_output(stream: "stdout" | "stderr", data: string | Uint8Array): void {
  if (stream !== held.stream) flush_output();
  const bytes = typeof data === "string" ? encode(data) : new Uint8Array(data);
  if (held.chunks.push(bytes) === 1) void Promise.resolve().then(flush_output);
  held.stream = stream;
  held.size += bytes.length;
  if (++writes <= UNBATCHED_WRITES || held.size >= BATCH_BYTES) flush_output();
}

function flush_output(): void {
  if (held.chunks.length === 0) return;
  const bytes = Buffer.concat(held.chunks.splice(0));
  held.size = 0;
  native("send", JSON.stringify({ method: "output", params: held.stream }), bytes);
}

let stdin_read = false;

export function read_stdin(): Buffer {
  const bytes = stdin_read ? new Uint8Array() : call_sync<Uint8Array>("stdin");
  stdin_read = true;
  return Buffer.from(bytes);
}

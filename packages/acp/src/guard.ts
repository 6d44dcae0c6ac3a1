import { cut_middle } from "@downcity/support";
import { type JsonLimits, parse_json } from "@downcity/workspace/checks";
import { is_downcity_error } from "@downcity/workspace/protocol";

const LINE_FEED = 10;
const INVALID_REQUEST = -32600;
const MAX_ERROR_BYTES = 2000;

export interface RpcRefusal {
  jsonrpc: "2.0";
  id: string | number | null;
  error: { code: number; message: string; data: { code: string } };
}

/**
 * Goes in front of a JSON-RPC library, which would parse any line. A request that is past the limits of `parse_json`
 * is left out and answered through `reply`. A response past them is replaced by an error response. A line over
 * `max_bytes` is passed on as it is, for the library to end the connection.
 */
export function guard_json_rpc(
  { max_bytes, ...limits }: JsonLimits & { max_bytes: number },
  reply: (refusal: RpcRefusal) => Promise<void>,
): TransformStream<Uint8Array, Uint8Array> {
  let [decoder, line, size] = [new TextDecoder(), "", 0];
  async function end_line(output: TransformStreamDefaultController<Uint8Array>): Promise<void> {
    const text = line + decoder.decode();
    const refused = size <= max_bytes + 2 ? refusal_of(text, limits) : undefined;
    [line, size] = ["", 0];
    if (refused?.is_request) await reply(refused.refusal);
    else output.enqueue(new TextEncoder().encode(refused ? `${JSON.stringify(refused.refusal)}\n` : text));
  }
  return new TransformStream({
    async transform(chunk, output) {
      for (let start = 0; start < chunk.length; ) {
        const end = chunk.indexOf(LINE_FEED, start) + 1 || chunk.length;
        line += decoder.decode(chunk.subarray(start, end), { stream: true });
        size += end - start;
        start = end;
        // The limit leaves out the line's ending, which may be two bytes.
        if (chunk[end - 1] === LINE_FEED || size > max_bytes + 2) await end_line(output);
      }
    },
    flush: (output) => (size > 0 ? end_line(output) : undefined),
  });
}

function refusal_of(line: string, limits: JsonLimits): { refusal: RpcRefusal; is_request: boolean } | undefined {
  try {
    parse_json(line, "The message", limits);
    return undefined;
  } catch (error) {
    if (!is_downcity_error(error)) return undefined;
    // The message cannot be parsed, so its `id` is looked for before its first nested value and after its last.
    const [head = ""] = line.slice(0, 1000).split(/[[{]/).slice(1);
    const [tail = ""] = line.slice(-1000).split(/[\]}]/).slice(-2);
    const own = `${head},${tail}`;
    const [, text, number] = /"id"\s*:\s*(?:"([^"\\]*)"|(-?\d+))/.exec(own) ?? [];
    const id = text ?? (number === undefined ? null : Number(number));
    const { code, message } = error;
    return {
      refusal: { jsonrpc: "2.0", id, error: { code: INVALID_REQUEST, message, data: { code } } },
      is_request: id === null || /"method"\s*:/.test(own),
    };
  }
}

/** JSON-RPC libraries list every fault of a request in their answer, however many there are. */
export function with_short_error<Message extends object>(message: Message): Message {
  const { error } = message as { error?: { message: string; data?: unknown } };
  if (!error) return message;
  const cut = (text: string) => cut_middle(text, MAX_ERROR_BYTES / 2, () => " […] ");
  const details = JSON.stringify(error.data) ?? "";
  const data = details.length > MAX_ERROR_BYTES ? cut(details) : error.data;
  return { ...message, error: { ...error, message: cut(error.message), data } };
}

// A loopback server that speaks Anthropic's Messages API, answers from a script, and keeps the bill.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { block_text, count_tokens, PRICES, PromptCache, RefusedRequest } from "./prompt-cache.mjs";

const DELTA = /.{1,20}/gsu;

/** Tokens by price, as a number of plain input tokens. */
export const cost_of = (tokens) => Object.entries(PRICES).reduce((sum, [kind, price]) => sum + tokens[kind] * price, 0);

/** Adds up the tokens of some of a server's `requests`. */
export function total_of(requests) {
  const sum = (kind) => requests.reduce((total, request) => total + request[kind], 0);
  return Object.fromEntries(Object.keys(PRICES).map((kind) => [kind, sum(kind)]));
}

/**
 * `answer(request)` gives `{ content, kind?, headers? }`, where `content` is a list of `text` and `tool_use` blocks.
 * Each request adds `{ kind, seconds, input, read, write_5m, write_1h, output }` to `requests`. The time, which expires
 * the cache, is the request's header `x-replay-seconds`, or 0. `close` throws what `answer` threw.
 */
export async function pricing_server(answer, { window = 200_000 } = {}) {
  const cache = new PromptCache();
  const requests = [];
  let failure;
  const server = createServer(async (incoming, response) => {
    try {
      const request = await json(incoming);
      const seconds = Number(incoming.headers["x-replay-seconds"] ?? 0);
      const input = cache.charge(request, seconds, window);
      const { content, kind = "step", headers } = await answer(request);
      const output = content.reduce((sum, block) => sum + count_tokens(block_text(block)), 0);
      requests.push({ kind, seconds, ...input, output });
      response.writeHead(200, { "content-type": "text/event-stream", ...headers });
      const events = [...reply_events(request.model, content, requests.at(-1))];
      response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(""));
    } catch (error) {
      if (!(error instanceof RefusedRequest)) failure ??= error;
      response.writeHead(400, { "content-type": "application/json" });
      response.end(JSON.stringify({ type: "error", error: { type: "invalid_request_error", message: error.message } }));
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    requests,
    close() {
      server.close();
      server.closeAllConnections();
      if (failure) throw failure;
    },
  };
}

function* reply_events(model, content, { input, read, write_5m, write_1h, output }) {
  const usage = {
    input_tokens: input,
    cache_read_input_tokens: read,
    cache_creation_input_tokens: write_5m + write_1h,
    cache_creation: { ephemeral_5m_input_tokens: write_5m, ephemeral_1h_input_tokens: write_1h },
    output_tokens: 1,
  };
  const message = { id: "msg_replay", type: "message", role: "assistant", model, content: [], stop_reason: null };
  yield { type: "message_start", message: { ...message, usage } };
  for (const [index, block] of content.entries()) {
    const is_text = block.type === "text";
    yield {
      type: "content_block_start",
      index,
      content_block: { ...block, ...(is_text ? { text: "" } : { input: {} }) },
    };
    for (const piece of (is_text ? block.text : JSON.stringify(block.input)).match(DELTA)) {
      const delta = is_text ? { type: "text_delta", text: piece } : { type: "input_json_delta", partial_json: piece };
      yield { type: "content_block_delta", index, delta };
    }
    yield { type: "content_block_stop", index };
  }
  const stop_reason = content.some(({ type }) => type === "tool_use") ? "tool_use" : "end_turn";
  yield { type: "message_delta", delta: { stop_reason, stop_sequence: null }, usage: { output_tokens: output } };
  yield { type: "message_stop" };
}

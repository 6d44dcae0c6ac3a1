import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/**
 * A provider on loopback. Each answer is the `data` lines of a stream, or a function that writes the response. `pages`
 * has the JSON that a local server gives about itself, by path.
 */
export async function provider_server(answers, pages = {}) {
  const bodies = [];
  const server = createServer(async (request, response) => {
    if (request.method === "GET" || request.url.startsWith("/api/")) {
      const page = pages[request.url];
      return response.writeHead(page ? 200 : 404).end(JSON.stringify(typeof page === "function" ? page() : page));
    }
    const answer = answers[bodies.push(await json(request)) - 1];
    if (typeof answer === "function") return answer(response);
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(answer.map((line) => `data: ${typeof line === "string" ? line : JSON.stringify(line)}\n\n`).join(""));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return {
    bodies,
    options: { baseURL: `http://127.0.0.1:${server.address().port}/v1`, apiKey: "test-key", name: undefined },
  };
}

export const refusal =
  (status, message, headers = {}) =>
  (response) => {
    response.writeHead(status, { "content-type": "application/json", ...headers });
    response.end(JSON.stringify({ type: "error", error: { type: "api_error", message } }));
  };

/** An Anthropic stream of these content blocks, each given as its start and its deltas. */
export function anthropic_stream(blocks, stop_reason = "end_turn", usage = { input_tokens: 5, output_tokens: 1 }) {
  return [
    { type: "message_start", message: { id: "m", model: "claude-test", role: "assistant", usage } },
    ...blocks.flatMap(([content_block, ...deltas], index) => [
      { type: "content_block_start", index, content_block },
      ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
      { type: "content_block_stop", index },
    ]),
    { type: "message_delta", delta: { stop_reason }, usage },
    { type: "message_stop" },
  ];
}

export const anthropic_text = (text) =>
  anthropic_stream([
    [
      { type: "text", text: "" },
      { type: "text_delta", text },
    ],
  ]);

/** A chat completion of one chunk. */
export const chat_stream = (delta, finish_reason = "stop") => [
  { choices: [{ index: 0, delta, finish_reason }], usage: { prompt_tokens: 5, completion_tokens: 1 } },
];

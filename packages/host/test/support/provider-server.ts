import { once } from "node:events";
import { createServer, request as send } from "node:http";
import { text } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { error_body, refusal_of } from "./strict/index.ts";

/**
 * A server on loopback that refuses what the provider's API would, and hands the other requests on. A refusal that is
 * still in `refused` at the end fails the test, even if the host recovered from it.
 */
async function strict_server(handle, pages = {}) {
  const refused = [];
  const server = createServer(async (request, response) => {
    if (request.method === "GET" || request.url.startsWith("/api/")) {
      const page = pages[request.url];
      return response.writeHead(page ? 200 : 404).end(JSON.stringify(typeof page === "function" ? page() : page));
    }
    const body = await text(request).catch(() => undefined);
    if (body === undefined) return;
    const fault = refusal_of(request.url, body, request.headers);
    if (!fault) return handle(request, body, response);
    refused.push(fault.message);
    refusal(fault.status, fault.message)(response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close().closeAllConnections();
    expect(refused, "requests that the provider refused").toEqual([]);
  });
  return { url: `http://127.0.0.1:${server.address().port}`, refused };
}

/**
 * A strict provider. Each answer is the `data` lines of a stream, or a function of the response and the request's body
 * that writes the one or returns such lines. One function may stand for all. `pages` has the JSON that a local server
 * gives about itself, by path.
 */
export async function provider_server(answers, pages) {
  const bodies = [];
  const { url, refused } = await strict_server((_, body, response) => {
    const index = bodies.push(JSON.parse(body)) - 1;
    const answer = typeof answers === "function" ? answers : answers[index];
    const lines = typeof answer === "function" ? answer(response, bodies[index]) : answer;
    if (!Array.isArray(lines)) return;
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(lines.map((line) => `data: ${typeof line === "string" ? line : JSON.stringify(line)}\n\n`).join(""));
  }, pages);
  return { bodies, refused, options: { baseURL: `${url}/v1`, apiKey: "test-key", name: undefined } };
}

/** The URL of a strict provider that has the lenient one at `origin` answer. */
export async function strict_front(origin) {
  const { url } = await strict_server(({ url, method, headers }, body, response) => {
    const forwarded = send(origin + url, { method, headers, agent: false }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
    forwarded.on("error", () => response.destroy()).end(body);
    response.on("close", () => forwarded.destroy());
  });
  return url;
}

export const refusal =
  (status, message, headers = {}) =>
  (response) => {
    response.writeHead(status, { "content-type": "application/json", ...headers });
    response.end(error_body(status, message));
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

import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/** A loopback server. `answer` returns `[status, body, headers?]`, or nothing to leave the request open. */
export async function json_server(answer) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const { method, url, headers } = request;
    // A host asks a local server for its model's window.
    if (method === "GET") return void response.writeHead(404).end();
    const seen = { method, url, headers, body: await json(request), response };
    const [status, body, extra] = (await answer(seen, requests.push(seen) - 1)) ?? [];
    if (!status) return;
    response.writeHead(status, { "content-type": "application/json", ...extra });
    response.end(typeof body === "string" ? body : JSON.stringify(body));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}

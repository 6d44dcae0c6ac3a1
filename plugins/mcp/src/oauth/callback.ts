import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

export interface Callback {
  redirect_url: string;
  close(): void;
}

/** Listens on loopback for the browser's return. `answer` gives the page's text, or nothing for an unknown sign-in. */
export async function listen_for_callback(
  port: number | undefined,
  answer: (query: URLSearchParams) => Promise<string | undefined>,
): Promise<Callback> {
  const server = createServer(async (request, response) => {
    const url = URL.parse(request.url ?? "", "http://127.0.0.1");
    const text = url?.pathname === "/callback" ? await answer(url.searchParams) : undefined;
    const headers = {
      "content-type": "text/plain; charset=utf-8",
      "x-content-type-options": "nosniff",
      connection: "close",
    };
    response.writeHead(text ? 200 : 404, headers).end(text ?? "No sign-in is waiting for this.");
  });
  // Neither it nor a browser's spare connection may keep the process alive.
  server.on("connection", (socket) => socket.unref()).unref();
  await once(server.listen(port ?? 0, "127.0.0.1"), "listening");
  const host = port ? `localhost:${port}` : `127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { redirect_url: `http://${host}/callback`, close: () => void server.close() };
}

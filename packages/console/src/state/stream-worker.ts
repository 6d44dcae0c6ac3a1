// A shared worker: one for all the console's tabs, which holds their one connection to the server.
import { share_streams } from "@downcity/agent/client";

/** What a tab sends, along with a port for the answers. */
export interface StreamOrder {
  server: { url: string; token: string };
  url: string;
  init: Pick<RequestInit, "method" | "headers" | "body">;
}

/** The worker sends the head, and then a chunk for each `more` from the tab. */
export type StreamAnswer = ResponseInit | Uint8Array | "end" | "failed";

/** A tab that crashed or is frozen says nothing. It reconnects if it wakes. */
const PATIENCE_MS = 60_000;

const by_token = new Map<string, ReturnType<typeof share_streams>>();

addEventListener("connect", (event) => {
  const [tab] = (event as MessageEvent).ports as [MessagePort];
  tab.onmessage = ({ data, ports }) => relay(data, ports[0] as MessagePort);
});

async function relay({ server, url, init }: StreamOrder, port: MessagePort): Promise<void> {
  const stop = new AbortController();
  let wanted = Promise.withResolvers<void>();
  port.onmessage = ({ data }) => (data === "more" ? wanted.resolve() : stop.abort());
  stop.signal.onabort = () => wanted.resolve();
  async function send(answer: StreamAnswer): Promise<void> {
    wanted = Promise.withResolvers();
    const timer = setTimeout(() => stop.abort(), PATIENCE_MS);
    port.postMessage(answer);
    await wanted.promise;
    clearTimeout(timer);
  }
  try {
    const shared_fetch = by_token.get(server.token) ?? share_streams(server);
    by_token.set(server.token, shared_fetch);
    const { status, headers, body } = await shared_fetch(url, { ...init, signal: stop.signal });
    await send({ status, headers: [...headers] });
    const reader = (body as ReadableStream<Uint8Array>).getReader();
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) await send(chunk.value);
    port.postMessage("end");
  } catch {
    port.postMessage("failed");
  }
  port.close();
}

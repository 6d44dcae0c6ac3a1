// Some programs, such as BusyBox's wget, ignore NO_PROXY. The proxy hands what they send to loopback back to the enclosure.

import { once } from "node:events";
import { type IncomingMessage, request, type ServerResponse } from "node:http";
import { type Duplex, duplexPair } from "node:stream";
import { pipeline } from "node:stream/promises";

export const LOOPBACK = ["localhost", "127.0.0.1", "::1", "0.0.0.0"];

/** The servers that run inside an enclosure. */
export interface OwnServers {
  /** Never rejects. */
  has(port: number): Promise<boolean>;
  join(client: Duplex, port: number): void;
}

/** Where a request to a proxy is going, if that is loopback. */
export function loopback_target({ method, url = "" }: IncomingMessage): { port: number; path: string } | undefined {
  const target = URL.parse(method === "CONNECT" ? `http://${url}` : url);
  if (target?.protocol !== "http:" || !LOOPBACK.includes(target.hostname.replace(/[[\]]/g, ""))) return undefined;
  return { port: Number(target.port || 80), path: target.pathname + target.search };
}

export function tunnel_inside(servers: OwnServers, port: number, client: Duplex, head: Buffer): void {
  client.write("HTTP/1.1 200 Connection Established\r\n\r\n");
  client.unshift(head);
  servers.join(client, port);
}

export async function forward_inside(
  servers: OwnServers,
  { port, path }: { port: number; path: string },
  incoming: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const [near, far] = duplexPair();
  servers.join(far, port);
  response.on("close", () => far.destroy());
  const headers = { ...incoming.headers, connection: "close" };
  const outgoing = request({ createConnection: () => near, method: incoming.method, path, headers });
  const [answer] = (await once(incoming.pipe(outgoing.on("error", () => response.destroy())), "response")) as [
    IncomingMessage,
  ];
  await pipeline(answer, response.writeHead(answer.statusCode ?? 502, answer.headers));
}

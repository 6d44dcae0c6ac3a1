import { once } from "node:events";
import { createServer } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import { networkInterfaces } from "node:os";
import { DowncityError, message_of } from "@downcity/workspace/protocol";
import { getRequestListener } from "@hono/node-server";

const DEFAULT_PORT = 4317;
/** Longer than load balancers keep a connection, so that they never send on one that is being closed. */
const KEEP_ALIVE_MS = 75_000;
const EVERY_ADDRESS = ["0.0.0.0", "::"];

const in_url = (address: string) => (isIPv6(address) ? `[${address}]` : address);

/** The names under which a server that listens on `address` is rightly reached. */
export function own_names(address: string): string[] {
  if (!EVERY_ADDRESS.includes(address)) return [in_url(address)];
  return Object.values(networkInterfaces()).flatMap((list = []) => list.map((each) => in_url(each.address)));
}

export interface Listener extends AsyncDisposable {
  url: string;
  is_loopback: boolean;
  /** Requests wait until this is called. */
  answer_with(fetch: (request: Request) => Promise<Response>): void;
}

/** With no `port`, takes the default one, or any if that is in use. */
export async function listen(address: string, port: number | undefined): Promise<Listener> {
  const handler = Promise.withResolvers<(request: Request) => Promise<Response>>();
  // Plugins and providers share this process, and must keep the real Request and Response.
  const on_request = getRequestListener(async (request) => (await handler.promise)(request), {
    overrideGlobalObjects: false,
  });
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, on_request);
  const bind = (number: number) => once(server.listen({ host: address, port: number, backlog: 4096 }), "listening");
  await bind(port ?? DEFAULT_PORT)
    .catch((error) => (port === undefined && error.code === "EADDRINUSE" ? bind(0) : Promise.reject(error)))
    .catch((cause) => {
      const message = `The server cannot listen there: ${message_of(cause)}. Choose another --port or --host.`;
      throw new DowncityError("LISTEN_FAILED", message, { cause });
    });
  const bound = server.address() as AddressInfo;
  return {
    url: `http://${EVERY_ADDRESS.includes(address) ? "127.0.0.1" : in_url(address)}:${bound.port}/`,
    is_loopback: /^(127\.|::1$)/.test(bound.address),
    answer_with: handler.resolve,
    async [Symbol.asyncDispose]() {
      const closed = once(server.close(), "close");
      server.closeAllConnections();
      await closed;
    },
  };
}

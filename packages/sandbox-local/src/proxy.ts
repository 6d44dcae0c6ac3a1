import { once } from "node:events";
import type { AddressInfo, ListenOptions, Socket } from "node:net";
// The package's main entry keeps one policy for the whole process, where each sandbox needs its own.
import { matchesDomainPatternWithPort } from "@anthropic-ai/sandbox-runtime/dist/sandbox/domain-pattern.js";
import { createHttpProxyServer } from "@anthropic-ai/sandbox-runtime/dist/sandbox/http-proxy.js";
import {
  canonicalizeHost,
  isValidHost,
  resolveParentProxy,
} from "@anthropic-ai/sandbox-runtime/dist/sandbox/parent-proxy.js";
import { createResolvedAddressGuard } from "@anthropic-ai/sandbox-runtime/dist/sandbox/resolved-address-guard.js";
import type { Env } from "@downcity/workspace/protocol";

export interface DomainProxy {
  /** Undefined on a Unix socket. */
  port: number | undefined;
  close(): void;
}

/** An HTTP proxy on the host that reaches only `domains`, and none of them at a local or link-local address. */
export async function start_proxy(domains: readonly string[], address: ListenOptions): Promise<DomainProxy> {
  const guard = createResolvedAddressGuard({ allowedDomains: domains });
  const server = createHttpProxyServer({
    filter(port, host, _socket, _command, explain) {
      const name = isValidHost(host) ? canonicalizeHost(host) : undefined;
      if (name && domains.some((domain) => matchesDomainPatternWithPort(name, port, domain))) return true;
      explain?.("This host is not in the sandbox's network list");
      return false;
    },
    lookupFor: (port) => guard.lookupFor(port),
    parentProxy: resolveParentProxy(),
  });
  const sockets = new Set<Socket>();
  server.on("connection", (socket) => sockets.add(socket.on("close", () => sockets.delete(socket))));
  await once(server.listen(address), "listening");
  return {
    port: (server.address() as AddressInfo).port,
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}

/** Loopback stays the sandbox's own, unless the list names it. */
export function proxy_env(domains: readonly string[], port: number): Env {
  const url = `http://127.0.0.1:${port}`;
  const listed = new Set(domains.map((domain) => domain.replace(/:\d+$|[[\]]/g, "").toLowerCase()));
  const direct = ["localhost", "127.0.0.1", "::1"].filter((host) => !listed.has(host)).join(",");
  const env = { http_proxy: url, https_proxy: url, no_proxy: direct };
  return { ...env, HTTP_PROXY: url, HTTPS_PROXY: url, NO_PROXY: direct, NODE_USE_ENV_PROXY: "1" };
}

import { randomBytes } from "node:crypto";
import { createServer, type IncomingMessage, type Server } from "node:http";
import type { Socket } from "node:net";
import type { SandboxCommand } from "../../protocol/sandbox.ts";
import type { Env } from "../../protocol/tool.ts";
import type { Libraries } from "./enclosure.ts";
import { forward_inside, LOOPBACK, loopback_target, type OwnServers, tunnel_inside } from "./own-servers.ts";
import { is_taken } from "./sockets.ts";

// The package's main entry keeps one policy for the whole process, where each sandbox needs its own.
type Library = typeof import("@anthropic-ai/sandbox-runtime/dist/sandbox/http-proxy.js") &
  typeof import("@anthropic-ai/sandbox-runtime/dist/sandbox/parent-proxy.js") &
  typeof import("@anthropic-ai/sandbox-runtime/dist/sandbox/domain-pattern.js") &
  typeof import("@anthropic-ai/sandbox-runtime/dist/sandbox/resolved-address-guard.js");

/**
 * An HTTP proxy on the host. It reaches `domains` and what a command's `may_connect` allows, but no name at a local or
 * link-local address. The user name in a command's `HTTP_PROXY` tells which command connects.
 */
export class DomainProxy {
  readonly #domains: readonly string[];
  readonly #libraries: Libraries;
  readonly #own: OwnServers;
  readonly #running = new Map<string, SandboxCommand>();
  #last: SandboxCommand | undefined;
  #server: Promise<Server> | undefined;

  constructor(domains: readonly string[], libraries: Libraries, own: OwnServers) {
    this.#own = own;
    this.#domains = domains;
    this.#libraries = libraries;
  }

  /** Takes a paused connection. The library loads with the first. */
  accept(socket: Socket): void {
    this.#server ??= this.#make_server();
    this.#server.then(
      (server) => server.emit("connection", socket) && socket.resume(),
      (error) => socket.end(`HTTP/1.1 502 Bad Gateway\r\n\r\nThe sandbox's proxy did not load: ${error}\n`),
    );
  }

  /**
   * Returns the variables that point a command at the proxy on `port`. Call `end` when the command ends. `relayed` are
   * the listed domains that it reaches without the proxy.
   */
  register(command: SandboxCommand, port: number, relayed: readonly string[]): { env: Env; end(): void } {
    const user = randomBytes(6).toString("hex");
    this.#running.set(user, command);
    this.#last = command;
    const url = `http://${user}:x@127.0.0.1:${port}`;
    const proxied = this.#domains.filter((domain) => !relayed.includes(domain));
    const listed = proxied.map((domain) => domain.replace(/:\d+$|[[\]]/g, "").toLowerCase());
    const direct = LOOPBACK.filter((host) => !listed.includes(host)).join(",");
    const env = {
      ...{ http_proxy: url, https_proxy: url, no_proxy: direct, HTTP_PROXY: url, HTTPS_PROXY: url, NO_PROXY: direct },
      NODE_USE_ENV_PROXY: "1",
      // Otherwise git sends the user name only when a proxy demands one.
      GIT_HTTP_PROXY_AUTHMETHOD: "basic",
    };
    return { env, end: () => void this.#running.delete(user) };
  }

  async #make_server(): Promise<Server> {
    const library: Library = Object.assign({}, ...(await this.#libraries.proxy()));
    const guard = library.createResolvedAddressGuard({ allowedDomains: this.#domains });
    const users = new WeakMap<object, string>();
    const is_listed = (name: string, port: number) =>
      this.#domains.some((domain) => library.matchesDomainPatternWithPort(name, port, domain));
    const outward = library.createHttpProxyServer({
      filter: async (port, host, socket, _command, explain) => {
        explain?.("The sandbox does not allow this host");
        const name = library.isValidHost(host) ? library.canonicalizeHost(host) : undefined;
        if (!name) return false;
        if (is_listed(name, port)) return true;
        // A command that waits for its own server to start has nothing to ask.
        if (LOOPBACK.includes(name) && !(await is_taken(port))) return false;
        return (await this.#command_of(users.get(socket))?.may_connect?.(name, port)) ?? false;
      },
      lookupFor: (port) => guard.lookupFor(port),
      parentProxy: library.resolveParentProxy(),
    });
    /** Notes who sends the request, and gives its target if that is a server inside. Listed ports are the host's. */
    const goes_inside = async (request: IncomingMessage) => {
      const credentials = Buffer.from(request.headers["proxy-authorization"]?.split(" ")[1] ?? "", "base64");
      users.set(request.socket, credentials.toString().split(":")[0] ?? "");
      const target = loopback_target(request);
      if (!target || LOOPBACK.some((name) => is_listed(name, target.port))) return undefined;
      return (await this.#own.has(target.port)) ? target : undefined;
    };
    return createServer()
      .on("request", async (request, response) => {
        const target = await goes_inside(request);
        if (target) forward_inside(this.#own, target, request, response).catch(() => response.destroy());
        else outward.emit("request", request, response);
      })
      .on("connect", async (request, client, head) => {
        const target = await goes_inside(request);
        if (target) tunnel_inside(this.#own, target.port, client, head);
        else outward.emit("connect", request, client, head);
      });
  }

  /**
   * A connection with no user name, or from a daemon that outlived its command, is attributed to the latest command.
   */
  #command_of(user = ""): SandboxCommand | undefined {
    return this.#running.get(user) ?? [...this.#running.values()].at(-1) ?? this.#last;
  }
}

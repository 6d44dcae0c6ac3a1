// What passes between the host and an enclosure that has no network. socat, inside, carries it over Unix sockets.
import type { Duplex } from "node:stream";
import { DowncityError } from "../../protocol/errors.ts";
import type { SandboxCommand, SandboxProcess } from "../../protocol/sandbox.ts";
import type { Network } from "../widening.ts";
import type { Relays } from "./enclosure.ts";
import { DomainProxy } from "./proxy.ts";
import type { Scratch } from "./scratch.ts";
import { type Listener, listen_in_shared, listen_on_port } from "./sockets.ts";
import { with_terminal } from "./terminal.ts";

type Run = (script: string) => Promise<string>;
type Spawn = (command: SandboxCommand) => Promise<SandboxProcess>;

const PROXY_PORT = 43128;
/** Lower ports need a capability that commands lack. */
const FIRST_FREE_PORT = 1024;
const OWN_PORT = /^(localhost|127\.0\.0\.1):(\d+)$/i;

/** One enclosure's proxy, ports and terminals. */
export class Relay {
  readonly #relays: Relays;
  readonly #scratch: Scratch;
  readonly #network: Network;
  readonly #domains: readonly string[];
  readonly #proxy: DomainProxy;
  /** The listed ports of the host's loopback, which are the same ports inside. */
  #relayed: string[] = [];
  #listener: Listener | undefined;
  #proxy_port: number | undefined;
  #socat: string | undefined;
  #run: Run | undefined;

  constructor(relays: Relays, scratch: Scratch, network: Network) {
    this.#relays = relays;
    this.#scratch = scratch;
    this.#network = network;
    this.#domains = typeof network === "object" ? network : [];
    this.#proxy = new DomainProxy(this.#domains, relays.libraries, {
      has: async (port) =>
        Boolean(this.#socat && (await this.#run?.(`${is_listening(port)} && echo yes`).catch(() => ""))),
      join: (client, port) => this.#join(client, port),
    });
  }

  async listen_on_loopback(): Promise<number> {
    this.#listener = await listen_on_port(0, (socket) => this.#proxy.accept(socket));
    this.#proxy_port = Number(this.#listener.address);
    return this.#proxy_port;
  }

  /** `run` reaches the control shell of the enclosure, which has just started. */
  async start(run: Run): Promise<void> {
    this.#run = run;
    const socat = await this.#relays.socat(this.#scratch);
    this.#socat = socat && (await run(`${socat} -V >/dev/null 2>&1 && echo runs`)) ? socat : undefined;
    if (this.#network === true || this.#proxy_port || !(this.#socat || this.#domains.length > 0)) return;

    this.#need_socat("a list of domains");
    this.#listener = await listen_in_shared(this.#scratch.shared, (socket) => this.#proxy.accept(socket));
    await this.#listen_inside(PROXY_PORT, `UNIX-CONNECT:${this.#listener.address}`);
    this.#proxy_port = PROXY_PORT;
    const port_of = (domain: string) => Number(OWN_PORT.exec(domain)?.[2]);
    this.#relayed = this.#domains.filter(
      (domain) => port_of(domain) >= FIRST_FREE_PORT && port_of(domain) !== PROXY_PORT,
    );
    for (const [port, domain] of new Map(this.#relayed.map((domain) => [port_of(domain), domain])))
      await this.#listen_inside(port, `PROXY:127.0.0.1:${domain},proxyport=${PROXY_PORT}`);
  }

  /** Starts the command through `spawn`, with the proxy, its ports and its terminal. */
  async spawn(command: SandboxCommand, spawn: Spawn): Promise<SandboxProcess> {
    const ends: (() => void)[] = [];
    const end = () => {
      for (const each of ends) each();
    };
    try {
      for (const port of command.ports ?? []) ends.push((await this.#open_port(port)).close);
      const registered = this.#proxy_port ? this.#proxy.register(command, this.#proxy_port, this.#relayed) : undefined;
      if (registered) ends.push(registered.end);
      const proxied = { ...command, env: { ...registered?.env, ...command.env } };
      const child = await (command.terminal
        ? with_terminal(proxied, this.#need_socat("a terminal"), this.#relays.libraries, spawn)
        : spawn(proxied));
      child.exited.then(end, end);
      return child;
    } catch (error) {
      end();
      throw error;
    }
  }

  close(): void {
    this.#listener?.close();
  }

  /**
   * Starts a socat inside that listens on `port`. If it is killed, it kills the control shell, so the enclosure is
   * replaced.
   */
  async #listen_inside(port: number, target: string): Promise<void> {
    const listen = `TCP4-LISTEN:${port},bind=127.0.0.1,fork,reuseaddr,backlog=128`;
    await this.#run?.(
      `{ ${this.#socat} -t 60 ${listen} ${target}; kill $$; } >/dev/null 2>&1 & ` +
        `until ${is_listening(port)}; do sleep 0.002; done`,
    );
  }

  async #open_port(port: number): Promise<Listener> {
    const is_shared = this.#relays.shares_loopback(this.#network);
    if (!is_shared) this.#need_socat("ports");
    const listener = await listen_on_port(port, (client) => this.#join(client, port));
    // The command can then take the port itself.
    if (is_shared) listener.close();
    return listener;
  }

  #join(client: Duplex, port: number): void {
    this.#carry(client, port).catch(() => client.destroy());
  }

  /** Each connection has a socket of its own, which a socat connects to once it has reached the server. */
  async #carry(client: Duplex, port: number): Promise<void> {
    let is_joined = false;
    const inner = await listen_in_shared(this.#scratch.shared, (server) => {
      if (is_joined) return void server.destroy();
      is_joined = true;
      client.pipe(server).pipe(client);
      server.on("close", () => client.end(() => client.destroy()));
    });
    if (client.destroyed) return inner.close();
    client.on("close", inner.close);
    // A server that listens on "localhost" may have taken only its IPv6 address. The last try just hangs up.
    const tries = [`-t 60 TCP4:127.0.0.1:${port}`, `-t 60 'TCP6:[::1]:${port}'`, "-t 0 /dev/null"];
    const script = tries.map((from) => `${this.#socat} ${from} UNIX-CONNECT:${inner.address}`).join(" || ");
    await this.#run?.(`( { ${script}; } >/dev/null 2>&1 & )`);
  }

  #need_socat(what: string): string {
    if (this.#socat) return this.#socat;
    const remedy = "Install it on the host (apt install socat), outside the project.";
    throw new DowncityError("SANDBOX_UNAVAILABLE", `The sandbox needs socat for ${what}, and cannot run it. ${remedy}`);
  }
}

/** Script that succeeds if a server in the enclosure has that port. */
function is_listening(port: number): string {
  return `grep -qs ':${port.toString(16).toUpperCase().padStart(4, "0")} 0*:0000 0A' /proc/net/tcp /proc/net/tcp6`;
}

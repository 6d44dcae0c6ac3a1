// The host's side of an isolated plugin's `fetch`.
import { type LookupAddress, lookup } from "node:dns";
import type { LookupFunction } from "node:net";
import { DowncityError, is_downcity_error, message_of } from "@downcity/workspace/protocol";
import ipaddr from "ipaddr.js";
import type { Agent, Response } from "undici";
import { z } from "zod";
import type { FetchHead } from "../wire/plugin.ts";
import { type Grants, not_granted } from "./grants.ts";
import type { PluginLimits } from "./options.ts";

export const FETCH_REQUEST = z.strictObject({
  channel: z.int(),
  url: z.string(),
  method: z.string(),
  headers: z.array(z.tuple([z.string(), z.string()])),
  redirect: z.enum(["follow", "manual", "error"]),
});
type FetchRequest = z.output<typeof FETCH_REQUEST>;

const MAX_REDIRECTS = 10;
/** Each body is held whole in the host, so further requests wait. */
const MAX_AT_ONCE = 8;
const REDIRECTS = [301, 302, 303, 307, 308];
const CREDENTIALS = ["authorization", "cookie", "proxy-authorization"];
const BODY_HEADERS = ["content-type", "content-length", "content-encoding", "content-language", "content-location"];

/** Makes one isolate's requests, to the hosts that it was granted. */
export class Fetcher {
  readonly #grants: Grants;
  readonly #limits: PluginLimits;
  readonly #waiting: (() => void)[] = [];
  #running = 0;

  constructor(grants: Grants, limits: PluginLimits) {
    this.#grants = grants;
    this.#limits = limits;
  }

  /** Returns a line of JSON that describes the response, and then its body. */
  async fetch(plugin: string, request: FetchRequest, body: Uint8Array | undefined, stop: AbortSignal) {
    if (this.#running < MAX_AT_ONCE) this.#running++;
    else await new Promise<void>((start) => this.#waiting.push(start));
    const { fetch_timeout_ms } = this.#limits;
    const deadline = AbortSignal.timeout(fetch_timeout_ms);
    try {
      return await this.#follow(plugin, request, body, AbortSignal.any([stop, deadline]));
    } catch (error) {
      const cause = Object(error).cause ?? error;
      if (is_downcity_error(cause)) throw cause;
      const late = `it took over ${fetch_timeout_ms} ms. Raise fetch_timeout_ms if it needs longer.`;
      throw failed(deadline.aborted ? late : message_of(cause) || String(Object(cause).code));
    } finally {
      const next = this.#waiting.shift();
      if (next) next();
      else this.#running--;
    }
  }

  async #follow(plugin: string, request: FetchRequest, given: Uint8Array | undefined, signal: AbortSignal) {
    const undici = await import("undici");
    const headers = new undici.Headers(request.headers);
    // Another name here would reach another site on the same server.
    headers.delete("host");
    let [url, method, body] = [new URL(request.url), request.method.toUpperCase(), given];

    for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
      const dispatcher: Agent = new undici.Agent({ connect: { lookup: this.#check(plugin, url) } });
      try {
        const response = await undici.fetch(url, { method, headers, body, signal, dispatcher, redirect: "manual" });
        const { status, statusText } = response;
        const location = REDIRECTS.includes(status) ? response.headers.get("location") : null;
        if (location === null || request.redirect === "manual") {
          const head = { status, statusText, headers: [...response.headers], url: url.href, redirected: hops > 0 };
          return await this.#read(head, response);
        }
        if (request.redirect === "error") throw failed('it was redirected, and its `redirect` is "error".');
        const next = new URL(location, url);
        if (next.origin !== url.origin) for (const name of CREDENTIALS) headers.delete(name);
        if (status === 303 ? method !== "HEAD" : status < 303 && method === "POST") {
          [method, body] = ["GET", undefined];
          for (const name of BODY_HEADERS) headers.delete(name);
        }
        url = next;
      } finally {
        await dispatcher.destroy();
      }
    }
    throw failed(`it was redirected more than ${MAX_REDIRECTS} times.`);
  }

  /**
   * Refuses a URL that was not granted, and returns the lookup to connect with. Whoever owns a name can point it at this
   * machine or its network, so an address that is not public must be granted itself. The lookup checks the very
   * addresses that the connection then uses.
   */
  #check(plugin: string, { protocol, hostname, port: given }: URL): LookupFunction {
    if (protocol !== "http:" && protocol !== "https:") throw failed(`it takes only http and https, not ${protocol}`);
    const grants = this.#grants;
    const port = Number(given || (protocol === "http:" ? 80 : 443));
    if (!grants.has(`fetch:${hostname}:${port}`))
      throw not_granted(plugin, `fetch from ${hostname}:${port}`, [`fetch:${hostname}`]);

    const host_of = (address: string) => new URL(`http://${address.includes(":") ? `[${address}]` : address}`).hostname;
    const is_allowed = (address: string) => {
      const range = ipaddr.process(address).range();
      const is_localhost = range === "loopback" && hostname === "localhost" && grants.names_host(hostname, port);
      return range === "unicast" || is_localhost || grants.names_host(host_of(address), port);
    };
    const refusal = (address: string) =>
      not_granted(plugin, `fetch from ${hostname}, whose address is not public`, [`fetch:${host_of(address)}`]);

    // Node looks up no host that is an address already.
    const literal = hostname.replace(/^\[(.*)\]$/, "$1");
    if (ipaddr.isValid(literal) && !is_allowed(literal)) throw refusal(literal);
    return (name, options, done) =>
      lookup(name, { ...options, all: true }, (error, found: LookupAddress[]) => {
        if (error) return done(error, []);
        // A zone, as in fe80::1%eth0, is no part of a URL's host.
        const addresses = found.map(({ address }) => address.replace(/%.*/, ""));
        const allowed = found.filter((_, index) => is_allowed(addresses[index] as string));
        if (!allowed[0]) done(refusal(addresses[0] as string), []);
        else if (options.all) done(null, allowed);
        else done(null, allowed[0].address, allowed[0].family);
      });
  }

  async #read(head: FetchHead, response: Response): Promise<Uint8Array> {
    const { max_fetch_bytes } = this.#limits;
    const chunks: Uint8Array[] = [Buffer.from(`${JSON.stringify(head)}\n`)];
    let size = 0;
    for await (const chunk of response.body ?? []) {
      size += chunk.length;
      if (size > max_fetch_bytes) throw failed(`the response is over ${max_fetch_bytes} bytes. Raise max_fetch_bytes.`);
      chunks.push(chunk);
    }
    return Buffer.concat(chunks);
  }
}

function failed(why: string): DowncityError {
  return new DowncityError("FETCH_FAILED", `fetch failed: ${why}`);
}

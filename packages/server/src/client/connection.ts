import type { ErrorInfo } from "@downcity/plugin-api";
import { sleep } from "@downcity/support";
import { invalid_option, is_object, number_option, refuse_unknown } from "@downcity/workspace/checks";
import { DowncityError, is_downcity_error, MAX_TIMER_MS, message_of } from "@downcity/workspace/protocol";
import { to_segment } from "./wire.ts";

export interface RemoteOptions {
  /** The server's address. In a browser it may be relative to the page. */
  url: string | URL;
  /** Sent as a bearer token. Leave it out for a server whose `authorize` reads a cookie, or headers that your `fetch` adds. */
  token?: string | undefined;
  /** How long to keep trying a server that went away. Default: 60,000. */
  reconnect_ms?: number;
  /** How long the server may be silent before the connection counts as lost. Default: 45,000. */
  silence_ms?: number;
  /** By default the global one. */
  fetch?(url: string, init: RequestInit): Promise<Response>;
}

export interface Call {
  method?: "GET" | "POST" | "PUT" | "DELETE";
  /** Segments under `/v1`. */
  path: readonly string[];
  query?: Record<string, string | number | boolean | undefined>;
  body?: object;
  signal?: AbortSignal | undefined;
  /** Not safe to repeat, and may take any time: it is sent once. */
  once?: boolean;
  /** The error which, on a second try, means that the first one worked. */
  done_if?: string;
}

const FIRST_WAIT_MS = 100;
const LONGEST_WAIT_MS = 3000;
/** A server that has never answered is more likely a wrong address than a restart. */
const FIRST_CONTACT_MS = 1500;
/** The slowest upload that is waited for. */
const BYTES_PER_MS = 50;

/** The errors that came with a 502, 503 or 504, after which a request may be sent again. */
const retryable = new WeakSet<DowncityError>();

/** Requests to one server, tried again while it is away. */
export class Connection {
  readonly silence_ms: number;
  readonly reconnect_ms: number;
  readonly base: URL;
  readonly fetch: NonNullable<RemoteOptions["fetch"]>;
  readonly #token: string;
  #reached = false;

  constructor(options: RemoteOptions) {
    if (!is_object(options)) throw invalid_option("options", "an object with `url` and `token`", options);
    refuse_unknown("A remote client", options, ["url", "token", "reconnect_ms", "silence_ms", "fetch"]);
    const page = (globalThis as { location?: { href: string } }).location?.href;
    const base = options.url && URL.parse(String(options.url), page);
    if (!base || !/^https?:$/.test(base.protocol) || base.username || base.password) {
      throw new DowncityError("INVALID_OPTION", "`url` must be an address such as http://127.0.0.1:4317.");
    }
    this.#token = typeof options.token === "string" ? options.token.trim() : "";
    if (options.token !== undefined && !/^[!-~]+$/.test(this.#token)) {
      throw new DowncityError("INVALID_OPTION", "`token` must be the server's token: ASCII text with no spaces.");
    }
    this.base = new URL(`${base.origin}${base.pathname.replace(/\/*$/, "/")}v1/`);
    this.fetch = options.fetch ?? ((url, init) => fetch(url, init));
    this.reconnect_ms = number_option("reconnect_ms", options.reconnect_ms ?? 60_000, 0);
    this.silence_ms = Math.min(number_option("silence_ms", options.silence_ms ?? 45_000), MAX_TIMER_MS / 2);
  }

  async json<Result>(call: Call): Promise<Result> {
    const retry = this.retries(call.once ? 0 : this.reconnect_ms, call.signal);
    const body = call.body && JSON.stringify(call.body);
    const timeout_ms = Math.ceil(this.silence_ms + (body?.length ?? 0) / BYTES_PER_MS);
    for (let is_first = true; ; is_first = false) {
      const timeout = new AbortController();
      const timer = call.once ? undefined : setTimeout(() => timeout.abort(), timeout_ms);
      try {
        const response = await this.send(call, timeout.signal, {}, body);
        clearTimeout(timer);
        return (await response.json()) as Result;
      } catch (error) {
        clearTimeout(timer);
        if (!is_first && call.done_if && is_downcity_error(error, call.done_if)) return undefined as Result;
        await retry(error);
      }
    }
  }

  /** One try. Anything but a success is thrown. */
  async send(call: Call, attempt: AbortSignal, extra: Record<string, string>, body?: string): Promise<Response> {
    const url = new URL(call.path.map(to_segment).join("/"), this.base);
    for (const [name, value] of Object.entries(call.query ?? {})) {
      if (value !== undefined) url.searchParams.set(name, String(value));
    }
    const headers = {
      ...extra,
      ...(this.#token && { authorization: `Bearer ${this.#token}` }),
      ...(body && { "content-type": "application/json" }),
    };
    const signal = call.signal ? AbortSignal.any([call.signal, attempt]) : attempt;
    // Not a Request of our own: once Node has collected one, its signal no longer aborts the fetch.
    const response = await this.fetch(url.href, { method: call.method ?? "GET", headers, body, signal });
    this.#reached = true;
    if (response.ok && /json|event-stream/.test(response.headers.get("content-type") ?? "")) return response;
    const reported = ((await response.json().catch(() => undefined)) as { error?: ErrorInfo } | undefined)?.error;
    const error = reported?.code
      ? new DowncityError(reported.code, reported.message)
      : new DowncityError(
          "HTTP_FAILED",
          `${this.base} gave no answer of Downcity's (status ${response.status}). Check the address.`,
        );
    if ([502, 503, 504].includes(response.status)) retryable.add(error);
    throw error;
  }

  /** Returns a function that, given a failure, waits before the next try, or throws if there should be none. */
  retries(reconnect_ms: number, signal?: AbortSignal): (error: unknown) => Promise<void> {
    let since: number | undefined;
    let wait_ms = FIRST_WAIT_MS;
    return async (error) => {
      signal?.throwIfAborted();
      since ??= Date.now();
      const limit =
        this.#reached || reconnect_ms === Infinity ? reconnect_ms : Math.min(reconnect_ms, FIRST_CONTACT_MS);
      if (is_downcity_error(error) && !retryable.has(error)) throw error;
      if (Date.now() - since >= limit) throw is_downcity_error(error) ? error : this.#unreachable(error);
      await sleep(wait_ms * (0.5 + Math.random() / 2), signal);
      wait_ms = Math.min(wait_ms * 2, LONGEST_WAIT_MS);
    };
  }

  #unreachable(cause: unknown): DowncityError {
    const why = message_of((cause as Error | undefined)?.cause ?? cause);
    const message = `There is no answer from ${this.base.origin} (${why}). Check that the server runs there.`;
    return new DowncityError("CONNECTION_FAILED", message, { cause });
  }
}

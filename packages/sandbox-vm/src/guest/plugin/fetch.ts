// `fetch` for a plugin, with the common parts of its classes. The host makes the request, and decides what is allowed.
import { abortable } from "@downcity/workspace/async";
import { is_downcity_error } from "@downcity/workspace/protocol";
import type { FetchHead } from "../../wire/plugin.ts";
import { decode, encode, view_of } from "../platform/text.ts";
import { close_channel, host, open_channel } from "./channels.ts";

type HeadersInit = Iterable<readonly [string, string]> | Record<string, string>;

interface RequestInit {
  method?: string;
  headers?: HeadersInit;
  body?: unknown;
  redirect?: "follow" | "manual" | "error";
  signal?: AbortSignal | null;
}

const LINE_FEED = 10;

export class Headers {
  readonly #values = new Map<string, string[]>();

  constructor(init: HeadersInit = {}) {
    for (const [name, value] of Symbol.iterator in init ? init : Object.entries(init)) this.append(name, value);
  }

  append(name: string, value: string): void {
    this.#values.set(name.toLowerCase(), [...(this.#values.get(name.toLowerCase()) ?? []), String(value).trim()]);
  }

  set(name: string, value: string): void {
    this.delete(name);
    this.append(name, value);
  }

  delete(name: string): void {
    this.#values.delete(name.toLowerCase());
  }

  get(name: string): string | null {
    return this.#values.get(name.toLowerCase())?.join(", ") ?? null;
  }

  getSetCookie(): string[] {
    return [...(this.#values.get("set-cookie") ?? [])];
  }

  has(name: string): boolean {
    return this.#values.has(name.toLowerCase());
  }

  keys() {
    return [...this.#values.keys()].sort().values();
  }

  values() {
    return this.keys().map((name) => this.get(name) as string);
  }

  entries() {
    return this.keys().map((name): [string, string] => [name, this.get(name) as string]);
  }

  forEach(visit: (value: string, name: string, headers: Headers) => void): void {
    for (const [name, value] of this) visit(value, name, this);
  }

  [Symbol.iterator]() {
    return this.entries();
  }
}

/** A body that is held whole, and can be read more than once. */
class Body {
  readonly headers: Headers;
  protected readonly content: Uint8Array | undefined;
  #stream: ReadableStream<Uint8Array> | undefined;

  constructor(body: unknown, headers: HeadersInit | undefined) {
    this.headers = new Headers(headers);
    if (body === undefined || body === null) return;
    if (body instanceof ReadableStream) throw new TypeError("An isolated plugin gives a body whole, not as a stream.");
    const is_bytes = ArrayBuffer.isView(body) || body instanceof ArrayBuffer;
    this.content = is_bytes ? view_of(body) : encode(String(body));
    const type = body instanceof URLSearchParams ? "application/x-www-form-urlencoded" : "text/plain";
    if (!is_bytes && !this.headers.has("content-type")) this.headers.set("content-type", `${type};charset=UTF-8`);
  }

  get body(): ReadableStream<Uint8Array> | null {
    if (this.content) this.#stream ??= ReadableStream.from([this.content]);
    return this.#stream ?? null;
  }

  async bytes(): Promise<Uint8Array> {
    return new Uint8Array(this.content ?? []);
  }

  async arrayBuffer(): Promise<ArrayBufferLike> {
    return (await this.bytes()).buffer;
  }

  async text(): Promise<string> {
    return new TextDecoder().decode(this.content);
  }

  async json(): Promise<unknown> {
    return JSON.parse(await this.text());
  }
}

export class Request extends Body {
  readonly url: string;
  readonly method: string;
  readonly redirect: NonNullable<RequestInit["redirect"]>;
  readonly signal: AbortSignal | undefined;

  constructor(input: string | URL | Request, init: RequestInit = {}) {
    const base = input instanceof Request ? input : undefined;
    super(init.body ?? base?.content, init.headers ?? base?.headers);
    this.url = base?.url ?? new URL(String(input)).href;
    this.method = (init.method ?? base?.method ?? "GET").toUpperCase();
    this.redirect = init.redirect ?? base?.redirect ?? "follow";
    this.signal = init.signal ?? base?.signal;
  }
}

export class Response extends Body {
  readonly status: number;
  readonly statusText: string;
  readonly ok: boolean;
  readonly url: string;
  readonly redirected: boolean;

  constructor(body?: unknown, init: Partial<Omit<FetchHead, "headers">> & { headers?: HeadersInit } = {}) {
    super(body, init.headers);
    this.status = init.status ?? 200;
    this.statusText = init.statusText ?? "";
    this.ok = this.status >= 200 && this.status < 300;
    this.url = init.url ?? "";
    this.redirected = init.redirected ?? false;
  }

  static json(value: unknown, init: ConstructorParameters<typeof Response>[1] = {}): Response {
    const headers = new Headers(init.headers);
    if (!headers.has("content-type")) headers.set("content-type", "application/json");
    return new Response(JSON.stringify(value), { ...init, headers });
  }

  clone(): Response {
    return new Response(this.content, this);
  }
}

export async function fetch(input: string | URL | Request, init?: RequestInit): Promise<Response> {
  const request = new Request(input, init);
  const { url, method, headers, redirect, signal } = request;
  const body = request.body ? await request.bytes() : undefined;
  signal?.throwIfAborted();
  const channel = open_channel(() => {});
  try {
    const params = { channel, url, method, headers: [...headers], redirect };
    const reply = await abortable(host.call<Uint8Array>("fetch", params, body), signal);
    const end = reply.indexOf(LINE_FEED);
    return new Response(reply.subarray(end + 1), JSON.parse(decode(reply.subarray(0, end))));
  } catch (error) {
    // Code that is written for `fetch` knows a failure of the network by its being a TypeError.
    throw is_downcity_error(error, "FETCH_FAILED") ? new TypeError(error.message, { cause: error }) : error;
  } finally {
    close_channel(channel);
  }
}

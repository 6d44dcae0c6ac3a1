// Carries many streams over one connection. Over HTTP/1.1 a browser has only six to a server, for all its tabs.
import { next_tick, Queue } from "@downcity/support";
import { is_downcity_error } from "@downcity/workspace/protocol";
import { Connection, type RemoteOptions } from "./connection.ts";
import { Endpoint } from "./endpoint.ts";
import { follow } from "./event-stream.ts";
import type { StreamPiece, StreamRequest } from "./wire.ts";

const encoder = new TextEncoder();

/**
 * Returns a `fetch` for the remote clients of one server, with which all their streams take one connection between
 * them. Other requests go out as they are. A connection carries up to 1,000 streams, and each is still authorized and counted
 * against the limits by itself. Behind a load balancer that does not keep a client on one host, all start over whenever one
 * is added or closed, which their readers do not notice.
 */
export function share_streams(options: RemoteOptions): NonNullable<RemoteOptions["fetch"]> {
  const connection = new Connection(options);
  const streams = new SharedStreams(new Endpoint(connection, ["streams"]));
  return (url, init) =>
    new Headers(init.headers).get("accept") === "text/event-stream" && url.startsWith(connection.base.href)
      ? streams.open(url.slice(connection.base.href.length), init)
      : connection.fetch(url, init);
}

/** One stream, as the response that its reader would have had from the server. */
class Stream {
  readonly request: StreamRequest;
  /** The connection that it was asked for on. */
  carrier: Carrier | undefined;
  readonly #response = Promise.withResolvers<Response>();
  readonly response = this.#response.promise;
  #body: ReadableStreamDefaultController<Uint8Array> | undefined;

  constructor(request: StreamRequest) {
    this.request = request;
  }

  take({ text = "", status = 200, end }: StreamPiece): void {
    if (!this.#body) {
      const body = new ReadableStream<Uint8Array>({ start: (controller) => (this.#body = controller) });
      const type = status === 200 ? "text/event-stream" : "application/json";
      this.#response.resolve(new Response(body, { status, headers: { "content-type": type } }));
    }
    // A refusal after a move to another host only ends the stream. Its reader asks again, and is then told why.
    this.#body?.enqueue(encoder.encode(text));
    if (end) this.#body?.close();
    this.request.last_event_id = text.match(/(?<=^id: ).*/gm)?.at(-1) ?? this.request.last_event_id;
  }

  fail(error: unknown): void {
    this.#response.reject(error);
    this.#body?.error(error);
  }
}

/** One connection, and the ids of the streams that the server sends on it. */
interface Carrier {
  readonly id: string;
  readonly stop: AbortController;
  readonly carried: Set<number>;
}

class SharedStreams {
  readonly #endpoint: Endpoint;
  readonly #streams = new Map<number, Stream>();
  readonly #changes = new Queue();
  /** The last takes new streams. An earlier one lasts only until its commands have ended. */
  #carriers: Carrier[] = [];
  #count = 0;

  constructor(endpoint: Endpoint) {
    this.#endpoint = endpoint;
  }

  async open(path: string, { headers, body, signal }: RequestInit): Promise<Response> {
    signal?.throwIfAborted();
    const id = ++this.#count;
    const last_event_id = new Headers(headers).get("last-event-id") ?? undefined;
    const stream = new Stream({ id, path, last_event_id, body: body as string | undefined });
    this.#streams.set(id, stream);
    signal?.addEventListener("abort", () => {
      this.#fail([id], signal.reason);
      this.#tell_server();
    });
    this.#tell_server();
    return stream.response;
  }

  /** Changes that come together go in one request. */
  #tell_server(): void {
    void this.#changes.run(async () => {
      await next_tick();
      const carrier = this.#carriers.at(-1);
      const fresh = [...this.#streams.values()].filter((stream) => !stream.carrier);
      if (carrier && this.#streams.size > 0) await this.#change(carrier, fresh);
      else if (fresh.length > 0) await this.#connect(fresh);
      for (const each of this.#carriers) if (this.#ids_on(each).length === 0) this.#drop(each, undefined);
    });
  }

  async #change(carrier: Carrier, fresh: Stream[]): Promise<void> {
    const close = [...carrier.carried].filter((id) => !this.#streams.has(id));
    if (close.length + fresh.length === 0) return;
    for (const id of close) carrier.carried.delete(id);
    const body = { open: assign(fresh, carrier), close };
    const signal = AbortSignal.any([carrier.stop.signal, AbortSignal.timeout(this.#endpoint.connection.silence_ms)]);
    try {
      await this.#endpoint.at([carrier.id]).send({ method: "POST", body, signal, once: true });
    } catch (error) {
      if (!is_downcity_error(error, "STREAM_NOT_FOUND")) return this.#drop(carrier, error);
      // A load balancer chose another host. The streams move to a new connection, except commands that have begun.
      const moving = [...this.#streams.values()].filter((each) => fresh.includes(each) || !each.request.body);
      if (moving.length > 0) await this.#connect(moving);
    }
  }

  /** Resolves once the server has answered, or the connection has failed. */
  #connect(streams: Stream[]): Promise<void> {
    const carrier = { id: "", stop: new AbortController(), carried: new Set<number>() };
    const opened = Promise.withResolvers<void>();
    this.#carriers.push(carrier);
    follow(this.#endpoint, {
      first: { ...this.#endpoint.call, method: "POST", body: { open: assign(streams, carrier) } },
      signal: carrier.stop.signal,
      // Each stream's reader reconnects by itself.
      reconnect_ms: 0,
      on_frames: (frames) => {
        for (const { event, data } of frames) {
          if (event === "open") carrier.id = (data as { id: string }).id;
          else this.#deliver(carrier, data as StreamPiece);
        }
        opened.resolve();
      },
    })
      .catch((error) => this.#drop(carrier, error))
      .finally(opened.resolve);
    return opened.promise;
  }

  #deliver(carrier: Carrier, piece: StreamPiece): void {
    const stream = this.#streams.get(piece.id);
    if (piece.end) carrier.carried.delete(piece.id);
    if (stream?.carrier !== carrier) return;
    if (piece.end) this.#streams.delete(piece.id);
    stream.take(piece);
  }

  #drop(carrier: Carrier, error: unknown): void {
    carrier.stop.abort();
    this.#carriers = this.#carriers.filter((other) => other !== carrier);
    // As `fetch` would have reported it, so that the readers try again.
    this.#fail(this.#ids_on(carrier), is_downcity_error(error, "CONNECTION_FAILED") ? error.cause : error);
  }

  #fail(ids: number[], error: unknown): void {
    for (const id of ids) {
      this.#streams.get(id)?.fail(error);
      this.#streams.delete(id);
    }
  }

  #ids_on(carrier: Carrier): number[] {
    return [...carrier.carried].filter((id) => this.#streams.get(id)?.carrier === carrier);
  }
}

function assign(streams: Stream[], carrier: Carrier): StreamRequest[] {
  for (const stream of streams) {
    stream.carrier = carrier;
    carrier.carried.add(stream.request.id);
  }
  return streams.map(({ request }) => request);
}

import { ignore, in_background, next_tick } from "@downcity/support";
import { DowncityError } from "@downcity/workspace/protocol";
import type { Limits } from "../options.ts";

/** How much may wait for a reader before whoever sends has to wait too. */
const HIGH_WATER = 65_536;
const encoder = new TextEncoder();

export function frame(data: unknown, { id, event }: { id?: string; event?: string } = {}): string {
  return `${event ? `event: ${event}\n` : ""}${id ? `id: ${id}\n` : ""}data: ${JSON.stringify(data)}\n\n`;
}

/** How many events of a source the client has had, by its `Last-Event-ID` of `<source>:<number>`. -1 for another's id. */
export function resume_position(request: Request, source: string): number | undefined {
  const last_id = request.headers.get("last-event-id");
  if (!last_id) return undefined;
  const [, from, position] = /^(.+):(\d{1,15})$/.exec(last_id) ?? [];
  return from === source ? Number(position) : -1;
}

/** Wakes one waiting loop. If none is waiting, its next `wait` returns at once. */
export class Notifier {
  #next = Promise.withResolvers<void>();

  readonly notify = (): void => this.#next.resolve();

  async wait(): Promise<void> {
    await this.#next.promise;
    this.#next = Promise.withResolvers();
  }
}

/** The sending end of one response of server-sent events. It holds a bounded amount for its reader. */
export class EventStream {
  readonly body: ReadableStream<Uint8Array>;
  readonly #life = new AbortController();
  /** Aborts when the reader has gone, or the response has been ended. */
  readonly signal: AbortSignal = this.#life.signal;
  /** What the reader is sent if the response is cut short, for a client that would take that for its end. */
  if_cut_short = "";
  readonly #filled = new Notifier();
  readonly #emptied = new Notifier();
  #controller!: ReadableStreamDefaultController<Uint8Array>;
  #text = "";
  #read_at = Date.now();
  #is_last = false;

  constructor() {
    const start = (controller: ReadableStreamDefaultController<Uint8Array>) => (this.#controller = controller);
    const source = { start, pull: () => this.#pull(), cancel: () => this.#stop() };
    this.body = new ReadableStream(source, { highWaterMark: 0 });
  }

  /** Waits while the buffer is full. Rejects once the reader has gone. */
  async send(text: string): Promise<void> {
    this.signal.throwIfAborted();
    this.#text += text;
    this.#filled.notify();
    while (this.#text.length >= HIGH_WATER) await this.#emptied.wait();
  }

  /** A notifier that also fires every `ms`, and when the stream ends. */
  poll(ms: number): Notifier {
    const notifier = new Notifier();
    const timer = in_background(setInterval(notifier.notify, ms));
    this.signal.addEventListener("abort", () => {
      clearInterval(timer);
      notifier.notify();
    });
    return notifier;
  }

  /** Ends the response after what was sent. */
  end(): void {
    this.#is_last = true;
    this.#filled.notify();
  }

  /** Ends the response now. The client resumes from the last event that it got. */
  abort(): void {
    if (this.signal.aborted) return;
    const is_whole = this.#is_last && this.#text === "";
    if (this.if_cut_short && !is_whole) this.#controller.enqueue(encoder.encode(this.if_cut_short));
    this.#controller.close();
    this.#stop();
  }

  /** Keeps proxies from closing a quiet connection, and gives up a reader that has stopped reading. */
  heartbeat(stall_ms: number): void {
    if (this.#text === "") void this.send(":\n\n");
    else if (Date.now() - this.#read_at > stall_ms) this.abort();
  }

  async #pull(): Promise<void> {
    while (this.#text === "" && !this.#is_last && !this.signal.aborted) await this.#filled.wait();
    // Events that come together then go out in one write.
    await next_tick();
    if (this.signal.aborted) return;
    if (this.#text) this.#controller.enqueue(encoder.encode(this.#text));
    this.#text = "";
    this.#read_at = Date.now();
    this.#emptied.notify();
    if (this.#is_last) this.abort();
  }

  #stop(): void {
    this.#text = "";
    this.#life.abort();
    this.#filled.notify();
    this.#emptied.notify();
  }
}

/** The open streams of one server. */
export class EventStreams {
  /** Each stream with the signal that ends it. Thousands may share a signal, so a signal gets just one listener. */
  readonly #open = new Map<EventStream, AbortSignal>();
  readonly #watched = new WeakSet<AbortSignal>();
  readonly #limits: Limits;
  readonly #closed: AbortSignal;
  #reserved = 0;

  constructor(limits: Limits, closed: AbortSignal) {
    this.#limits = limits;
    this.#closed = closed;
    const heartbeat = () => {
      for (const stream of this.#open.keys()) stream.heartbeat(limits.stall_ms);
    };
    const timer = in_background(setInterval(heartbeat, limits.heartbeat_ms));
    closed.addEventListener("abort", () => {
      clearInterval(timer);
      for (const stream of this.#open.keys()) stream.abort();
    });
  }

  /** Keeps room for a stream, until the returned function is called. */
  reserve(): () => void {
    this.#check_room();
    this.#reserved++;
    return () => void this.#reserved--;
  }

  /** A response that lasts until `produce` returns or throws, or `until` aborts. */
  respond(until: AbortSignal, produce: (stream: EventStream) => Promise<void>): Response {
    this.#closed.throwIfAborted();
    until.throwIfAborted();
    this.#check_room();
    const stream = new EventStream();
    this.#open.set(stream, until);
    stream.signal.addEventListener("abort", () => this.#open.delete(stream));
    this.#watch(until);
    // If `produce` fails, the client reconnects, and that request reports the failure.
    void produce(stream)
      .catch(ignore)
      .then(() => stream.end());
    return new Response(stream.body, { headers: { "content-type": "text/event-stream", "x-accel-buffering": "no" } });
  }

  #check_room(): void {
    const count = this.#open.size + this.#reserved;
    if (count < this.#limits.max_streams) return;
    throw new DowncityError("SERVER_BUSY", `The server has ${count} streams open. Close some, or raise max_streams.`);
  }

  #watch(until: AbortSignal): void {
    if (this.#watched.has(until)) return;
    this.#watched.add(until);
    const end_all = () => {
      for (const [stream, signal] of this.#open) if (signal === until) stream.abort();
    };
    until.addEventListener("abort", end_all, { once: true });
  }
}

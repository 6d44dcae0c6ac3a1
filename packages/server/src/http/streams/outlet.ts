import { ignore, in_background, next_tick } from "@downcity/support";
import { type Awaitable, DowncityError } from "@downcity/workspace/protocol";
import type { Limits } from "../options.ts";

/** How much may wait for a reader before whoever sends has to wait too. */
const HIGH_WATER = 65_536;
const encoder = new TextEncoder();

export function frame(data: unknown, { id, event }: { id?: string; event?: string } = {}): string {
  return `${event ? `event: ${event}\n` : ""}${id ? `id: ${id}\n` : ""}data: ${JSON.stringify(data)}\n\n`;
}

/** The number in an id of the form `<source>:<number>`, if that source made it. */
export function position_in(source: string, last_id: string): number | undefined {
  const [, from, position] = /^(.+):(\d{1,15})$/.exec(last_id) ?? [];
  return from === source ? Number(position) : undefined;
}

/** Wakes one sleeper. A ring that finds nobody asleep is remembered. */
export class Bell {
  #rung = false;
  #wake: (() => void) | undefined;

  readonly ring = (): void => {
    this.#rung = true;
    this.#wake?.();
  };

  async wait(): Promise<void> {
    if (!this.#rung) {
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
    this.#wake = undefined;
    this.#rung = false;
  }
}

/** The sending end of one response of server-sent events. It holds a bounded amount for its reader. */
export class Outlet {
  readonly body: ReadableStream<Uint8Array>;
  readonly #life = new AbortController();
  /** Aborts when the reader has gone, or the response has been ended. */
  readonly signal: AbortSignal = this.#life.signal;
  readonly #filled = new Bell();
  readonly #emptied = new Bell();
  #controller!: ReadableStreamDefaultController<Uint8Array>;
  #text = "";
  #read_at = Date.now();
  #is_last = false;

  constructor() {
    const source = {
      start: (controller: ReadableStreamDefaultController<Uint8Array>) => {
        this.#controller = controller;
      },
      pull: () => this.#pull(),
      cancel: () => this.#stop(),
    };
    this.body = new ReadableStream(source, { highWaterMark: 0 });
  }

  /** Throws once the reader has gone. */
  send(text: string): Awaitable<void> {
    this.signal.throwIfAborted();
    this.#text += text;
    this.#filled.ring();
    if (this.#text.length >= HIGH_WATER) return this.#until_emptied();
  }

  /** Ends the response after what was sent. */
  end(): void {
    this.#is_last = true;
    this.#filled.ring();
  }

  /** Ends the response now. The client resumes from the last event that it got. */
  cut(): void {
    if (this.signal.aborted) return;
    this.#controller.close();
    this.#stop();
  }

  /** Keeps proxies from closing a quiet connection, and gives up a reader that has stopped reading. */
  beat(stall_ms: number): void {
    if (this.#text === "") this.send(":\n\n");
    else if (Date.now() - this.#read_at > stall_ms) this.cut();
  }

  async #pull(): Promise<void> {
    while (this.#text === "" && !this.#is_last && !this.signal.aborted) await this.#filled.wait();
    // Events that come together then go out in one write.
    await next_tick();
    if (this.signal.aborted) return;
    if (this.#text) this.#controller.enqueue(encoder.encode(this.#text));
    this.#text = "";
    this.#read_at = Date.now();
    this.#emptied.ring();
    if (this.#is_last) this.cut();
  }

  async #until_emptied(): Promise<void> {
    while (this.#text.length >= HIGH_WATER) await this.#emptied.wait();
  }

  #stop(): void {
    this.#text = "";
    this.#life.abort();
    this.#filled.ring();
    this.#emptied.ring();
  }
}

/** The open streams of one server. */
export class Outlets {
  /** Each with the signal that ends it. Thousands share one, which is too many to listen to it one by one. */
  readonly #open = new Map<Outlet, AbortSignal>();
  readonly #heeded = new WeakSet<AbortSignal>();
  readonly #life = new AbortController();
  readonly #limits: Limits;
  readonly #timer: ReturnType<typeof setInterval>;

  constructor(limits: Limits) {
    this.#limits = limits;
    const beat = () => {
      for (const outlet of this.#open.keys()) outlet.beat(limits.stall_ms);
    };
    this.#timer = in_background(setInterval(beat, limits.heartbeat_ms));
  }

  /** A response that lasts until `produce` returns or throws, or `until` aborts. */
  respond(until: AbortSignal, produce: (outlet: Outlet) => Promise<void>): Response {
    this.#life.signal.throwIfAborted();
    until.throwIfAborted();
    if (this.#open.size >= this.#limits.max_streams) {
      const message = `The server has ${this.#open.size} streams open. Close some, or raise max_streams.`;
      throw new DowncityError("SERVER_BUSY", message);
    }
    const outlet = new Outlet();
    this.#open.set(outlet, until);
    outlet.signal.addEventListener("abort", () => this.#open.delete(outlet));
    this.#heed(until);
    // A failure here is met again, and reported, when the client reconnects.
    void produce(outlet)
      .catch(ignore)
      .then(() => outlet.end());
    return new Response(outlet.body, { headers: { "content-type": "text/event-stream", "x-accel-buffering": "no" } });
  }

  close(reason: DowncityError): void {
    this.#life.abort(reason);
    clearInterval(this.#timer);
    for (const outlet of this.#open.keys()) outlet.cut();
  }

  #heed(until: AbortSignal): void {
    if (this.#heeded.has(until)) return;
    this.#heeded.add(until);
    const cut = () => {
      for (const [outlet, signal] of this.#open) if (signal === until) outlet.cut();
    };
    until.addEventListener("abort", cut, { once: true });
  }
}

import { setImmediate } from "node:timers/promises";
import { DowncityError, message_of } from "@downcity/workspace/protocol";
import type { EndReason, IsolateLimits } from "../wire/child.ts";
import { type Handlers, type Message, type Packet, Peer } from "../wire/peer.ts";

interface Transport {
  send(packet: Packet): void;
  /** Resolves once all that was sent has been written. */
  flushed(): Promise<void>;
  dispose(): void;
  busy_changed(): void;
}

/** Deeper values overflow the stack of code that walks them. */
const MAX_DEPTH = 200;
/** An isolate's unanswered requests may total this many times `max_message_bytes`. */
const BACKLOG_MESSAGES = 4;
/** An isolate may have this many unanswered requests, however small. */
const BACKLOG_REQUESTS = 20_000;

/** The host's end of one isolate. Nothing that comes from it is trusted. */
export class Guest {
  readonly #end = Promise.withResolvers<Error>();
  /** Resolves, when the isolate ends, to the error that says why. */
  readonly ended = this.#end.promise;
  alive = true;
  readonly #limits: IsolateLimits;
  readonly #transport: Transport;
  readonly #peer: Peer;
  #calls = 0;
  #backlog = 0;
  #inbox: Promise<void> = Promise.resolve();

  constructor(limits: IsolateLimits, handlers: Handlers, transport: Transport) {
    this.#limits = limits;
    this.#transport = transport;
    this.#peer = new Peer(transport.send, handlers);
  }

  get busy(): boolean {
    return this.#calls > 0;
  }

  async call(method: string, params?: unknown, bytes?: Uint8Array): Promise<unknown> {
    if (++this.#calls === 1) this.#transport.busy_changed();
    try {
      return await this.#peer.call(method, params, bytes);
    } finally {
      if (--this.#calls === 0) this.#transport.busy_changed();
    }
  }

  notify(method: string, params?: unknown): void {
    this.#peer.notify(method, params);
  }

  /** Frees the isolate, whatever it is doing, and fails its calls. */
  end(reason: Error = new DowncityError("ISOLATE_STOPPED", "The isolate was stopped.")): void {
    if (!this.alive) return;
    this.alive = false;
    this.#transport.dispose();
    this.#peer.close(reason);
    this.#end.resolve(reason);
  }

  async ended_by_child(reason: EndReason, message: string): Promise<void> {
    await this.#inbox;
    const { memory_mb, busy_ms } = this.#limits;
    if (reason === "memory") {
      const text = `The isolate ran out of its ${memory_mb} MB of memory. Handle less at once, or raise memory_mb.`;
      this.end(new DowncityError("ISOLATE_OUT_OF_MEMORY", text));
    } else if (reason === "busy") {
      const text = `The isolate computed for ${busy_ms} ms without a pause. Look for an endless loop, or raise busy_ms.`;
      this.end(new DowncityError("ISOLATE_TIMEOUT", text));
    } else this.#crash(message.slice(0, 1000));
  }

  receive({ text, bytes }: Packet): void {
    const room = BACKLOG_MESSAGES * this.#limits.max_message_bytes;
    const weight = Math.max(text.length + (bytes?.length ?? 0), room / BACKLOG_REQUESTS);
    this.#backlog += weight;
    if (this.#backlog > room) this.#crash("it made too many requests at once.");
    const handle = async () => {
      if (!this.alive) return;
      const message = parse(text);
      void this.#peer.receive(message, bytes).then(() => {
        this.#backlog -= weight;
      });
      if (message.method === undefined || message.id === undefined) return;
      // Small requests can have large replies, which must not pile up in the host.
      await setImmediate();
      await this.#transport.flushed();
    };
    this.#inbox = this.#inbox.then(handle).catch((error) => this.#crash(message_of(error)));
  }

  #crash(why: string): void {
    this.end(new DowncityError("ISOLATE_CRASHED", `The isolate was stopped: ${why}`));
  }
}

function parse(text: string): Message {
  const message = JSON.parse(text);
  const { id = 0, method = "" } = message ?? { id: null };
  if (typeof id !== "number" || typeof method !== "string") throw new Error("it sent a malformed message.");
  if (deeper_than(message, MAX_DEPTH)) throw new Error(`it sent a value nested more than ${MAX_DEPTH} deep.`);
  return message;
}

function deeper_than(value: unknown, depth: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return depth === 0 || Object.values(value).some((item) => deeper_than(item, depth - 1));
}

import { in_background } from "@downcity/support";
import type { Limits } from "../options.ts";
import { Kept } from "./kept.ts";
import { Bell, frame, type Outlet, position_in } from "./outlet.ts";
import type { Hearing, Source } from "./source.ts";

const CHECK_MS = 500;
/** The share of the backlog that is kept of what every reader has been sent, in case it was lost on the way. */
const SENT_SHARE = 1 / 8;

interface Reader {
  readonly bell: Bell;
  /** The number of the last event that it was sent. */
  position: number;
}

/** One session's events, numbered, and the latest of them. All its readers share them. */
class Channel {
  readonly readers = new Set<Reader>();
  readonly hearing: Hearing;
  /** Ids from another channel, or another process, are told apart by this. */
  readonly #name = crypto.randomUUID().slice(-12);
  readonly #frames = new Map<number, string>();
  readonly #max_size: number;
  #size = 0;
  /** The numbers of the last event that was dropped, and of the last one of all. */
  #dropped = 0;
  #last = 0;

  constructor(source: Source, max_size: number) {
    this.#max_size = max_size;
    this.hearing = source((event) => this.#add(event));
  }

  async serve(outlet: Outlet, last_id: string | undefined): Promise<void> {
    const resumed = last_id === undefined ? this.#last : position_in(this.#name, last_id);
    const reader = { bell: new Bell(), position: resumed !== undefined && resumed <= this.#last ? resumed : -1 };
    const timer = in_background(setInterval(reader.bell.ring, CHECK_MS));
    outlet.signal.addEventListener("abort", reader.bell.ring);
    this.readers.add(reader);
    try {
      if (reader.position >= this.#dropped) await outlet.send(this.#mark("open", reader.position));
      while (!outlet.signal.aborted) {
        if (reader.position < this.#dropped) {
          reader.position = this.#last;
          await outlet.send(this.#mark("reload", reader.position));
        } else if (reader.position < this.#last) await outlet.send(this.#frames.get(++reader.position) as string);
        else if (this.hearing.is_heard()) await reader.bell.wait();
        else return;
      }
    } finally {
      clearInterval(timer);
      this.readers.delete(reader);
      this.#trim();
    }
  }

  #mark(event: "open" | "reload", position: number): string {
    return frame({}, { event, id: `${this.#name}:${position}` });
  }

  #add(event: unknown): void {
    const text = frame(event, { id: `${this.#name}:${++this.#last}` });
    this.#frames.set(this.#last, text);
    this.#size += text.length;
    this.#trim();
    for (const reader of this.readers) reader.bell.ring();
  }

  #trim(): void {
    const spare = this.#max_size * SENT_SHARE;
    if (this.#size <= spare) return;
    let sent = this.#last;
    for (const reader of this.readers) sent = Math.min(sent, reader.position);
    while (this.#size > (this.#dropped < sent ? spare : this.#max_size)) {
      this.#size -= (this.#frames.get(++this.#dropped) as string).length;
      this.#frames.delete(this.#dropped);
    }
  }
}

/** Subscriptions to sessions. One goes on for a while after its last reader has left, so that the reader can resume. */
export class Channels {
  readonly #limits: Limits;
  readonly #read = new Map<string, Channel>();
  readonly #unread: Kept<Channel>;
  #closed = false;

  constructor(limits: Limits) {
    this.#limits = limits;
    this.#unread = new Kept(limits, (channel) => channel.hearing.stop());
  }

  async serve(key: string, source: Source, outlet: Outlet, last_id: string | undefined): Promise<void> {
    const known = this.#read.get(key) ?? this.#unread.take(key);
    const channel = known?.hearing.is_heard() ? known : new Channel(source, this.#limits.max_backlog_bytes);
    if (channel !== known) known?.hearing.stop();
    this.#read.set(key, channel);
    try {
      await channel.serve(outlet, last_id);
    } finally {
      if (channel.readers.size === 0 && this.#read.get(key) === channel) {
        this.#read.delete(key);
        if (this.#closed) channel.hearing.stop();
        else this.#unread.set(key, channel);
      }
    }
  }

  close(): void {
    this.#closed = true;
    this.#unread.clear();
  }
}

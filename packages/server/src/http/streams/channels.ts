import type { Blobs } from "@downcity/records";
import type { Limits } from "../options.ts";
import { type EventStream, frame, type Notifier, resume_position } from "./event-stream.ts";
import { ResumeCache } from "./resume-cache.ts";

/** What streams need of the controller of a session or of a chat. Closing the session empties `listeners`. */
export interface Log {
  listen(listener: (event: unknown) => void): () => void;
  readonly is_gone: boolean;
  readonly journal: { blobs: Blobs; listeners: ReadonlySet<unknown>; state: { messages: readonly unknown[] } };
}

/** How often a reader checks whether its session was closed. */
const CHECK_MS = 500;
/** Events that every reader was sent may have been lost on the way, so they are kept up to this share of the backlog. */
const SENT_SHARE = 1 / 8;

interface Subscriber {
  readonly stream: EventStream;
  readonly request: Request;
  current(): Promise<object[]>;
}

interface Reader {
  readonly notifier: Notifier;
  /** The number of the last event that it was sent. */
  position: number;
}

/** Numbers one session's events, and keeps a backlog of the latest, which all its readers share. */
class Channel {
  readonly readers = new Set<Reader>();
  readonly unsubscribe: () => void;
  readonly #log: Log;
  /** Ids from another channel, or another process, are told apart by this. */
  readonly #name = crypto.randomUUID().slice(-12);
  readonly #frames = new Map<number, string>();
  readonly #max_size: number;
  #size = 0;
  /** The numbers of the last event that was dropped, and of the last one of all. */
  #dropped = 0;
  #last = 0;

  constructor(log: Log, max_size: number) {
    this.#log = log;
    this.#max_size = max_size;
    this.unsubscribe = log.listen(this.#add);
  }

  get is_subscribed(): boolean {
    return this.#log.journal.listeners.has(this.#add);
  }

  async serve({ stream, request, current }: Subscriber): Promise<void> {
    const mark = async (event: "open" | "reload", position: number) =>
      stream.send(frame({ current: await current() }, { event, id: `${this.#name}:${position}` }));
    const resumed = resume_position(request, this.#name) ?? this.#last;
    const reader = { notifier: stream.poll(CHECK_MS), position: resumed <= this.#last ? resumed : -1 };
    this.readers.add(reader);
    try {
      if (reader.position >= this.#dropped) await mark("open", reader.position);
      while (!stream.signal.aborted) {
        if (reader.position < this.#dropped) {
          reader.position = this.#last;
          await mark("reload", reader.position);
        } else if (reader.position < this.#last) await stream.send(this.#frames.get(++reader.position) as string);
        else if (this.is_subscribed) await reader.notifier.wait();
        else return;
      }
    } finally {
      this.readers.delete(reader);
      this.#trim();
    }
  }

  readonly #add = (event: unknown): void => {
    const text = frame(event, { id: `${this.#name}:${++this.#last}` });
    this.#frames.set(this.#last, text);
    this.#size += text.length;
    this.#trim();
    for (const reader of this.readers) reader.notifier.notify();
  };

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
  readonly #active = new Map<string, Channel>();
  readonly #idle: ResumeCache<Channel>;

  constructor(limits: Limits, closed: AbortSignal) {
    this.#limits = limits;
    this.#idle = new ResumeCache(limits, closed, (channel) => channel.unsubscribe());
  }

  async serve(key: string, log: Log, subscriber: Subscriber): Promise<void> {
    const known = this.#active.get(key) ?? this.#idle.take(key);
    const channel = known?.is_subscribed ? known : new Channel(log, this.#limits.max_backlog_bytes);
    if (channel !== known) known?.unsubscribe();
    this.#active.set(key, channel);
    try {
      await channel.serve(subscriber);
    } finally {
      if (channel.readers.size === 0 && this.#active.get(key) === channel) {
        this.#active.delete(key);
        this.#idle.set(key, channel);
      }
    }
  }
}

import { StringDecoder } from "node:string_decoder";
import { unless_failed } from "../checks/unless-failed.ts";
import type { OutputChunk, Stdio } from "../protocol/tool.ts";

const STREAMS = ["stdout", "stderr"] as const;

/**
 * Keeps the head and the tail of one stream, in fixed memory. The listener gets the head as it comes and the rest at
 * `take`, so that what it received adds up to what `take` returns.
 */
export class BoundedText {
  readonly #head_limit: number;
  readonly #tail_limit: number;
  readonly #listener: (text: string) => void;
  readonly #decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  #head = "";
  #head_bytes = 0;
  #ring: Buffer | undefined;
  #tail_bytes = 0;

  constructor(limit: number, listener: (text: string) => void) {
    this.#head_limit = Math.floor(limit / 2);
    this.#tail_limit = limit - this.#head_limit;
    this.#listener = listener;
  }

  /** What the listener has received since the last `take`. */
  get head(): string {
    return this.#head;
  }

  push(bytes: Uint8Array): void {
    const room = Math.min(this.#head_limit - this.#head_bytes, bytes.length);
    if (room > 0) {
      this.#head_bytes += room;
      this.#add(this.#decoder.decode(bytes.subarray(0, room), { stream: true }));
    }
    if (room === bytes.length) return;
    const size = this.#tail_limit;
    this.#ring ??= Buffer.allocUnsafe(size);
    this.#tail_bytes += bytes.length - room;
    const kept = bytes.subarray(Math.max(room, bytes.length - size));
    const start = (this.#tail_bytes - kept.length) % size;
    this.#ring.set(kept.subarray(0, size - start), start);
    this.#ring.set(kept.subarray(size - start), 0);
  }

  /** All since the last call. While the stream is `open`, half a character waits for its other half. */
  take(open: boolean): string {
    let tail = this.#ring?.subarray(0, this.#tail_bytes);
    if (tail && this.#tail_bytes > tail.length) {
      const start = this.#tail_bytes % tail.length;
      tail = Buffer.concat([tail.subarray(start), tail.subarray(0, start)]);
      // Both cuts may fall inside a character: drop its pieces.
      this.#decoder.decode();
      for (let count = 0; count < 3 && ((tail[0] ?? 0) & 0xc0) === 0x80; count++) tail = tail.subarray(1);
      this.#add(`\n[… ${this.#tail_bytes - tail.length} bytes left out; redirect to a file to keep them all …]\n`);
    }
    this.#add(this.#decoder.decode(tail, { stream: open }));
    const text = this.#head;
    this.#head = "";
    this.#head_bytes = 0;
    this.#tail_bytes = 0;
    return text;
  }

  #add(text: string): void {
    if (text === "") return;
    this.#head += text;
    this.#listener(text);
  }
}

/** A command's two streams. A listener's throw is dropped, as the caller is the sandbox's reader, which commands share. */
export class Output {
  readonly #streams: Record<OutputChunk["stream"], BoundedText>;
  readonly #whole: Record<OutputChunk["stream"], StringDecoder> | undefined;
  readonly #on_bytes: Stdio["on_bytes"];
  #listener: ((chunk: OutputChunk) => void) | undefined;

  /** With `streams_whole` the listener receives everything, and only what `take` returns is bounded. */
  constructor(limit: number, streams_whole = false, on_bytes?: Stdio["on_bytes"]) {
    this.#on_bytes = on_bytes;
    if (streams_whole) this.#whole = { stdout: new StringDecoder(), stderr: new StringDecoder() };
    const bounded = (stream: OutputChunk["stream"]) =>
      new BoundedText(limit, streams_whole ? () => {} : (text) => this.#emit(stream, text));
    this.#streams = { stdout: bounded("stdout"), stderr: bounded("stderr") };
  }

  readonly on_data = (stream: OutputChunk["stream"], bytes: Uint8Array): void => {
    this.#streams[stream].push(bytes);
    if (this.#whole) this.#emit(stream, this.#whole[stream].write(bytes));
    unless_failed(() => this.#on_bytes?.(stream, bytes));
  };

  /** Tells the listener what is waiting, and then what comes, until `take`. */
  listen(listener: ((chunk: OutputChunk) => void) | undefined): void {
    this.#listener = listener;
    for (const stream of STREAMS) this.#emit(stream, this.#streams[stream].head);
  }

  take(open: boolean): { stdout: string; stderr: string } {
    const taken = { stdout: this.#streams.stdout.take(open), stderr: this.#streams.stderr.take(open) };
    if (this.#whole && !open) for (const stream of STREAMS) this.#emit(stream, this.#whole[stream].end());
    this.#listener = undefined;
    return taken;
  }

  #emit(stream: OutputChunk["stream"], text: string): void {
    if (text !== "") unless_failed(() => this.#listener?.({ stream, text }));
  }
}

import { randomBytes } from "node:crypto";

const START = 0x1e;
const NEWLINE = 0x0a;
const LONGEST_MARKER = 32;

export function make_nonce(): string {
  return randomBytes(12).toString("hex");
}

/**
 * Splits a stream into plain bytes and markers, each of which is the byte 1E, the nonce, a short text and a newline.
 * The nonce keeps output from being taken for a marker by accident. A command can still find it out, so a marker is
 * never trusted with more than that command's own result.
 */
export class MarkerReader {
  readonly #prefix: Buffer;
  readonly #on_bytes: (bytes: Uint8Array) => void;
  readonly #on_marker: (text: string) => void;
  /** The end of the last chunk, when it may be the start of a marker. */
  #held: Buffer | undefined;

  constructor(nonce: string, on_bytes: (bytes: Uint8Array) => void, on_marker: (text: string) => void) {
    this.#prefix = Buffer.from(`\x1e${nonce}`);
    this.#on_bytes = on_bytes;
    this.#on_marker = on_marker;
  }

  push(chunk: Uint8Array): void {
    const prefix = this.#prefix;
    let rest = this.#held
      ? Buffer.concat([this.#held, chunk])
      : Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
    this.#held = undefined;
    for (let at = rest.indexOf(prefix); at !== -1; at = rest.indexOf(prefix)) {
      const body = rest.subarray(at + prefix.length, at + prefix.length + LONGEST_MARKER);
      const length = body.indexOf(NEWLINE);
      if (length === -1 && body.length < LONGEST_MARKER) {
        this.#hold(rest, at);
        return;
      }
      this.#emit(rest.subarray(0, length === -1 ? at + prefix.length : at));
      if (length !== -1) this.#on_marker(body.toString("latin1", 0, length));
      rest = rest.subarray(at + prefix.length + length + 1);
    }
    const end = rest.subarray(-prefix.length);
    const partial = end.subarray(Math.max(0, end.lastIndexOf(START)));
    this.#hold(rest, partial.equals(prefix.subarray(0, partial.length)) ? rest.length - partial.length : rest.length);
  }

  #hold(bytes: Buffer, from: number): void {
    this.#emit(bytes.subarray(0, from));
    if (from < bytes.length) this.#held = Buffer.from(bytes.subarray(from));
  }

  #emit(bytes: Uint8Array): void {
    if (bytes.length > 0) this.#on_bytes(bytes);
  }
}

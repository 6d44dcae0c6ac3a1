// An isolate has no TextEncoder. These functions use the URI functions, which are V8's only native UTF-8 codec.
const CHUNK = 8192;
const TAIL = "[\\x80-\\xbf]";
const SEQUENCE = [
  `[\\xc2-\\xdf]${TAIL}`,
  `\\xe0[\\xa0-\\xbf]${TAIL}`,
  `\\xed[\\x80-\\x9f]${TAIL}`,
  `[\\xe1-\\xec\\xee\\xef]${TAIL}{2}`,
  `\\xf0[\\x90-\\xbf]${TAIL}{2}`,
  `[\\xf1-\\xf3]${TAIL}{3}`,
  `\\xf4[\\x80-\\x8f]${TAIL}{2}`,
].join("|");
const SEQUENCES_OR_STRAY_BYTE = new RegExp(`(?:${SEQUENCE}){1,1024}|[\\x80-\\xff]`, "g");

/** One character for each byte. */
export function to_latin1(bytes: Uint8Array): string {
  const parts: string[] = [];
  for (let at = 0; at < bytes.length; at += CHUNK) {
    parts.push(Reflect.apply(String.fromCharCode, null, bytes.subarray(at, at + CHUNK)));
  }
  return parts.join("");
}

export function from_latin1(text: string): Uint8Array {
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return bytes;
}

/** `stray` gives the text for a byte that is no part of valid UTF-8. */
export function decode(bytes: Uint8Array, stray: (byte: number) => string = () => "\ufffd"): string {
  return to_latin1(bytes).replace(SEQUENCES_OR_STRAY_BYTE, (run) =>
    run.length > 1 ? decodeURIComponent(escape(run)) : stray(run.charCodeAt(0)),
  );
}

/** `lone` gives the bytes, as Latin-1 text, for half of a surrogate pair. */
export function encode(text: string, lone: (unit: number) => string = () => "\xef\xbf\xbd"): Uint8Array {
  return from_latin1(
    text.replace(/(\p{Surrogate})|[^\p{ASCII}\p{Surrogate}]{1,1024}/gu, (run, half) =>
      half ? lone(half.charCodeAt(0)) : unescape(encodeURIComponent(run)),
    ),
  );
}

export class TextEncoder {
  readonly encoding = "utf-8";

  encode(text = ""): Uint8Array {
    return encode(String(text));
  }

  encodeInto(text: string, target: Uint8Array): { read: number; written: number } {
    // Each UTF-16 unit takes a byte or more. One extra unit is read, so that a surrogate pair is not split.
    const bytes = encode(String(text).slice(0, target.length + 1));
    let written = Math.min(bytes.length, target.length);
    while (((bytes[written] ?? 0) & 0xc0) === 0x80) written--;
    target.set(bytes.subarray(0, written));
    return { read: decode(bytes.subarray(0, written)).length, written };
  }
}

export class TextDecoder {
  readonly encoding = "utf-8";
  readonly fatal: boolean;
  readonly ignoreBOM: boolean;
  protected stray: ((byte: number) => string) | undefined;
  /** The start of a character that a streamed chunk ended in. */
  #held: Uint8Array = new Uint8Array();
  #streaming = false;

  constructor(label = "utf-8", { fatal = false, ignoreBOM = false } = {}) {
    if (!/^utf-?8$/i.test(label)) throw new RangeError(`Only UTF-8 can be decoded in the isolate, not ${label}.`);
    this.fatal = fatal;
    this.ignoreBOM = ignoreBOM;
  }

  decode(input: ArrayBufferView | ArrayBuffer = new Uint8Array(), { stream = false } = {}): string {
    let bytes = view_of(input);
    if (this.#held.length > 0) bytes = from_latin1(to_latin1(this.#held) + to_latin1(bytes));
    const cut =
      stream && /[\xc2-\xf4]$|[\xe0-\xf4][\x80-\xbf]$|[\xf0-\xf4][\x80-\xbf]{2}$/.exec(to_latin1(bytes.subarray(-3)));
    const end = bytes.length - (cut ? cut[0].length : 0);
    this.#held = bytes.slice(end);
    const keep_bom = this.ignoreBOM || this.#streaming;
    this.#streaming = stream && (this.#streaming || end > 0);
    const text = decode(bytes.subarray(0, end), this.fatal ? refuse : this.stray);
    return keep_bom ? text : text.replace(/^\ufeff/, "");
  }
}

export function view_of(input: ArrayBufferView | ArrayBuffer): Uint8Array {
  return ArrayBuffer.isView(input)
    ? new Uint8Array(input.buffer, input.byteOffset, input.byteLength)
    : new Uint8Array(input);
}

function refuse(): never {
  throw new TypeError("The encoded data is not valid UTF-8.");
}

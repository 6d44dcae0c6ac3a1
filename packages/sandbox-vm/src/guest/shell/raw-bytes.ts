// just-bash holds most data as text. So that bytes which are not UTF-8 survive that, each is held as the lone surrogate
// U+DC00 plus its value and turned back when encoded, as Python's "surrogateescape" does. Import this before just-bash.
import { decode, encode, from_latin1, TextDecoder, to_latin1 } from "../platform/text.ts";

const BASE = 0xdc00;

export function escape_byte(byte: number): string {
  return String.fromCharCode(BASE + byte);
}

export function to_text(bytes: Uint8Array): string {
  return decode(bytes, escape_byte);
}

export function to_bytes(text: string): Uint8Array {
  return encode(text, (unit) => (unit >> 7 === (BASE >> 7) + 1 ? String.fromCharCode(unit - BASE) : "\xef\xbf\xbd"));
}

Object.assign(globalThis, {
  // For src/build/just-bash.patch.
  piped_bytes: (text: string) => to_latin1(to_bytes(text)),
  piped_text: (line: string) => (/[^\0-\xff]/.test(line) ? line : to_text(from_latin1(line))),
  TextEncoder: class {
    encode = (text = "") => to_bytes(text);
  },
  // To a shell's tools a byte order mark is data like any other.
  TextDecoder: class extends TextDecoder {
    constructor(label?: string, options?: { fatal?: boolean }) {
      super(label, { ...options, ignoreBOM: true });
      this.stray = escape_byte;
    }
  },
});

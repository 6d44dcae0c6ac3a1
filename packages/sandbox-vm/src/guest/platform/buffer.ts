// The `buffer` package, mended where it falls short of Node's.
import { Buffer } from "buffer";
import { decode, to_latin1 } from "./text.ts";

const { byteLength, isEncoding } = Buffer;
const { toString: to_string, write } = Buffer.prototype;

const is_base64url = (encoding: unknown) => /^base64url$/i.test(String(encoding));
/** The package has no name for base64url, but reads it as base64. */
const for_reading = <Encoding>(encoding: Encoding) => (is_base64url(encoding) ? "base64" : encoding);

Object.assign(Buffer, {
  isEncoding: (encoding: string) => isEncoding(for_reading(encoding)),
  byteLength: (text: string, encoding?: BufferEncoding) => byteLength(text, for_reading(encoding)),
});

Object.assign(Buffer.prototype, {
  write(this: Buffer, text: string, ...rest: unknown[]): number {
    return write.call(this, text, ...rest.map(for_reading));
  },
  toString(this: Buffer, encoding = "utf8", start?: number, end?: number): string {
    // The package builds text a character at a time, which takes tens of times the memory of the bytes.
    if (/^utf-?8$/i.test(encoding)) return decode(this.subarray(start, end));
    if (/^(latin1|binary)$/i.test(encoding)) return to_latin1(this.subarray(start, end));
    if (!is_base64url(encoding)) return to_string.call(this, encoding, start, end);
    return this.toString("base64", start, end).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
  },
});

export { Buffer };

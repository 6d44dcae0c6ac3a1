import * as fc from "fast-check";
import { expect, test } from "vitest";
import {
  decode,
  encode,
  TextDecoder as GuestDecoder,
  TextEncoder as GuestEncoder,
} from "../../src/guest/platform/text.ts";

const SEEDED = { seed: 7, numRuns: 500 };
const any_text = fc.string({ unit: fc.integer({ min: 0, max: 0xffff }).map((unit) => String.fromCharCode(unit)) });

test("encodes as Node does", () => {
  const texts = fc.oneof(any_text, fc.string({ unit: "binary" }));
  fc.assert(
    fc.property(texts, (text) => void expect(encode(text)).toEqual(new TextEncoder().encode(text))),
    SEEDED,
  );
});

test("encodes into a buffer as much as Node does", () => {
  const fill = (encoder, text, size) => {
    const target = new Uint8Array(size);
    return [encoder.encodeInto(text, target), target];
  };
  const check = (text, size) =>
    void expect(fill(new GuestEncoder(), text, size)).toEqual(fill(new TextEncoder(), text, size));
  fc.assert(fc.property(fc.oneof(any_text, fc.string({ unit: "binary" })), fc.nat(30), check), SEEDED);
});

test("decodes a stream that is cut anywhere", () => {
  const check = (text, cut) => {
    const bytes = encode(text);
    const decoder = new GuestDecoder("utf-8", { fatal: true });
    const decoded = decoder.decode(bytes.subarray(0, cut), { stream: true }) + decoder.decode(bytes.subarray(cut));
    expect(decoded).toBe(new TextDecoder().decode(bytes));
  };
  fc.assert(fc.property(fc.string({ unit: "binary" }), fc.nat(30), check), SEEDED);
});

test("bytes that are not UTF-8 can be held in text and restored", () => {
  const check = (bytes) => {
    const text = decode(bytes, (byte) => String.fromCharCode(0xdc00 + byte));
    expect(encode(text, (unit) => String.fromCharCode(unit - 0xdc00))).toEqual(bytes);
  };
  fc.assert(fc.property(fc.uint8Array({ maxLength: 200, size: "max" }), check), SEEDED);
});

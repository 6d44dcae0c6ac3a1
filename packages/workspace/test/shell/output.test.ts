import * as fc from "fast-check";
import { expect, test } from "vitest";
import { BoundedText } from "../../src/shell/output.ts";

test("keeps a true head and tail, wherever chunks and limits fall, and the listener hears the same", () => {
  const texts = fc.string({ unit: fc.constantFrom("a", "\n", "é", "中", "😀", "\ufeff"), maxLength: 60, size: "max" });
  const property = fc.property(
    texts,
    fc.integer({ min: 1, max: 150 }),
    fc.integer({ min: 1, max: 40 }),
    (text, limit, step) => {
      let heard = "";
      const bounded = new BoundedText(limit, (piece) => {
        heard += piece;
      });
      const bytes = Buffer.from(text);
      for (let at = 0; at < bytes.length; at += step) bounded.push(bytes.subarray(at, at + step));
      const kept = bounded.take(false);
      expect(heard).toBe(kept);
      if (bytes.length <= limit) return void expect(kept).toBe(text);
      const [head, tail] = kept.split(/\n\[… \d+ bytes left out.*…\]\n/);
      expect([text.startsWith(head), text.endsWith(tail)]).toEqual([true, true]);
      expect(Buffer.byteLength(head + tail)).toBeLessThanOrEqual(limit);
      expect(Buffer.byteLength(head + tail)).toBeGreaterThanOrEqual(limit - 6);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("half a character waits for the next read of an open stream", () => {
  const bounded = new BoundedText(100, () => {});
  bounded.push(Uint8Array.of(0x61, 0xe4));
  expect(bounded.take(true)).toBe("a");
  bounded.push(Uint8Array.of(0xb8, 0xad));
  expect(bounded.take(true)).toBe("中");
});

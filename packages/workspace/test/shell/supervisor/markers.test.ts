import * as fc from "fast-check";
import { expect, test } from "vitest";
import { MarkerReader } from "../../../src/shell/supervisor/markers.ts";

test("finds each marker and passes all other bytes on, however the stream is cut", () => {
  const plain = fc.constantFrom("text", "\n", "\x1e", "\x1eNON", "\xff\0", `\x1eNONCE${"x".repeat(40)}`);
  const parts = fc.array(fc.oneof(plain, fc.record({ marker: fc.constantFrom("ready", "exit 0") })));
  const property = fc.property(parts, fc.integer({ min: 1, max: 50 }), (sent, step) => {
    let seen = "";
    const reader = new MarkerReader(
      "NONCE",
      (bytes) => {
        seen += Buffer.from(bytes).toString("latin1");
      },
      (text) => {
        seen += `<${text}>`;
      },
    );
    const spell = (marker) => `${sent.map((part) => (part.marker ? marker(part.marker) : part)).join("")}.`;
    const bytes = Buffer.from(
      spell((text) => `\x1eNONCE${text}\n`),
      "latin1",
    );
    for (let at = 0; at < bytes.length; at += step) {
      const chunk = Buffer.from(bytes.subarray(at, at + step));
      reader.push(chunk);
      chunk.fill(0);
    }
    expect(seen).toBe(spell((text) => `<${text}>`));
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

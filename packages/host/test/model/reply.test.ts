import { Reply } from "@downcity/model";
import * as fc from "fast-check";
import { expect, test } from "vitest";

const burst = fc.record({
  type: fc.constantFrom("text", "reasoning"),
  id: fc.constantFrom("0", "1"),
  pieces: fc.constantFrom(1, 2, 1023, 1024, 2500),
  then_do: fc.constantFrom("nothing", "end", "look"),
});

test("deltas of parts that interleave each land in their own part, in order, whenever the reply is looked at", () => {
  const property = fc.property(fc.array(burst, { maxLength: 12 }), (bursts) => {
    const reply = new Reply();
    const expected = [];
    const open = {};
    let count = 0;
    for (const { type, id, pieces, then_do } of bursts) {
      open[type + id] ??= expected[expected.push({ type, text: "" }) - 1];
      for (let n = 0; n < pieces; n++) {
        reply.add({ type: `${type}-delta`, id, delta: `${++count} ` });
        open[type + id].text += `${count} `;
      }
      if (then_do === "look") expect(reply.parts).toEqual(expected);
      if (then_do !== "end") continue;
      reply.add({ type: `${type}-end`, id });
      delete open[type + id];
    }
    expect(reply.parts).toEqual(expected);
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
});

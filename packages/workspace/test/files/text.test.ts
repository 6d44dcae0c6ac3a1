import * as fc from "fast-check";
import { expect, test } from "vitest";
import { count_lines } from "../../src/files/text.ts";

test("counts line feeds among any bytes, at any alignment", () => {
  const pattern = fc.array(fc.oneof(fc.constantFrom(0, 9, 10, 11, 0x8a, 0xff), fc.nat(255)), { minLength: 1 });
  const check = (fill, size, skip, most) => {
    const bytes = Buffer.alloc(size, Buffer.from(fill)).subarray(skip);
    const ends = [...bytes].flatMap((value, index) => (value === 10 ? index + 1 : [])).slice(0, most);
    expect(count_lines(bytes, most)).toEqual({ count: ends.length, end: ends.at(-1) ?? 0 });
  };
  const most = fc.option(fc.nat(5000), { nil: undefined });
  fc.assert(fc.property(pattern, fc.nat(20_000), fc.nat(3), most, check), { seed: 1, numRuns: 300 });
});

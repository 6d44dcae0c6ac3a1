import * as fc from "fast-check";
import { expect, test } from "vitest";
import { parse_json } from "../../src/checks/json.ts";

const depth_of = (value) => (Object(value) === value ? 1 + Math.max(0, ...Object.values(value).map(depth_of)) : 0);

test("the depth is counted exactly, whatever brackets, quotes and backslashes the strings hold", () => {
  const tricky = fc.string({ unit: fc.constantFrom(...'[]{}",\\a') });
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof({ maxDepth: 4 }, tricky, fc.array(tie("value")), fc.dictionary(tricky, tie("value"))),
  }));
  const check = (inner) => {
    const text = JSON.stringify([inner]);
    const depth = depth_of([inner]);
    expect(parse_json(text, "It", { max_depth: depth })).toEqual(JSON.parse(text));
    expect(() => parse_json(text, "It", { max_depth: depth - 1 })).toThrow("It is nested over");
  };
  fc.assert(fc.property(value, check), { seed: 12, numRuns: 200 });
});

test("too many values are refused, and text that is not JSON is a SyntaxError", () => {
  expect(() => parse_json(`[${"{},".repeat(4_000_000)}{}]`, "The body")).toThrow("The body has over 250000 values");
  expect(() => parse_json('{"a', "It")).toThrow(SyntaxError);
});

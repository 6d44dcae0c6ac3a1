import { expect, test } from "vitest";
import { repair_input } from "../src/tool-input.ts";

const text = { type: "string" };
const point = { type: "object", properties: { x: { type: "integer" }, label: text }, required: ["x"] };
const points = { type: "array", items: { $ref: "#/$defs/point" } };
const $defs = { point, loop: { anyOf: [{ $ref: "#/$defs/loop" }, { $ref: "#/$defs/loop" }] } };
const repaired = (field, value) => repair_input({ value }, { type: "object", properties: { value: field }, $defs });

test.each([
  [points, '[{"x":"1","label":null}]', [{ x: 1 }]],
  [points, ['{"x":1}'], [{ x: 1 }]],
  [points, { x: 1 }, [{ x: 1 }]],
  [points, '{"x":1}', [{ x: 1 }]],
  [{ type: "boolean" }, "false", false],
  [{ anyOf: [{ type: "number" }, { type: "null" }] }, "1.5", 1.5],
  [{ type: "object", additionalProperties: { type: "number" } }, { a: "1" }, { a: 1 }],
])("%j takes %j as %j", (field, given, meant) => {
  expect(repaired(field, given)).toEqual({ value: meant });
});

test.each([
  [text, "[1]"],
  [{ anyOf: [text, points] }, "[]"],
  [{ type: ["string", "null"] }, null],
  [{ type: "string", nullable: true }, null],
  [{}, null],
  [{ enum: ["1", 1] }, "1"],
  [{ type: "integer" }, "12345678901234567890"],
  [{ type: "integer" }, "1.5"],
  [{ type: "array", items: text }, "a, b"],
  [{ type: "array", items: text }, [null]],
  [points, "[{"],
  [points, "[".repeat(100_000)],
  [point, { x: null, other: null }],
  [{ $ref: "#/$defs/loop" }, "1"],
])("%j leaves a value as it is (case %#)", (field, given) => {
  expect(repaired(field, given)).toEqual({ value: given });
});

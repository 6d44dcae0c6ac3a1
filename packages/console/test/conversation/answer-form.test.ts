import { expect, test } from "vitest";
import { z } from "zod";
import { answer_form } from "../../src/conversation/answer-form.ts";

const form_of = (schema) => answer_form(z.toJSONSchema(schema, { io: "input" }));
const controls = (form) => form.fields.map(({ control }) => control);

test("an untouched form gives the defaults, and leaves out what is optional", () => {
  const form = form_of(
    z.object({
      name: z.string(),
      note: z.string().optional(),
      count: z.int().default(0),
      sure: z.boolean(),
      loud: z.boolean().default(true),
      maybe: z.boolean().optional(),
      size: z.enum(["s", "m"]).default("m"),
      tags: z.array(z.string()).default(["a"]),
    }),
  );
  expect(controls(form)).toEqual(["text", "text", "number", "checkbox", "checkbox", "select", "select", "json"]);
  const untouched = form.read(form.fields.map(({ initial }) => initial));
  expect(untouched).toStrictEqual({ name: "", count: 0, sure: false, loud: true, size: "m", tags: ["a"] });
});

test("a choice keeps its type, and text that is no number is not dropped", () => {
  const form = form_of(
    z.object({
      level: z.union([z.literal(1).meta({ title: "Low" }), z.literal(null)]),
      maybe: z.boolean().optional(),
      count: z.number().optional(),
    }),
  );
  expect(form.fields[0].options.map(({ label }) => label)).toEqual(["Low", "null"]);
  expect(form.read(["0", "1", " -1.5 "])).toStrictEqual({ level: 1, maybe: false, count: -1.5 });
  expect(form.read(["1", "", "1,5"])).toStrictEqual({ level: null, count: "1,5" });
});

test("a schema that a form cannot cover gets one JSON box", () => {
  const either = z.union([z.object({ a: z.string() }), z.object({ b: z.string() })]);
  for (const schema of [z.array(z.number()), z.record(z.string(), z.number()), either, z.unknown()])
    expect(controls(form_of(schema))).toEqual(["json"]);
  const form = answer_form({ type: "object", properties: { a: true }, required: ["b"] });
  expect(form.read(['{"b":1}'])).toEqual({ b: 1 });
  expect(() => form.read(["{b"])).toThrow('"Your answer" is not valid JSON');
});

import { expect, onTestFinished, test } from "vitest";
import { test_host } from "../../../testing/src/index.ts";
import { compile_schema, describe_issues } from "../../src/schema/compile.ts";

const object = (properties, more = {}) => ({ type: "object", properties, ...more });
const text = (more) => ({ type: "string", ...more });
// biome-ignore lint/suspicious/noThenProperty: JSON Schema's keyword
const when = (condition, consequence) => ({ if: condition, then: consequence });
const SHIPMENT = object(
  { by: { enum: ["post", "hand"] }, zip: text() },
  { required: ["by"], ...when(object({ by: { const: "post" } }), { required: ["zip"] }) },
);

/** The validated value, or the message. */
async function check(schema, value) {
  const result = await (await compile_schema(schema, "the test")).validate(value);
  return result.issues ? describe_issues(result.issues) : { value: result.value };
}

async function host_with(options) {
  const host = await test_host(options);
  onTestFinished(() => host.dispose());
  return host;
}

test("an answer is held to an output schema with if/then", async () => {
  const { agent, workspace } = await host_with({ replies: ['"nonsense"', '{"by":"post"}', '{"by":"post","zip":"1"}'] });
  const session = await agent.sessions.create({ workspace });
  const { output } = await (await session.prompt({ query: "Ship it.", output: SHIPMENT })).finished;
  expect(output).toEqual({ by: "post", zip: "1" });
});

test.for([
  [SHIPMENT, { by: "post" }, "zip: is required"],
  [SHIPMENT, { by: "air", zip: 1 }, 'by: expected one of ["post","hand"]; zip: expected string, received number'],
  [object({ a: { not: { const: "root" } } }), { a: "root" }, 'a: must not match {"const":"root"}'],
  [object({}, { dependentRequired: { a: ["b"] } }), { a: 1 }, 'has "a" but does not have "b"'],
  [object({ a: true }, { unevaluatedProperties: false }), { a: 1, "名/b": 2 }, "名/b: is not allowed"],
  [object({ a: text() }, { additionalProperties: false }), { a: 1 }, "a: expected string, received number"],
  [{ items: [text()], additionalItems: false }, ["a", "b"], "1: is not allowed"],
  [{ prefixItems: [text()], items: { type: "integer" } }, ["a", 1.5], "1: expected integer, received number"],
  [{ minimum: 1, exclusiveMinimum: true }, 1, "1 is less than or equal to 1"],
  [object({ n: { type: "number" } }), { n: Number.NaN }, "n: expected a JSON value, received NaN"],
  [text({ format: "uri" }), "/docs/a", "expected the format uri"],
  [
    object({ a: { $ref: "#/$defs/id" } }, { $defs: { id: text({ pattern: "^\\d+$" }) } }),
    { a: "x" },
    "a: must match the pattern ^\\d+$",
  ],
  [
    object({ n: text(), next: { $ref: "#" } }),
    { next: { next: { n: 1 } } },
    "next.next.n: expected string, received number",
  ],
  [
    { anyOf: [object({}, { required: ["a"] }), object({ b: false })] },
    { b: 1 },
    "matches none of its options; a: is required (option 1); b: is not allowed (option 2)",
  ],
  [{ oneOf: [text(), { minLength: 1 }, { type: "null" }] }, "a", "matches more than one of its options"],
])("%j refuses %j", async ([schema, value, message]) => {
  expect(await check(schema, value)).toBe(message);
});

test.for([
  [text({ format: "uri-reference" }), "/docs/a", "a b"],
  [text({ format: "uri" }), "https://example.org/中文", "中文"],
  [text({ format: "url" }), "http://localhost:3000", 1],
  [text({ pattern: "^\\p{L}+$" }), "Zoë中", "p{L}"],
  [text({ pattern: "^[\\w-.]+\\_\\:{x}]$" }), "a-b.c_:{x}]", "a,b_:{x}]"],
  [text({ pattern: "^[+-\\d]{2}\\-\\p{Lu}$" }), "-1-É", ",1-É"],
  [text({ pattern: "(?i)\\A(?P<word>ab)\\Z" }), "AB", "abc"],
  [{ patternProperties: { "^x\\-": text() }, additionalProperties: false }, { "x-a": "" }, { "x-a": 1 }],
  [text({ maxLength: 1 }), "😀", "ab"],
  [{ multipleOf: 0.01 }, 19.99, 0.001],
  [object({ a: object({}, { required: true }) }), { a: {} }, { a: 1 }],
  [object({ a: text({ $id: "Name" }), b: text({ $id: "Name" }) }), { b: "" }, { b: 1 }],
  [{ $ref: "#/$defs/a", $defs: { a: { id: "a", items: { $ref: "#/$defs/b" } }, b: text() } }, [""], [1]],
  [{ $ref: "#/components/a", components: { a: text({ pattern: "^\\_$" }) } }, "_", "a"],
  [{ $dynamicAnchor: "node", type: "array", items: { $dynamicRef: "#node" } }, [[]], [1]],
])("%j takes %j and not %j", async ([schema, good, bad]) => {
  expect(await check(schema, good)).toEqual({ value: good });
  expect(await check(schema, bad)).toBeTypeOf("string");
});

test("fills in defaults, and changes neither the schema nor the input", async () => {
  const row = object({ tags: { default: [] } });
  const schema = object(
    {
      size: { $ref: "#/$defs/size" },
      note: text({ default: null }),
      rows: { items: row },
      pet: { anyOf: [object({ lives: { default: 9 } }, { required: ["cat"] }), object({ tricks: { default: 0 } })] },
    },
    { required: ["size"], $defs: { size: { type: "integer", default: 10 } } },
  );
  const input = Object.freeze({ note: undefined, rows: [Object.freeze({}), {}], pet: {} });
  const { value } = await check(schema, input);
  expect(value).toEqual({ size: 10, note: null, rows: [{ tags: [] }, { tags: [] }], pet: { tricks: 0 } });
  expect(value.rows[0].tags).not.toBe(value.rows[1].tags);
  expect([Reflect.ownKeys(row), schema.required]).toEqual([["type", "properties"], ["size"]]);
});

test.for([
  [{ $ref: "#/$defs/gone" }, "#/$defs/gone"],
  [{ $ref: "https://example.org/a.json" }, "https://example.org/a.json"],
  [text({ pattern: "(" }), "Invalid regular expression"],
  [{ type: "str" }, '"type" cannot be "str"'],
  [{ enum: "a" }, '"enum" cannot be "a"'],
  [{ maxLength: "many" }, '"maxLength" cannot be "many"'],
  ["string", '"string" is no schema'],
  [{ allOf: [{ $ref: "#/properties/a" }] }, "refers to itself"],
])("a tool with the property %j does not run, and the others do", async ([a, message]) => {
  const tool = (input) => ({ description: "A tool.", input, execute: () => "ran" });
  const { call } = await host_with({ tools: { broken: tool(object({ a })), sound: tool(object({})) } });
  await expect(call("broken", {})).rejects.toMatchObject({
    code: "INVALID_SCHEMA",
    message: expect.stringMatching(new RegExp(`tool "broken".*${RegExp.escape(message)}`)),
  });
  expect(await call("sound", {})).toBe("ran");
});

test("a huge or deep value gets a short refusal", async () => {
  expect(await check(object({ a: { items: text() } }), { a: Array(100_000).fill(1) })).toMatch(
    /^a\.0: expected string/,
  );
  const deep = JSON.parse(`${"[".repeat(50_000)}${"]".repeat(50_000)}`);
  expect(await check({ items: { $ref: "#" } }, deep)).toBe("is too large or too deeply nested");
});

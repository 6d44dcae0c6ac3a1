// Rewrites a tool's schema in the JSON Schema that providers take: draft 2020-12, with a plain object at the root. The
// result may allow more than the original, against which the input is still validated.
import { is_object } from "@downcity/workspace/checks";
import type { SchemaWays } from "../ways.ts";

type Schema = Record<string, unknown>;

const ONE = ["items", "additionalProperties", "contains", "propertyNames", "not", "if", "then", "else"];
const MANY = ["anyOf", "oneOf", "allOf", "prefixItems"];
const BY_NAME = ["properties", "patternProperties", "definitions", "$defs"];
const NOT_AT_ROOT = ["anyOf", "oneOf", "allOf", "$ref", "enum", "const", "not"];
/** A pointer that leads through what is rewritten here. */
const MOVED = /^#\/(anyOf|oneOf|allOf)\/|\/(items\/\d|additionalItems)/;

export function portable_schema(original: Schema, ways: SchemaWays): Schema {
  const moved = new Map<string, string>();
  const rewrite = (node: unknown): unknown => {
    if (!is_object(node)) return node;
    const schema = in_current_draft(node);
    for (const key of ONE) if (key in schema) schema[key] = rewrite(schema[key]);
    for (const key of MANY) if (Array.isArray(schema[key])) schema[key] = schema[key].map(rewrite);
    for (const key of BY_NAME) if (is_object(schema[key])) schema[key] = map_values(schema[key], rewrite);
    if (typeof schema.$ref === "string" && MOVED.test(schema.$ref)) {
      if (!moved.has(schema.$ref)) moved.set(schema.$ref, `moved_${moved.size}`);
      schema.$ref = `#/$defs/${moved.get(schema.$ref)}`;
    }
    if (ways.explicit && [schema.type].flat().includes("array")) schema.items ??= {};
    return schema;
  };

  const root = rewrite(as_one_object(original)) as Schema;
  for (const [pointer, name] of moved) root.$defs = { ...Object(root.$defs), [name]: rewrite(at(original, pointer)) };
  if (ways.explicit) root.properties ??= {};
  return ways.key ? with_legal_keys(root, ways.key) : root;
}

/** A copy of one node. */
function in_current_draft({ $schema: _, additionalItems, ...schema }: Schema): Schema {
  if (typeof schema.required === "boolean") delete schema.required;
  for (const [flag, bound] of [
    ["exclusiveMinimum", "minimum"],
    ["exclusiveMaximum", "maximum"],
  ] as const) {
    if (typeof schema[flag] !== "boolean") continue;
    if (schema[flag] && bound in schema) schema[flag] = schema[bound];
    else delete schema[flag];
  }
  const tuple = Array.isArray(schema.items) ? schema.items : schema.prefixItems;
  if (!Array.isArray(tuple)) return schema;
  const rest = tuple === schema.items ? additionalItems : schema.items;
  if (rest === false) schema.maxItems ??= tuple.length;
  // A provider that knows no tuples reads `items` for every place.
  const items = any_of(is_object(rest) ? [...tuple, rest] : tuple);
  return { ...schema, prefixItems: tuple.length > 0 ? tuple : undefined, items };
}

/** The fields of all alternatives in one object, whose description says which go together. */
function as_one_object(root: Schema): Schema {
  if (!NOT_AT_ROOT.some((key) => key in root)) return root;
  const forms: string[] = [];
  const inside = new Set<unknown>();
  const fields = (node: unknown): { properties: [string, unknown][]; required: string[] } => {
    if (!is_object(node) || inside.has(node)) return { properties: [], required: [] };
    inside.add(node);
    const target = typeof node.$ref === "string" ? at(root, node.$ref) : undefined;
    const parts = [...list(node.allOf), target].map(fields);
    const choices = [...list(node.anyOf), ...list(node.oneOf)].map(fields);
    inside.delete(node);
    forms.push(...choices.map(describe_form));
    const in_all = choices[0]?.required.filter((key) => choices.every(({ required }) => required.includes(key))) ?? [];
    return {
      properties: [...Object.entries(node.properties ?? {}), ...[...parts, ...choices].flatMap((is) => is.properties)],
      required: [...(list(node.required) as string[]), ...parts.flatMap(({ required }) => required), ...in_all],
    };
  };
  const { properties, required } = fields(root);
  const by_name = Object.fromEntries(Map.groupBy(properties, ([name]) => name));
  const schema = Object.fromEntries(Object.entries(root).filter(([key]) => !NOT_AT_ROOT.includes(key)));
  schema.properties = map_values(by_name, (entries) => any_of(entries.map(([, property]) => property)));
  schema.required = [...new Set(required)];
  return forms.length > 0 ? with_note(schema, `Give the fields of one of these: ${forms.join(" | ")}`) : schema;
}

function describe_form({ properties, required }: { properties: [string, unknown][]; required: string[] }): string {
  const named = new Map([...required.map((name): [string, unknown] => [name, {}]), ...properties]);
  const fields = [...named].map(([name, property]) => {
    const values = values_of(property);
    const value = values?.length === 1 ? `: ${JSON.stringify(values[0])}` : "";
    return `${name}${required.includes(name) ? "" : "?"}${value}`;
  });
  return `{ ${fields.join(", ")} }`;
}

function any_of(schemas: unknown[]): unknown {
  const distinct = [...new Map(schemas.map((schema) => [JSON.stringify(schema), schema])).values()];
  if (distinct.length <= 1) return distinct[0] ?? {};
  const is_choice = (schema: unknown) => values_of(schema) && !Object(schema).description;
  const values = distinct.every(is_choice) ? distinct.flatMap((schema) => values_of(schema)) : [undefined];
  const is_text = values.every((value) => typeof value === "string");
  return is_text ? { type: "string", enum: [...new Set(values)] } : { anyOf: distinct };
}

function values_of(schema: unknown): unknown[] | undefined {
  if (!is_object(schema)) return undefined;
  return "const" in schema ? [schema.const] : Array.isArray(schema.enum) ? schema.enum : undefined;
}

/** A field whose name the provider would refuse is told in the description. */
function with_legal_keys(root: Schema, legal: RegExp): Schema {
  const entries = Object.entries(root.properties ?? {});
  const refused = entries.filter(([key]) => !legal.test(key));
  if (refused.length === 0) return root;
  const properties = Object.fromEntries(entries.filter(([key]) => legal.test(key)));
  const note = `It also takes these fields: ${JSON.stringify(Object.fromEntries(refused))}`;
  return with_note({ ...root, properties, additionalProperties: true }, note);
}

function with_note(schema: Schema, note: string): Schema {
  return { ...schema, description: schema.description ? `${schema.description}\n${note}` : note };
}

/** What a `$ref` within the schema points at. */
function at(root: Schema, pointer: string): unknown {
  const keys = pointer.split("/").slice(1);
  const plain = (key: string) => decodeURIComponent(key).replaceAll("~1", "/").replaceAll("~0", "~");
  return keys.reduce<unknown>((node, key) => Object(node)[plain(key)], root) ?? {};
}

const list = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

function map_values<Value>(record: Record<string, Value>, change: (value: Value) => unknown): Schema {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value)]));
}

// Validates against a JSON Schema with no `eval`. The isolate of @downcity/sandbox-vm bundles this module too.
import { type OutputUnit, type Schema, validate } from "@cfworker/json-schema";
import type { JsonSchema, SchemaIssue, SchemaResult } from "@downcity/workspace/protocol";
import { type PreparedSchema, prepare, type Subschema } from "./prepare.ts";

const MAX_ISSUES = 20;

/**
 * Throws if the schema cannot be used. The validator returns a copy of the value, with the schema's defaults filled in.
 * Defaults are not validated, as generators write `default: null` beside `type: "string"`.
 */
export function json_schema_validator(json: JsonSchema): (value: unknown) => SchemaResult<unknown> {
  const schema = prepare(json);
  return (given) => {
    const issues: SchemaIssue[] = [];
    try {
      const value = copy_json(given, [], issues);
      if (issues.length > 0) return { issues };
      const first = errors_of(schema, schema.root, value, true);
      if (first.length === 0) {
        if (schema.has_defaults) fill_defaults(schema, schema.root, value);
        return { value };
      }
      // The first issue stands if the library overflows the stack while it lists them all.
      issues.push(...issues_of(schema, first));
      return { issues: issues_of(schema, errors_of(schema, schema.root, value, false)) };
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      return { issues: issues.length > 0 ? issues : [{ message: "is too large or too deeply nested" }] };
    }
  };
}

function errors_of({ draft, lookup }: PreparedSchema, node: Subschema, value: unknown, first_only: boolean) {
  return validate(value, node, draft, lookup, first_only).errors;
}

/** A property that is `undefined` counts as absent. Instances of classes, such as bytes, are not copied. */
function copy_json(value: unknown, path: PropertyKey[], issues: SchemaIssue[]): unknown {
  const copy_at = (key: PropertyKey, item: unknown) => {
    path.push(key);
    const copy = copy_json(item, path, issues);
    path.pop();
    return copy;
  };
  if (Array.isArray(value)) return Array.from(value, (item, index) => copy_at(index, item));
  if (is_plain(value)) {
    const entries = Object.entries(value).filter(([, item]) => item !== undefined);
    return Object.fromEntries(entries.map(([key, item]) => [key, copy_at(key, item)]));
  }
  if (!["string", "boolean", "object"].includes(typeof value) && !Number.isFinite(value)) {
    const received = typeof value === "number" ? value : typeof value;
    issues.push({ message: `expected a JSON value, received ${received}`, path: [...path] });
  }
  return value;
}

function is_plain(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Object.getPrototypeOf(Object.getPrototypeOf(value) ?? value);
}

/** Changes `value`, which is valid, in place. Of several options, the first that the value matches gives the defaults. */
function fill_defaults(schema: PreparedSchema, node: Subschema | undefined, value: unknown): void {
  if (typeof node !== "object" || !(Array.isArray(value) || is_plain(value))) return;
  const matches = (option: Subschema) => errors_of(schema, option, value, true).length === 0;
  const branch = node.if === undefined ? undefined : matches(node.if) ? node.then : node.else;
  const applied = [schema.target(node), ...(node.allOf ?? []), node.anyOf?.find(matches), node.oneOf?.find(matches)];

  if (Array.isArray(value)) {
    const [tuple, rest] = Array.isArray(node.items)
      ? [node.items, node.additionalItems]
      : [node.prefixItems, node.items];
    for (const [index, item] of value.entries()) fill_defaults(schema, tuple?.[index] ?? rest, item);
  } else {
    const { properties = {}, patternProperties = {}, additionalProperties } = node;
    for (const [key, item] of Object.entries(value)) {
      const by_pattern = () => Object.entries(patternProperties).find(([pattern]) => RegExp(pattern, "u").test(key));
      fill_defaults(
        schema,
        Object.hasOwn(properties, key) ? properties[key] : (by_pattern()?.[1] ?? additionalProperties),
        item,
      );
    }
    for (const [key, property] of Object.entries(properties)) {
      const fallback = Object.hasOwn(value, key) ? undefined : schema.default_of(property);
      if (fallback !== undefined) value[key] = JSON.parse(JSON.stringify(fallback));
    }
  }
  for (const other of [...applied, branch]) fill_defaults(schema, other, value);
}

/** Errors of these keywords only announce the errors that follow them. */
const HEADING = /^(properties|items|allOf|if|dependentSchemas|\$\w+|(pattern|additional|unevaluated|prefix)[A-Z]\w+)$/;

function issues_of(schema: PreparedSchema, errors: readonly OutputUnit[]): SchemaIssue[] {
  const issues: SchemaIssue[] = [];
  let location = "#";
  let ambiguous: string | undefined;
  for (const error of errors) {
    // The error of a `false` schema does not say where that schema is. The heading before it does.
    if (error.keyword !== "false") location = error.keywordLocation;
    if (HEADING.test(error.keyword) || (ambiguous && location.startsWith(ambiguous))) continue;
    if (error.keyword === "oneOf" && !error.error.includes("(0 ")) ambiguous = `${location}/`;

    const path = keys_of(error.instanceLocation);
    if (error.keyword === "required") path.push(/"(.*)"/s.exec(error.error)?.[1] ?? "");
    const option = /.*\/(?:any|one)Of\/(\d+)/.exec(location)?.[1];
    const message = message_for(error, keyword_at(schema, location));
    if (issues.push({ path, message: option ? `${message} (option ${Number(option) + 1})` : message }) === MAX_ISSUES)
      break;
  }
  return issues;
}

function message_for({ keyword, error }: OutputUnit, rule: unknown): string {
  switch (keyword) {
    case "false":
      return "is not allowed";
    case "required":
      return "is required";
    case "type":
      return `expected ${[rule].flat().join(" or ")}, received ${/"(\w+)"/.exec(error)?.[1]}`;
    case "const":
      return `expected ${JSON.stringify(rule)}`;
    case "enum":
      return `expected one of ${JSON.stringify(rule)}`;
    case "format":
      return `expected the format ${String(rule).replace(/^iri/, "uri")}`;
    case "pattern":
      return `must match the pattern ${rule}`;
    case "not":
      return `must not match ${JSON.stringify(rule)}`;
    case "anyOf":
    case "oneOf":
      return `matches ${/\([1-9]/.test(error) ? "more than one" : "none"} of its options`;
    default:
      return error.replace(/^Instance |\.$/g, "");
  }
}

function keys_of(pointer: string): string[] {
  const keys = pointer.split("/").slice(1);
  // A lone surrogate in a key is encoded in a way that cannot be decoded.
  return keys.map((key) =>
    decodeURIComponent(key.replace(/%ED%[AB].%../g, "?"))
      .replaceAll("~1", "/")
      .replaceAll("~0", "~"),
  );
}

function keyword_at(schema: PreparedSchema, location: string): unknown {
  const step = (node: Schema | undefined, key: string) =>
    typeof node?.[key] === "string" && key[0] === "$" ? schema.target(node) : node?.[key];
  return keys_of(location).reduce(step, schema.root);
}

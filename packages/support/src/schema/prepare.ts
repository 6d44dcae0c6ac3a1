// Checks a JSON Schema, and rewrites what real generators emit into what the library takes.

import {
  dereference,
  type Schema,
  type SchemaDraft,
  schemaArrayKeyword,
  schemaKeyword,
  schemaMapKeyword,
} from "@cfworker/json-schema";
import { is_object } from "@downcity/workspace/checks";
import type { JsonSchema } from "@downcity/workspace/protocol";

export type Subschema = Schema | boolean;

export interface PreparedSchema {
  readonly root: Schema;
  /** Undefined applies the keywords of every draft, as schemas often name no draft, or the wrong one. */
  readonly draft: SchemaDraft | undefined;
  readonly lookup: Record<string, Subschema>;
  readonly has_defaults: boolean;
  /** What the node's reference leads to. */
  target(node: Schema): Subschema | undefined;
  default_of(node: Subschema | undefined): unknown;
}

const TYPES: unknown[] = ["string", "number", "integer", "boolean", "null", "array", "object"];
const NUMERIC = /^((min|max)(imum|Length|Items|Properties|Contains)|exclusiveM(in|ax)imum|multipleOf)$/;
/** Addresses may be in any script. `url` is in no draft, and the library's version refuses localhost. */
const FORMATS: Record<string, string | undefined> = { uri: "iri", "uri-reference": "iri-reference", url: undefined };

/** Throws if the schema cannot be used. It works on a copy, as the library adds properties to what it is given. */
export function prepare(json: JsonSchema): PreparedSchema {
  const root: Schema = JSON.parse(JSON.stringify(json));
  const is_draft_4 = /draft-04/.test(root.$schema ?? "");
  const nodes = new Set<Schema>();
  const ids = new Set<unknown>([undefined]);

  function visit(node: Subschema): void {
    if (typeof node === "boolean" || nodes.has(node)) return;
    if (!is_object(node))
      throw new Error(`${JSON.stringify(node)} is no schema. Give an object, such as { "type": "string" }.`);
    nodes.add(node);
    // zod writes `id` as a mere name, and TypeBox repeats an `$id` wherever it inlines that schema.
    if (!is_draft_4) delete node.id;
    if (ids.has(node.$id)) delete node.$id;
    ids.add(node.$id);
    modernize(node);
    for (const [keyword, value] of Object.entries(node)) {
      if (!is_legal(keyword, value)) throw new Error(`"${keyword}" cannot be ${JSON.stringify(value)}. Correct it.`);
      for (const child of children_of(keyword, value)) visit(child);
    }
  }
  visit(root);

  const lookup = dereference(root);
  const target = (node: Schema) =>
    lookup[node.__absolute_ref__ ?? node.__absolute_dynamic_ref__ ?? node.__absolute_recursive_ref__ ?? ""];
  for (const node of nodes) {
    const reference = node.$ref ?? node.$dynamicRef ?? node.$recursiveRef;
    if (reference === undefined) continue;
    const found = target(node);
    if (found === undefined) throw new Error(`it refers to ${reference}, which is not in it. Put that under "$defs".`);
    visit(found);
  }
  refuse_loops(nodes, target);

  const default_of = (node: Subschema | undefined): unknown =>
    typeof node !== "object" ? undefined : "default" in node ? node.default : default_of(target(node));
  for (const node of nodes) {
    node.required &&= node.required.filter((key) => default_of(node.properties?.[key]) === undefined);
  }
  const uses = (keyword: string) => [...nodes].some((node) => keyword in node);
  const draft = uses("$dynamicRef") ? "2020-12" : undefined;
  return { root, draft, lookup, has_defaults: uses("default"), target, default_of };
}

function modernize(node: Schema): void {
  delete node.$schema;
  // Draft 3 marks a property so. Later drafts give it no meaning.
  if (typeof node.required === "boolean") delete node.required;
  for (const [flag, limit] of [
    ["exclusiveMinimum", "minimum"],
    ["exclusiveMaximum", "maximum"],
  ] as const) {
    if (typeof node[flag] === "boolean") node[flag] = node[flag] ? node[limit] : undefined;
  }
  if (node.format && Object.hasOwn(FORMATS, node.format)) node.format = FORMATS[node.format];
  if (typeof node.pattern === "string") node.pattern = unicode_pattern(node.pattern);
  if (is_object(node.patternProperties)) {
    const entries = Object.entries(node.patternProperties);
    node.patternProperties = Object.fromEntries(entries.map(([pattern, child]) => [unicode_pattern(pattern), child]));
  }
  // Go and C# write a keyword that is not set as null.
  for (const key of Object.keys(node)) if (node[key] == null && key !== "const" && key !== "default") delete node[key];
}

function is_legal(keyword: string, value: unknown): boolean {
  if (NUMERIC.test(keyword)) return typeof value === "number";
  if (keyword === "type") return [value].flat().every((type) => TYPES.includes(type));
  if (keyword === "pattern") return typeof value === "string";
  if (keyword === "items") return true;
  if (keyword === "dependentRequired") return is_object(value) && Object.values(value).every(Array.isArray);
  if (keyword === "enum" || keyword === "required" || schemaArrayKeyword[keyword] === true) return Array.isArray(value);
  return schemaMapKeyword[keyword] !== true || is_object(value);
}

function children_of(keyword: string, value: Schema): Subschema[] {
  if (schemaArrayKeyword[keyword] === true) return [value].flat();
  if (schemaKeyword[keyword] === true) return [value];
  if (schemaMapKeyword[keyword] !== true) return [];
  return Object.values(value).filter((child) => keyword !== "dependencies" || !Array.isArray(child));
}

/** A schema that comes back to itself before it steps into the value would be applied for ever. */
function refuse_loops(nodes: Set<Schema>, target: PreparedSchema["target"]): void {
  const finished = new Map<Schema, boolean>();
  function follow(node: Subschema | undefined): void {
    if (typeof node !== "object" || finished.get(node)) return;
    if (finished.has(node))
      throw new Error("it refers to itself with no property or item in between. Remove that $ref.");
    finished.set(node, false);
    [target(node), node.allOf, node.anyOf, node.oneOf, node.not, node.if, node.then, node.else].flat().forEach(follow);
    finished.set(node, true);
  }
  nodes.forEach(follow);
}

const PATTERN_TOKEN = /\\[pPu]\{[^}]*\}|\\.|\[(?:\\.|[^\]\\])*\]|\{\d+,?\d*\}|\(\?P<|[{}\]]/gs;
const FROM_PYTHON: Record<string, string> = { "(?P<": "(?<", "\\A": "^", "\\Z": "$", "\\z": "$" };

/**
 * The library compiles patterns with the `u` flag, which refuses much that other engines take: `\_`, `[\w-.]`, a bare
 * `{`, and Python's `(?i)`, `(?P<name>` and `\A`. Those are respelt. Throws if the pattern still does not compile.
 */
function unicode_pattern(pattern: string): string {
  try {
    RegExp(pattern, "u");
    return pattern;
  } catch {
    const respelt = pattern.replace(/^\(\?([ims]+)\)(.*)/s, "(?$1:$2)").replace(PATTERN_TOKEN, (token) => {
      if (token.length === 1) return `\\${token}`;
      return token[0] === "[" ? respell_class(token) : (FROM_PYTHON[token] ?? respell_escape(token));
    });
    RegExp(respelt, "u");
    return respelt;
  }
}

function respell_class(text: string): string {
  return text.replace(/-?\\[dsw]-?|\\./gis, (part) =>
    /\\[dsw]/i.test(part) ? part.replaceAll("-", "\\-") : part === "\\-" ? part : respell_escape(part),
  );
}

function respell_escape(text: string): string {
  if (!/^\\[^a-z\d^$\\.*+?()[\]{}|/]$/i.test(text)) return text;
  return text.slice(1);
}

// Models get the form of arguments wrong in a few set ways. A refusal would cost a step, and teach them nothing.
import { is_object, parse_json } from "@downcity/workspace/checks";
import type { JsonValue } from "@downcity/workspace/protocol";

type Node = Record<string, unknown>;

/** Bounds the `$ref`s and options that are followed for one value, as they may lead in a circle. */
const MAX_NODES = 200;

/**
 * The input with each value that its schema cannot take replaced by the one thing that it can mean: JSON text by what it
 * holds, one object by a list of it, and `null` for an optional field by nothing. All else is left for validation.
 */
export function repair_input(input: JsonValue, schema: object): JsonValue {
  function repair(given: JsonValue, nodes: readonly unknown[]): JsonValue {
    const options = options_of(nodes, schema);
    if (!options) return given;
    const takes = (value: JsonValue) => options.filter((option) => has_type(option, value));
    const value = takes(given).length > 0 ? given : readings_of(given).find((value) => takes(value).length > 0);
    if (value === undefined) return given;
    const fitting = takes(value);
    if (Array.isArray(value)) {
      const items = fitting.map((option) => (option.prefixItems ? undefined : option.items));
      return value.map((item) => repair(item, items));
    }
    if (!is_object(value)) return value;
    const entries = Object.entries(value as Record<string, JsonValue>).flatMap(([key, item]) => {
      const fields = fitting.flatMap((option) => field_of(option, key));
      const is_optional = !fitting.every(({ required }) => Array.isArray(required) && required.includes(key));
      const refuses_null = () => options_of(fields, schema)?.every((option) => !has_type(option, null));
      return item === null && is_optional && refuses_null() ? [] : [[key, repair(item, fields)]];
    });
    return Object.fromEntries(entries);
  }
  return repair(input, [schema]);
}

/** The schemas of which a value has to fit one. Undefined if any of them does not say what type it takes. */
function options_of(nodes: readonly unknown[], root: object): Node[] | undefined {
  const queue = [...nodes];
  const options: Node[] = [];
  for (const [index, node] of queue.entries()) {
    if (!is_object(node) || index === MAX_NODES || node.allOf) return undefined;
    const branches = node.anyOf ?? node.oneOf;
    if (typeof node.$ref === "string") queue.push(target_of(node.$ref, root));
    else if (Array.isArray(branches) && !node.properties) queue.push(...branches);
    else if (node.type) options.push(node);
    else return undefined;
  }
  return options.length > 0 ? options : undefined;
}

function target_of(reference: string, root: object): unknown {
  const [start, ...keys] = reference.split("/");
  return start === "#" ? keys.reduce<unknown>((node, key) => Object(node)[key], root) : undefined;
}

/** What an object's schema says of one key: nothing if it forbids the key, and `undefined` if it takes any value. */
function field_of({ properties, additionalProperties, patternProperties }: Node, key: string): unknown[] {
  if (is_object(properties) && Object.hasOwn(properties, key)) return [properties[key]];
  if (patternProperties) return [undefined];
  return additionalProperties === false ? [] : [additionalProperties];
}

function has_type({ type, nullable }: Node, value: JsonValue): boolean {
  const types = Array.isArray(type) ? type : [type];
  if (value === null) return types.includes("null") || nullable === true;
  if (Number.isInteger(value) && types.includes("integer")) return true;
  return types.includes(Array.isArray(value) ? "array" : typeof value);
}

function readings_of(value: JsonValue): JsonValue[] {
  if (typeof value !== "string") return is_object(value) ? [[value]] : [];
  try {
    const parsed = parse_json(value, "An argument") as JsonValue;
    // A long id would lose its last digits.
    if (typeof parsed === "number" && String(parsed) !== value) return [];
    return is_object(parsed) ? [parsed, [parsed]] : [parsed];
  } catch {
    return [];
  }
}

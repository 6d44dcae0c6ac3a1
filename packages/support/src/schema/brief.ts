import { is_object } from "@downcity/workspace/checks";
import type { JsonSchema } from "@downcity/workspace/protocol";

/** Rules that a model keeps without being told. */
const OBVIOUS: Record<string, unknown> = {
  additionalProperties: false,
  minLength: 1,
  minItems: 1,
  minimum: Number.MIN_SAFE_INTEGER,
  maximum: Number.MAX_SAFE_INTEGER,
};

/** A schema without the keywords that cost tokens in every request and tell a model nothing. It is not for validating. */
export function brief_schema(schema: JsonSchema): JsonSchema {
  const inner = (value: unknown) => (is_object(value) ? brief_schema(value) : value);
  const kept = Object.entries(schema).filter(([key, value]) => OBVIOUS[key] !== value);
  const brief = kept.map(([key, value]) => {
    if (key !== "properties" || !is_object(value)) return [key, key === "items" ? inner(value) : value];
    return [key, Object.fromEntries(Object.entries(value).map(([name, property]) => [name, inner(property)]))];
  });
  return Object.fromEntries(brief);
}

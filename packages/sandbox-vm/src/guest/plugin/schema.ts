import { DowncityError, type JsonSchema, message_of, type Schema, type StandardSchema } from "@downcity/plugin-api";
// The build copies this into the isolate's program, so that a schema means the same there as in the host.
import { json_schema_validator } from "@downcity/support/json-schema";
import { close_channel, open_channel } from "./channels.ts";

const MAX_ISSUES = 20;
const compiled = new WeakMap<object, StandardSchema["~standard"]["validate"]>();

const standard_of = (schema: Schema) => (schema as Partial<StandardSchema>)["~standard"];

export function json_schema_of(schema: Schema): JsonSchema {
  const standard = standard_of(schema);
  if (standard?.jsonSchema) return standard.jsonSchema.input({ target: "draft-07" });
  if (standard) throw new Error(`A ${standard.vendor} schema cannot give its JSON Schema. Use zod 4.2 or newer.`);
  if (Object.values(schema).some((value) => standard_of(Object(value))))
    throw new Error("Wrap an object of schemas in z.object().");
  return schema as JsonSchema;
}

function compile(schema: Schema): StandardSchema["~standard"]["validate"] {
  try {
    return standard_of(schema)?.validate ?? json_schema_validator(schema as JsonSchema);
  } catch (cause) {
    throw new DowncityError("INVALID_SCHEMA", `An isolated plugin's schema cannot be used: ${message_of(cause)}`);
  }
}

/** Validates a value. `plain` in the result says whether JSON can carry the validated value unchanged. */
export async function validate(schema: Schema, given: unknown) {
  const check = compiled.get(schema) ?? compile(schema);
  compiled.set(schema, check);
  const result = await check(given);
  if (!result.issues) return { value: result.value, plain: is_plain(result.value) };
  const issues = result.issues.slice(0, MAX_ISSUES).map(({ message, path = [] }) => ({
    message: message.slice(0, 1000),
    path: path.map((key) => String(typeof key === "object" ? key.key : key).slice(0, 100)),
  }));
  return { issues };
}

/** As `validate`, with a value that JSON can carry. */
export async function validate_for_host(schema: Schema, given: unknown) {
  const result = await validate(schema, given);
  if (result.issues || result.plain) return result;
  const text = JSON.stringify(result.value, (_, value) => (typeof value === "bigint" ? String(value) : value));
  return { ...result, value: text && JSON.parse(text) };
}

/** Lets the host validate values against a schema while `work` runs. What the host gives back has yet to be parsed. */
export async function with_schema<Result>(schema: Schema | undefined, work: (remote?: object) => Promise<Result>) {
  if (!schema) return work();
  const json = json_schema_of(schema);
  const channel = open_channel(async (value) => {
    const { issues } = await validate(schema, structuredClone(value));
    return issues ? { issues } : { value, plain: true };
  });
  return work({ json, channel }).finally(() => close_channel(channel));
}

/** The value as the schema makes it. */
export async function parse(schema: Schema | undefined, given: unknown): Promise<unknown> {
  const result = schema ? await validate(schema, given) : { value: given, issues: undefined };
  if (result.issues) throw new Error(describe_issues(result.issues));
  return result.value;
}

export function describe_issues(issues: readonly { message: string; path: string[] }[]): string {
  return issues.map(({ message, path }) => (path.length > 0 ? `${path.join(".")}: ${message}` : message)).join("; ");
}

function is_plain(value: unknown): boolean {
  if (Array.isArray(value) || (value && Object.getPrototypeOf(value) === Object.prototype)) {
    return Object.values(value as object).every(is_plain);
  }
  return value === null || typeof value === "string" || typeof value === "boolean" || Number.isFinite(value);
}

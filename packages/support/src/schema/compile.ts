import { is_object } from "@downcity/workspace/checks";
import {
  type Awaitable,
  DowncityError,
  type JsonSchema,
  message_of,
  type SchemaIssue,
  type SchemaResult,
  type StandardSchema,
} from "@downcity/workspace/protocol";

/** Any kind of schema that users give, as the host uses it. */
export interface Validator {
  readonly json: JsonSchema;
  validate(value: unknown): Awaitable<SchemaResult<unknown>>;
  /** Rejects now if the schema cannot be used, as the first `validate` otherwise would. */
  load?(): Promise<unknown>;
}

/** What the AI SDK's `jsonSchema()` and `zodSchema()` return. */
interface AiSchema {
  jsonSchema: Awaitable<JsonSchema>;
  validate?(value: unknown): Awaitable<{ success: true; value: unknown } | { success: false; error: unknown }>;
}

const NO_ARGUMENTS: Validator = { json: { type: "object", properties: {} }, validate: (value) => ({ value }) };
const compiled = new WeakMap<object, Validator>();

/** `owner` names the schema's user in errors. A schema is compiled once, however many Workspaces use it. */
export async function compile_schema(schema: unknown, owner: string): Promise<Validator> {
  if (schema === undefined) return NO_ARGUMENTS;
  try {
    const validator = compiled.get(schema as object) ?? (await compile(schema, owner));
    compiled.set(schema as object, validator);
    return validator;
  } catch (cause) {
    throw invalid_schema(owner, cause);
  }
}

async function compile(schema: unknown, owner: string): Promise<Validator> {
  if (Object(schema) !== schema) throw new Error("give a zod schema or a JSON Schema object.");
  if ("~standard" in (schema as object)) return from_standard(schema as StandardSchema);
  if (typeof schema === "function") return compile(schema(), owner);
  if (Symbol.for("vercel.ai.schema") in (schema as object)) return from_ai_schema(schema as AiSchema, owner);
  if (Object.values(schema as object).some((value) => Object(value)["~standard"])) {
    throw new Error("it is a plain object of schemas. Wrap it in z.object().");
  }
  return from_json(schema as JsonSchema, owner);
}

async function from_standard(schema: StandardSchema): Promise<Validator> {
  const standard = schema["~standard"];
  const { $schema: _, ...json } = standard.jsonSchema?.input({ target: "draft-07" }) ?? (await convert(schema));
  return { json: close_objects(json) as JsonSchema, validate: (value) => standard.validate(value) };
}

/** zod 3 and zod/mini cannot describe themselves. The AI SDK's converter can, and comes with every provider package. */
async function convert(schema: StandardSchema): Promise<JsonSchema> {
  const converter = "@ai-sdk/provider-utils";
  const { asSchema } = await import(/* webpackIgnore: true */ converter).catch(() => {
    throw new Error(`it cannot give its JSON Schema. Use zod 4.2 or newer, or install ${converter}.`);
  });
  return asSchema(schema).jsonSchema;
}

/** A validator drops keys that it does not know, so the model is told to send none. Providers' strict modes demand that. */
function close_objects(node: unknown): unknown {
  if (Array.isArray(node)) return node.map(close_objects);
  // Each half of an intersection has to let the other's keys through.
  if (!is_object(node) || Array.isArray(node.allOf)) return node;
  const copy = Object.fromEntries(Object.entries(node).map(([key, value]) => [key, close_objects(value)]));
  return copy.type === "object" && is_object(copy.properties) ? { additionalProperties: false, ...copy } : copy;
}

async function from_ai_schema(schema: AiSchema, owner: string): Promise<Validator> {
  const json = await schema.jsonSchema;
  const { validate } = schema;
  if (!validate) return from_json(json, owner);
  return {
    json,
    async validate(value) {
      const result = await validate(value);
      return result.success ? { value: result.value } : { issues: [{ message: message_of(result.error) }] };
    },
  };
}

/** The library is loaded on first use, so that start-up does not pay for it and one bad schema fails only its own tool. */
function from_json(json: JsonSchema, owner: string): Validator {
  let validate: Validator["validate"] | undefined;
  const load = async () => {
    const { json_schema_validator } = await import("./json-schema.ts");
    try {
      validate ??= json_schema_validator(json);
      return validate;
    } catch (cause) {
      throw invalid_schema(owner, cause);
    }
  };
  return { json, load, validate: (value) => (validate ? validate(value) : load().then((loaded) => loaded(value))) };
}

function invalid_schema(owner: string, cause: unknown): DowncityError {
  return new DowncityError(
    "INVALID_SCHEMA",
    `The schema of ${owner} cannot be used: ${message_of(cause).slice(0, 1000)}`,
    { cause },
  );
}

export function describe_issues(issues: readonly SchemaIssue[]): string {
  const lines = issues.slice(0, 10).map(({ message, path = [] }) => {
    const keys = path.map((key) => String(typeof key === "object" ? key.key : key));
    return keys.length > 0 ? `${keys.join(".")}: ${message}` : message;
  });
  return lines.join("; ");
}

export { brief_schema } from "./brief.ts";

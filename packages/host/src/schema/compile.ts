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
    const validator = compiled.get(schema as object) ?? (await compile(schema));
    compiled.set(schema as object, validator);
    return validator;
  } catch (cause) {
    throw new DowncityError("INVALID_SCHEMA", `The schema of ${owner} cannot be used: ${message_of(cause)}`, { cause });
  }
}

async function compile(schema: unknown): Promise<Validator> {
  if (Object(schema) !== schema) throw new Error("give a zod schema or a JSON Schema object.");
  if ("~standard" in (schema as object)) return from_standard(schema as StandardSchema);
  if (typeof schema === "function") return compile(schema());
  if (Symbol.for("vercel.ai.schema") in (schema as object)) return from_ai_schema(schema as AiSchema);
  if (Object.values(schema as object).some((value) => Object(value)["~standard"])) {
    throw new Error("it is a plain object of schemas. Wrap it in z.object().");
  }
  return from_json(schema as JsonSchema);
}

function from_standard({ "~standard": standard }: StandardSchema): Validator {
  if (!standard.jsonSchema) {
    throw new Error(`this ${standard.vendor} schema cannot give its JSON Schema. Use zod 4.2 or newer, not zod/mini.`);
  }
  const { $schema: _, ...json } = standard.jsonSchema.input({ target: "draft-07" });
  return { json, validate: (value) => standard.validate(value) };
}

async function from_ai_schema(schema: AiSchema): Promise<Validator> {
  const json = await schema.jsonSchema;
  const { validate } = schema;
  if (!validate) return from_json(json);
  return {
    json,
    async validate(value) {
      const result = await validate(value);
      return result.success ? { value: result.value } : { issues: [{ message: message_of(result.error) }] };
    },
  };
}

/** zod is loaded on the first call, so that it is not paid for at start-up. */
function from_json(json: JsonSchema): Validator {
  let validate: Validator["validate"] = async (value) => {
    const { fromJSONSchema } = await import("zod");
    try {
      validate = fromJSONSchema(json)["~standard"].validate;
    } catch {
      // Valid JSON Schema that zod has no form for, such as if/then/else. The tool's own checks have to do.
      validate = NO_ARGUMENTS.validate;
    }
    return validate(value);
  };
  return { json, validate: (value) => validate(value) };
}

export function describe_issues(issues: readonly SchemaIssue[]): string {
  const lines = issues.slice(0, 10).map(({ message, path = [] }) => {
    const keys = path.map((key) => String(typeof key === "object" ? key.key : key));
    return keys.length > 0 ? `${keys.join(".")}: ${message}` : message;
  });
  return lines.join("; ");
}

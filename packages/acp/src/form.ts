// A question as a flat form, which is what the elicitations of ACP and MCP take, and what a terminal asks line by line.
import type { Question } from "@downcity/plugin-api";
import { compile_schema, describe_issues } from "@downcity/support/schema";
import { is_object, parse_json, unless_failed } from "@downcity/workspace/checks";
import { DowncityError, type JsonSchema } from "@downcity/workspace/protocol";

/** How often a whole form is asked for. A program that gives the same wrong answer must not be asked for ever. */
const MAX_TRIES = 3;
const WHOLE_ANSWER = "answer";
const KEPT = ["minLength", "maxLength", "minimum", "maximum", "minItems", "maxItems", "default"];

export interface FormField {
  key: string;
  /** Absent when the field is the whole answer. */
  label?: string;
  description?: string;
  required: boolean;
  /** `choices` takes any number of them. `json` is for what a flat form has no field for, and is typed as text. */
  kind: "string" | "number" | "integer" | "boolean" | "choice" | "choices" | "json";
  choices: string[];
  /** The field as an elicitation describes it. */
  schema: JsonSchema;
}

export interface FormRequest {
  message: string;
  requestedSchema: { type: "object"; properties: Record<string, JsonSchema>; required: string[] };
}

type Content = Record<string, unknown>;
type Reading = { value: unknown; fault?: undefined } | { fault: string };

/** Asks with one form. `ask` gives what was filled in. Undefined, from it and from this, means that the user declined. */
export function ask_as_form(question: Question, ask: (form: FormRequest) => Promise<Content | undefined>) {
  return until_valid(question, (fields, fault) =>
    ask({
      message: fault ? `${question.message}\n\n${fault}` : question.message,
      requestedSchema: {
        type: "object",
        properties: Object.fromEntries(fields.map(({ key, schema }) => [key, schema])),
        required: fields.filter(({ required }) => required).map(({ key }) => key),
      },
    }),
  );
}

/**
 * Asks for one field after another. `ask` gives what was typed, and is told what was wrong with the try before. Empty
 * text leaves an optional field out. Undefined, from `ask` and from this, means that the user declined.
 */
export function ask_by_field(
  question: Question,
  ask: (field: FormField, fault: string | undefined) => Promise<string | undefined>,
) {
  return until_valid(question, async (fields, form_fault) => {
    const entries: [string, unknown][] = [];
    for (const field of fields) {
      let reading: Reading | undefined;
      do {
        const typed = await ask(field, reading?.fault ?? (field === fields[0] ? form_fault : undefined));
        if (typed === undefined) return undefined;
        reading = await read_typed(field, typed);
      } while (reading.fault !== undefined);
      entries.push([field.key, reading.value]);
    }
    return Object.fromEntries(entries);
  });
}

async function until_valid(
  question: Question,
  fill_in: (fields: FormField[], fault: string | undefined) => Promise<Content | undefined>,
): Promise<unknown> {
  const schema = question.schema ?? { type: "string", ...(question.choices && { enum: question.choices }) };
  const fields = fields_of(schema);
  let fault: string | undefined;
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const content = await fill_in(fields, fault);
    if (!content) return undefined;
    const reading = await check(schema, value_of(fields, content));
    if (reading.fault === undefined) return reading.value;
    fault = reading.fault;
  }
  throw new DowncityError("INVALID_ANSWER", `"${question.message}" was asked ${MAX_TRIES} times. ${fault}`);
}

function fields_of(schema: JsonSchema): FormField[] {
  const properties = Object.entries(Object(schema.properties));
  if (properties.length === 0) return [field_of(WHOLE_ANSWER, schema, true)];
  const required: unknown[] = Array.isArray(schema.required) ? schema.required : [];
  return properties.map(([key, value]) => {
    const property = Object(value);
    return field_of(key, property, required.includes(key), typeof property.title === "string" ? property.title : key);
  });
}

function field_of(key: string, property: JsonSchema, required: boolean, label?: string): FormField {
  const description = typeof property.description === "string" ? property.description : undefined;
  const field = (kind: FormField["kind"], shape: JsonSchema, choices: string[] = []): FormField => {
    const kept = kind === "json" ? [] : Object.entries(property).filter(([name]) => KEPT.includes(name));
    const schema = { title: label ?? "Answer", ...(description && { description }), ...Object.fromEntries(kept) };
    return { key, label, description, required, kind, choices, schema: { ...schema, ...shape } };
  };
  const { type } = property;
  const one = texts_of(property);
  if (one) return field("choice", { type: "string", enum: one }, one);
  const several = type === "array" ? texts_of(property.items) : undefined;
  if (several) return field("choices", { type, items: { type: "string", enum: several } }, several);
  if (!property.enum && (type === "string" || type === "number" || type === "integer" || type === "boolean"))
    return field(type, { type });
  const { $schema: _, description: __, ...shape } = property;
  const help = [description, `Write JSON that fits ${JSON.stringify(shape)}`].filter(Boolean).join(" ");
  return { ...field("json", { type: "string", description: help }), description: help };
}

function texts_of(schema: unknown): string[] | undefined {
  const values = is_object(schema) ? schema.enum : undefined;
  return Array.isArray(values) && values.every((value) => typeof value === "string") ? values : undefined;
}

function value_of(fields: FormField[], content: Content): unknown {
  const entries = fields.flatMap(({ key, kind, required }) => {
    const given = Object.hasOwn(content, key) ? content[key] : undefined;
    if (given === undefined || (given === "" && !required)) return [];
    const parsed = kind === "json" && typeof given === "string" && unless_failed(() => [parse_json(given, key)]);
    return [[key, parsed ? parsed[0] : given] as const];
  });
  return fields[0]?.label === undefined ? (entries[0]?.[1] ?? null) : Object.fromEntries(entries);
}

async function read_typed({ kind, choices, required, schema }: FormField, typed: string): Promise<Reading> {
  if (typed === "" && !required) return { value: undefined };
  if (typed === "") return kind === "choices" ? check(schema, []) : { fault: "An answer is needed." };
  if (kind === "boolean") {
    const value = /^(y|yes|true)$/i.test(typed);
    return value || /^(n|no|false)$/i.test(typed) ? { value } : { fault: "Answer yes or no." };
  }
  if (kind === "number" || kind === "integer")
    return Number.isFinite(Number(typed)) ? check(schema, Number(typed)) : { fault: "Answer with a number." };
  if (kind === "string" || kind === "json") return check(schema, typed);
  const words = kind === "choice" || choices.includes(typed) ? [typed] : typed.split(",").map((word) => word.trim());
  const chosen = words.map((word) => (choices.includes(word) ? word : choices[Number(word) - 1]));
  if (chosen.includes(undefined)) return { fault: "That is not one of the choices." };
  return check(schema, kind === "choice" ? chosen[0] : chosen);
}

async function check(schema: JsonSchema, value: unknown): Promise<Reading> {
  const { issues } = await (await compile_schema(schema, "the question")).validate(structuredClone(value));
  return issues ? { fault: `That does not fit: ${describe_issues(issues)}` } : { value };
}

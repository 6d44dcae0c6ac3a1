// Turns a question's JSON Schema into the fields of a form, and what was entered into the answer. The server validates it.
import { type Fields, fields_of, text_of } from "../tools/describe.ts";

export interface FormField {
  label: string;
  hint: string | undefined;
  control: "text" | "number" | "checkbox" | "select" | "json";
  is_required: boolean;
  /** Of a `select`, whose entry is an index into this list. */
  options: { label: string; value: unknown }[];
  /** The entry that the schema's default makes. A checkbox's entry is empty unless it is ticked. */
  initial: string;
}

export interface AnswerForm {
  fields: FormField[];
  /** Takes one entry for each field. Throws if a JSON box holds something else. */
  read(entries: readonly string[]): unknown;
}

const YES_OR_NO = [
  { label: "Yes", value: true },
  { label: "No", value: false },
];

export function answer_form(schema: Fields): AnswerForm {
  const properties = Object.entries(fields_of(schema.properties));
  const required: unknown[] = Array.isArray(schema.required) ? schema.required : [];
  const names_all =
    schema.type === "object" &&
    properties.length > 0 &&
    required.every((name) => properties.some(([key]) => key === name)) &&
    !["anyOf", "oneOf", "allOf", "$ref", "if"].some((word) => word in schema);
  if (!names_all) {
    const field = field_of("Your answer", schema, true);
    return { fields: [field], read: ([entry = ""]) => value_of(field, entry) };
  }
  const named = properties.map(([key, each]) => ({ key, ...field_of(key, fields_of(each), required.includes(key)) }));
  return {
    fields: named,
    read(entries) {
      const pairs = named.map((field, at) => [field.key, value_of(field, entries[at] ?? "")]);
      return Object.fromEntries(pairs.filter(([, value]) => value !== undefined));
    },
  };
}

function field_of(name: string, schema: Fields, is_required: boolean): FormField {
  const { type, title, description, default: preset } = schema;
  const options = options_of(schema);
  const field = {
    label: typeof title === "string" ? title : name,
    hint: typeof description === "string" ? description : undefined,
    is_required,
    options: options ?? YES_OR_NO,
  };
  if (!options && type === "boolean" && (is_required || preset !== undefined))
    return { ...field, control: "checkbox", initial: preset ? "on" : "" };
  // A checkbox cannot be left unanswered, so an optional boolean is a list too.
  if (options || type === "boolean") {
    const at = field.options.findIndex(({ value }) => value === preset);
    return { ...field, control: "select", initial: at < 0 ? "" : String(at) };
  }
  if (type === "string") return { ...field, control: "text", initial: text_of(preset) };
  if (type === "number" || type === "integer") return { ...field, control: "number", initial: text_of(preset) };
  return { ...field, control: "json", initial: JSON.stringify(preset, null, 2) ?? "" };
}

/** The values of an `enum`, or of a union of constants, which may have titles. */
function options_of(schema: Fields): FormField["options"] | undefined {
  if (Array.isArray(schema.enum)) return schema.enum.map((value) => ({ label: text_of(value), value }));
  const branches = [schema.oneOf ?? schema.anyOf ?? schema].flat().map(fields_of);
  if (!branches.every((branch) => "const" in branch)) return undefined;
  return branches.map((branch) => ({ label: text_of(branch.title ?? branch.const), value: branch.const }));
}

function value_of({ control, label, options, is_required }: FormField, entry: string): unknown {
  if (control === "checkbox") return entry !== "";
  if (control === "text") return entry || is_required ? entry : undefined;
  if (entry.trim() === "") return undefined;
  if (control === "select") return options[Number(entry)]?.value;
  // Text that is no number is sent as it is, and the server says what is wrong with it.
  if (control === "number") return Number.isFinite(Number(entry)) ? Number(entry) : entry;
  try {
    return JSON.parse(entry);
  } catch (cause) {
    throw new Error(`"${label}" is not valid JSON: ${(cause as Error).message}`, { cause });
  }
}

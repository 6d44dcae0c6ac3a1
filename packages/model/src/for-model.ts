// What a model is shown of a result whose tool has `for_model`, and how the log avoids holding that text twice.
import { is_content, plain_text } from "@downcity/plugin-api";
import { is_object } from "@downcity/workspace/checks";
import type { Awaitable, JsonValue } from "@downcity/workspace/protocol";
import { output_text } from "./output.ts";

type Fields = Record<string, JsonValue>;

/** A text that is these fields of an output, one after another, and then `rest`. */
export interface Quote {
  fields: string[];
  rest: string;
}

/**
 * `own` is what the tool returned, and `output` what hooks made of it. `render` gets the part of `output` that still has
 * the tool's shape, and what hooks put beside that part follows as text. Undefined if they left no such part.
 */
export async function render_result(
  own: JsonValue | undefined,
  output: JsonValue,
  render: (part: JsonValue) => Awaitable<JsonValue | undefined>,
): Promise<JsonValue | undefined> {
  if (has_shape(output, own)) {
    if (!is_object(output)) return render(output);
    const [kept, added] = split(output as Fields, (key) => Object.hasOwn(own as Fields, key));
    return with_fields(await render(kept), added);
  }
  if (!is_object(output)) return undefined;
  // A hook may wrap the output, as in `{ result, diagnostics }`.
  for (const [name, inner] of Object.entries(output as Fields)) {
    const shown = is_object(inner) || has_shape(inner, own) ? await render_result(own, inner, render) : undefined;
    if (shown !== undefined) return with_fields(shown, split(output as Fields, (key) => key === name)[1]);
  }
  return undefined;
}

function kind_of(value: unknown): string {
  return value === null ? "null" : Array.isArray(value) ? "list" : typeof value;
}

/** Fields may have been added or taken out, but those that are left hold what they held. */
function has_shape(value: JsonValue, own: JsonValue | undefined): boolean {
  if (!is_object(value) || !is_object(own)) return kind_of(value) === kind_of(own);
  const shared = Object.keys(own).filter((key) => Object.hasOwn(value, key));
  const is_kept = (key: string) => kind_of((value as Fields)[key]) === kind_of((own as Fields)[key]);
  return (shared.length > 0 || Object.keys(own).length === 0) && shared.every(is_kept);
}

function split(fields: Fields, is_first: (key: string) => boolean): [Fields, Fields] {
  const pick = (wanted: boolean) => Object.entries(fields).filter(([key]) => is_first(key) === wanted);
  return [Object.fromEntries(pick(true)), Object.fromEntries(pick(false))];
}

function with_fields(shown: JsonValue | undefined, fields: Fields): JsonValue | undefined {
  if (shown === undefined || Object.keys(fields).length === 0) return shown;
  const text = plain_text(fields);
  if (is_content(shown)) return { type: "content", parts: [...shown.parts, { type: "text", text }] } as JsonValue;
  return `${output_text(shown).trimEnd()}\n${text}`;
}

/** Undefined unless the text starts with fields of the output, as a command's does. */
export function quote_of(text: JsonValue | undefined, output: JsonValue): Quote | undefined {
  if (typeof text !== "string" || !is_object(output)) return undefined;
  const quote: Quote = { fields: [], rest: text };
  for (const [key, value] of Object.entries(output)) {
    if (typeof value !== "string" || value === "" || !quote.rest.startsWith(value)) continue;
    quote.fields.push(key);
    quote.rest = quote.rest.slice(value.length);
  }
  return quote.fields.length > 0 ? quote : undefined;
}

export function quoted_text({ fields, rest }: Quote, output: JsonValue): string {
  return fields.reduceRight((text, key) => `${Object(output)[key] ?? ""}${text}`, rest);
}

/**
 * JSON data as short text for a model: `key: value` lines and `- item` lists, with no quotes or escapes. It suits an
 * action's `for_model`.
 */
export function plain_text(value: unknown): string {
  if (typeof value !== "object" || value === null) return String(value);
  if (Array.isArray(value)) return value.map((item) => `- ${indented(plain_text(item))}`).join("\n") || "none";
  const fields = Object.entries(value).filter(([, item]) => item !== undefined);
  return fields.map(([key, item]) => field(key, item)).join("\n") || "none";
}

function field(key: string, value: unknown): string {
  const text = plain_text(value);
  const is_block = text.includes("\n") || (typeof value === "object" && Object.keys(value ?? {}).length > 0);
  return `${key}:${is_block ? indented(`\n${text}`) : ` ${text}`}`;
}

function indented(text: string): string {
  return text.replace(/\n(?!\n|$)/g, "\n  ");
}

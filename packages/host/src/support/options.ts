import { DowncityError } from "@downcity/workspace/protocol";

function describe(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value.length > 60 ? `${value.slice(0, 60)}…` : value);
  if (Array.isArray(value)) return "an array";
  if (typeof value === "function") return "a function";
  return typeof value === "object" && value !== null ? "an object" : String(value);
}

export function invalid_option(name: string, expected: string, value: unknown): DowncityError {
  return new DowncityError("INVALID_OPTION", `\`${name}\` must be ${expected}, but it is ${describe(value)}.`);
}

export function text_option(name: string, value: unknown): string {
  if (typeof value !== "string" || value === "") throw invalid_option(name, "text that is not empty", value);
  return value;
}

/** A count or a limit. `Infinity` is allowed. */
export function number_option(name: string, value: unknown, minimum = 1): number {
  if (typeof value === "number" && value >= minimum) return value;
  throw invalid_option(name, `a number of at least ${minimum}`, value);
}

export function is_object(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** A misspelt option must not silently leave its default in force. */
export function refuse_unknown(owner: string, given: object, known: readonly string[]): void {
  const unknown = Object.keys(given).find((key) => !known.includes(key));
  if (unknown === undefined) return;
  throw new DowncityError("INVALID_OPTION", `${owner} has no option \`${unknown}\`. It takes: ${known.join(", ")}.`);
}

import { DowncityError } from "../protocol/errors.ts";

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

/** Each limit of `defaults`, as given or else by default. It is at least 1, unless it is named in `may_be_zero`. */
export function limit_options<Name extends string>(
  defaults: Readonly<Record<Name, number>>,
  given: Partial<Record<NoInfer<Name>, unknown>>,
  may_be_zero: readonly NoInfer<Name>[] = [],
): Record<Name, number> {
  const limits: Record<Name, number> = { ...defaults };
  for (const name of Object.keys(defaults) as Name[]) {
    limits[name] = number_option(name, given[name] ?? defaults[name], may_be_zero.includes(name) ? 0 : 1);
  }
  return limits;
}

export function check_optional_text(name: string, value: unknown): void {
  if (typeof (value ?? "") !== "string") throw invalid_option(name, "text", value);
}

export function check_function(name: string, value: unknown): void {
  if (typeof value !== "function") throw invalid_option(name, "a function", value);
}

export function is_object(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** A misspelt option must not silently leave its default in force. */
export function refuse_unknown(owner: string, given: object, known: readonly string[]): void {
  if (!is_object(given))
    throw new DowncityError("INVALID_OPTION", `${owner} takes an object, but got ${describe(given)}.`);
  const unknown = Object.keys(given).find((key) => !known.includes(key));
  if (unknown === undefined) return;
  throw new DowncityError(
    "INVALID_OPTION",
    `${owner} has no option \`${unknown}\`. It takes: ${[...new Set(known)].join(", ")}.`,
  );
}

import { DowncityError } from "../protocol/errors.ts";
import { MAX_TIMER_MS } from "../protocol/timers.ts";

/** What `check_options` demands of one option. */
export interface OptionRule {
  /** Completes "must be …". */
  expected: string;
  accepts(value: unknown): boolean;
  /** The option cannot be left out. */
  required?: boolean;
  /** The value may hold a secret, so an error names only its type. */
  secret?: boolean;
}

export const TEXT: OptionRule = {
  expected: "text that is not empty",
  accepts: (value) => typeof value === "string" && value !== "",
};
export const BOOLEAN: OptionRule = { expected: "true or false", accepts: (value) => typeof value === "boolean" };
export const PATHS: OptionRule = {
  expected: "a list of paths",
  accepts: (value) => Array.isArray(value) && value.every(TEXT.accepts),
};
/** A rule for `check_options`. */
export const POSITIVE_INTEGER: OptionRule = {
  expected: "a whole number above 0",
  accepts: (value) => Number.isSafeInteger(value) && (value as number) > 0,
};

export function integer_from(least: number, most = MAX_TIMER_MS): OptionRule {
  return {
    expected: `a whole number from ${least} to ${most}`,
    accepts: (value) => Number.isInteger(value) && (value as number) >= least && (value as number) <= most,
  };
}

export function matching(expected: string, pattern: RegExp): OptionRule {
  return { expected, accepts: (value) => typeof value === "string" && pattern.test(value) };
}

/** Gives one rule to each key of `defaults`. */
export function rule_for_each(defaults: object, rule: OptionRule): Record<string, OptionRule> {
  return Object.fromEntries(Object.keys(defaults).map((name) => [name, rule]));
}

/** Refuses an unknown option or a bad value with `INVALID_OPTION`. An option that is undefined counts as left out. */
export function check_options(owner: string, options: unknown, rules: Readonly<Record<string, OptionRule>>): void {
  const is_given = ([, value]: [string, unknown]) => value !== undefined;
  const given = is_object(options) ? Object.fromEntries(Object.entries(options).filter(is_given)) : options;
  refuse_unknown(owner, given as object, Object.keys(rules));
  for (const [name, rule] of Object.entries(rules)) {
    const value = Object(options)[name];
    if (value === undefined ? rule.required : !rule.accepts(value))
      throw invalid_option(name, rule.expected, value, rule);
  }
}

export function invalid_option(
  name: string,
  expected: string,
  value: unknown,
  { secret }: Pick<OptionRule, "secret"> = {},
): DowncityError {
  return new DowncityError("INVALID_OPTION", `\`${name}\` must be ${expected}, but it is ${describe(value, secret)}.`);
}

/** What an object holds is never shown, as it may be a secret. */
function describe(value: unknown, secret = false): string {
  if (value === undefined || value === null) return String(value);
  if (typeof value === "function") return "a function";
  if (is_object(value)) return "an object";
  if (secret && !Array.isArray(value)) return `a ${typeof value} (not shown, as it may hold a secret)`;
  if (typeof value === "string") return JSON.stringify(value.length > 60 ? `${value.slice(0, 60)}…` : value);
  if (!Array.isArray(value)) return String(value);
  return secret || value.length > 10 || value.some(Array.isArray)
    ? "an array"
    : `[${value.map((item) => describe(item)).join(", ")}]`;
}

export function text_option(name: string, value: unknown): string {
  if (!TEXT.accepts(value)) throw invalid_option(name, TEXT.expected, value);
  return value as string;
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
  // What stands in place of the options is often a URL or a token.
  if (!is_object(given)) throw invalid_option("options", `an object for ${owner}`, given, { secret: true });
  const unknown = Object.keys(given).find((key) => !known.includes(key));
  if (unknown === undefined) return;
  throw new DowncityError(
    "INVALID_OPTION",
    `${owner} has no option \`${unknown}\`. It takes: ${[...new Set(known)].join(", ")}.`,
  );
}

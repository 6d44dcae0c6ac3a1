import { DowncityError } from "./protocol/errors.ts";

export interface OptionRule {
  /** Completes "must be …". */
  expected: string;
  accepts(value: unknown): boolean;
}

export const POSITIVE_INTEGER: OptionRule = {
  expected: "a whole number above 0",
  accepts: (value) => Number.isSafeInteger(value) && (value as number) > 0,
};

/** Refuses an unknown option or a bad value with `INVALID_OPTION`. An option that is undefined is left out. */
export function check_options(owner: string, options: unknown, rules: Readonly<Record<string, OptionRule>>): void {
  if (typeof options !== "object" || options === null || Array.isArray(options)) {
    throw new DowncityError("INVALID_OPTION", `${owner} takes an object of options, but got ${show(options)}.`);
  }
  for (const [name, value] of Object.entries(options)) {
    if (value === undefined) continue;
    const rule = Object.hasOwn(rules, name) ? rules[name] : undefined;
    if (!rule) {
      const known = Object.keys(rules).join(", ");
      throw new DowncityError("INVALID_OPTION", `${owner} has no option "${name}". Its options are: ${known}.`);
    }
    if (!rule.accepts(value)) throw invalid_option(owner, name, rule.expected, value);
  }
}

export function invalid_option(owner: string, name: string, expected: string, value: unknown): DowncityError {
  const message = `The option "${name}" of ${owner} must be ${expected}, but got ${show(value)}.`;
  return new DowncityError("INVALID_OPTION", message);
}

function show(value: unknown): string {
  if (typeof value === "function") return "a function";
  return typeof value === "object" || typeof value === "string" ? JSON.stringify(value) : String(value);
}

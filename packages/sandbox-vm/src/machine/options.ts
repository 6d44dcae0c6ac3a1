import { MAX_TIMER_MS, type OptionRule } from "@downcity/workspace";

export function integer_from(least: number, most = MAX_TIMER_MS): OptionRule {
  return {
    expected: `a whole number from ${least} to ${most}`,
    accepts: (value) => Number.isInteger(value) && (value as number) >= least && (value as number) <= most,
  };
}

/** A guest program does not start in less. */
export const MEMORY_MB = integer_from(32, 16_384);
/** V8 holds no string of 512 MiB. */
export const MESSAGE_BYTES = integer_from(65_536, 500 * 1024 * 1024);

export function with_defaults<Limits extends object>(defaults: Limits, given: Partial<Limits>): Limits {
  const entries = Object.entries(defaults).map(([name, value]) => [name, given[name as keyof Limits] ?? value]);
  return Object.fromEntries(entries);
}

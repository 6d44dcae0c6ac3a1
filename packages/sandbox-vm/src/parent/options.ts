import { MAX_TIMER_MS, type OptionRule } from "@downcity/workspace";

export function integer_from(least: number, most = MAX_TIMER_MS): OptionRule {
  return {
    expected: `a whole number from ${least} to ${most}`,
    accepts: (value) => Number.isInteger(value) && (value as number) >= least && (value as number) <= most,
  };
}

/** A guest program needs 32 MB to start. */
export const MEMORY_MB = integer_from(32, 16_384);
/** A message is one string, and V8's strings are shorter than 512 MiB. */
export const MESSAGE_BYTES = integer_from(65_536, 500 * 1024 * 1024);

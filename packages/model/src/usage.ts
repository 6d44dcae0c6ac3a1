import type { LanguageModelV4Usage } from "@ai-sdk/provider";
import type { Usage } from "@downcity/plugin-api";

export function read_usage(usage?: Partial<LanguageModelV4Usage>): Usage {
  const input_tokens = usage?.inputTokens?.total ?? 0;
  const output_tokens = usage?.outputTokens?.total ?? 0;
  return {
    input_tokens,
    output_tokens,
    total_tokens: input_tokens + output_tokens,
    cache_read_tokens: usage?.inputTokens?.cacheRead ?? 0,
    cache_write_tokens: usage?.inputTokens?.cacheWrite ?? 0,
    reasoning_tokens: usage?.outputTokens?.reasoning ?? 0,
  };
}

export const NO_USAGE: Usage = Object.freeze(read_usage());

/** With a `sign` of -1 it subtracts. */
export function add_usage(a: Usage, b: Usage, sign = 1): Usage {
  const sum = { ...a };
  for (const key of Object.keys(NO_USAGE) as (keyof Usage)[]) sum[key] += sign * b[key];
  return sum;
}

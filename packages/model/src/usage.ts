import type { LanguageModelV4Usage } from "@ai-sdk/provider";
import type { Usage } from "@downcity/plugin-api";
import { cost_of, type Prices, round_usd } from "./facts/prices.ts";

export function read_usage(usage?: Partial<LanguageModelV4Usage>, prices?: Prices): Usage {
  const input_tokens = usage?.inputTokens?.total ?? 0;
  const output_tokens = usage?.outputTokens?.total ?? 0;
  const tokens = {
    input_tokens,
    output_tokens,
    total_tokens: input_tokens + output_tokens,
    cache_read_tokens: usage?.inputTokens?.cacheRead ?? 0,
    cache_write_tokens: usage?.inputTokens?.cacheWrite ?? 0,
    reasoning_tokens: usage?.outputTokens?.reasoning ?? 0,
  };
  // A provider that reports no tokens has not said that the call was free.
  if (!prices || tokens.total_tokens === 0) return tokens;
  const long_writes = Number(Object(usage?.raw?.cache_creation).ephemeral_1h_input_tokens) || 0;
  return { ...tokens, cost_usd: cost_of(tokens, prices, Math.min(long_writes, tokens.cache_write_tokens)) };
}

export const NO_USAGE: Usage = Object.freeze(read_usage());

/** With a `sign` of -1 it subtracts. */
export function add_usage(a: Usage, b: Usage, sign = 1): Usage {
  const sum = { ...a };
  for (const key of Object.keys(NO_USAGE) as Exclude<keyof Usage, "cost_usd">[]) sum[key] += sign * b[key];
  if (b.cost_usd !== undefined) sum.cost_usd = round_usd((a.cost_usd ?? 0) + sign * b.cost_usd);
  return sum;
}

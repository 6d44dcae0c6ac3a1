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

export function add_usage(a: Usage, b: Usage): Usage {
  return {
    input_tokens: a.input_tokens + b.input_tokens,
    output_tokens: a.output_tokens + b.output_tokens,
    total_tokens: a.total_tokens + b.total_tokens,
    cache_read_tokens: a.cache_read_tokens + b.cache_read_tokens,
    cache_write_tokens: a.cache_write_tokens + b.cache_write_tokens,
    reasoning_tokens: a.reasoning_tokens + b.reasoning_tokens,
  };
}

import type { Usage } from "@downcity/plugin-api";
import { invalid_option, is_object, number_option, refuse_unknown } from "@downcity/workspace/checks";

/** US dollars for a million tokens. */
export interface Prices {
  input: number;
  output: number;
  cache_read: number;
  cache_write: number;
  /** Of a prefix that is kept for longer than usual. */
  cache_write_long: number;
  /** What a whole call costs instead, once its input is above so many tokens. In rising order. */
  tiers?: (Prices & { above: number })[];
}

/** A cached token that has no price of its own costs what input does. */
export type GivenPrices = Pick<Prices, "input" | "output"> & Partial<Pick<Prices, "cache_read" | "cache_write">>;

export function complete_prices(given: GivenPrices & { cache_write_long?: number }): Prices {
  const { input, output, cache_read = input, cache_write = input } = given;
  const { cache_write_long = cache_write > input ? 2 * input : cache_write } = given;
  return { input, output, cache_read, cache_write, cache_write_long };
}

export function check_prices(prices: unknown): void {
  const expected = 'prices by model id, such as { "my-model": { input: 3, output: 15 } }';
  if (!is_object(prices)) throw invalid_option("prices", expected, prices);
  for (const [id, given] of Object.entries(prices)) {
    if (!is_object(given)) throw invalid_option("prices", expected, prices);
    refuse_unknown(`\`prices.${id}\``, given, ["input", "output", "cache_read", "cache_write"]);
    for (const key of new Set(["input", "output", ...Object.keys(given)])) {
      const price = number_option(`prices.${id}.${key}`, given[key] ?? (key.startsWith("cache") ? 0 : undefined), 0);
      if (price === Infinity) throw invalid_option(`prices.${id}.${key}`, "a finite number", price);
    }
  }
}

/** The cost of one call. `long_writes` of its cache writes are kept for longer than usual. */
export function cost_of(usage: Usage, prices: Prices, long_writes = 0): number {
  const { input_tokens, output_tokens, cache_read_tokens, cache_write_tokens } = usage;
  const price = prices.tiers?.findLast(({ above }) => input_tokens > above) ?? prices;
  const per_million =
    Math.max(0, input_tokens - cache_read_tokens - cache_write_tokens) * price.input +
    cache_read_tokens * price.cache_read +
    (cache_write_tokens - long_writes) * price.cache_write +
    long_writes * price.cache_write_long +
    output_tokens * price.output;
  return round_usd(per_million / 1e6);
}

/** Sums of binary fractions would otherwise end in noise. */
export const round_usd = (usd: number): number => Math.round(usd * 1e10) / 1e10;

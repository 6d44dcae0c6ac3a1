// What the two catalogues that ship with us say of a model. genai-prices has prices and most windows, for each provider
// that sells it. llm-zoo has output limits, and some more windows. Both load on first use, and neither fetches anything.
import type { ModelPrice, PriceOptions } from "@pydantic/genai-prices";
import type { LanguageModel } from "../model.ts";
import { HOSTED_ONLY, ways_of } from "../ways.ts";
import { complete_prices, type Prices } from "./prices.ts";

export interface Listing {
  context_window?: number | undefined;
  max_output_tokens?: number | undefined;
  prices?: Prices | undefined;
}

/** The catalogue's names for providers, where it would not know the AI SDK's. */
const SELLERS: Record<string, string> = { togetherai: "together", bedrock: "aws", "amazon-bedrock": "aws" };
/** What every Claude since 4.5 has at least, for one that is newer than the catalogues. */
const NEW_CLAUDE = { context_window: 200_000, max_output_tokens: 64_000 };

export async function look_up(model: LanguageModel): Promise<Listing> {
  const { api, address, is_claude } = ways_of(model);
  const { provider, modelId } = model;
  const is_hosted = HOSTED_ONLY.test(modelId);
  if (api === "other" && !provider.includes(".") && !is_hosted) return {};
  const [{ calcPrice, findProvider }, { MODEL_CONFIGS }] = await Promise.all([
    import("@pydantic/genai-prices"),
    import("llm-zoo"),
  ]);
  const name = provider.split(".")[0] ?? "";
  const named = name === "openai-compatible" ? undefined : findProvider({ providerId: SELLERS[name] ?? name });
  const bare = modelId.slice(modelId.lastIndexOf("/") + 1);
  const find = (id: string, options?: PriceOptions) => calcPrice({}, id, options) ?? undefined;
  const seller = (address && findProvider({ providerApiUrl: address.href })) ?? named;
  const sold = seller && find(modelId, { provider: seller });
  const made = find(bare) ?? find(plain_name(modelId));
  // Another host's price for an open model is not its maker's.
  const priced = sold ?? (is_hosted || api === "gateway" ? made : undefined);
  const limits = Object.values(MODEL_CONFIGS).find(({ fullName }) => plain_name(fullName) === plain_name(modelId));
  const least = is_claude && !/claude-(3|v?2|instant)/.test(modelId) ? NEW_CLAUDE : undefined;
  return {
    context_window:
      sold?.model.context_window ?? made?.model.context_window ?? limits?.contextWindow ?? least?.context_window,
    max_output_tokens: limits?.maxOutputTokens ?? least?.max_output_tokens,
    prices: priced && prices_of(priced.model_price),
  };
}

/** A model's name without what routes add to it: maker, region, date and version. */
function plain_name(id: string): string {
  return id
    .toLowerCase()
    .replace(/^.*\/|^([a-z-]+\.)+(?=[a-z])/g, "")
    .replace(/([-@]\d{4}-?\d\d-?\d\d)?(-v\d(:\d+)?)?$/, "")
    .replaceAll(".", "-");
}

function prices_of(listed: ModelPrice): Prices | undefined {
  const above = (tokens: number) => {
    const price = (key: string) => {
      const value = listed[`${key}_mtok`];
      return typeof value === "object"
        ? (value.tiers.findLast(({ start }) => start <= tokens)?.price ?? value.base)
        : value;
    };
    return complete_prices({
      input: price("input") ?? 0,
      output: price("output") ?? 0,
      cache_read: price("cache_read"),
      cache_write: price("cache_write"),
      cache_write_long: price("cache_write_1h"),
    });
  };
  // A model that is free has no prices at all. One that is not priced by the token has others.
  if (listed.input_mtok === undefined && Object.keys(listed).length > 0) return undefined;
  const starts = Object.values(listed).flatMap((value) => (typeof value === "object" ? value.tiers : []));
  const tiers = [...new Set(starts.map(({ start }) => start))].sort((a, b) => a - b);
  return { ...above(-1), tiers: tiers.map((start) => ({ ...above(start), above: start })) };
}

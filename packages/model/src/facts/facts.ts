import { unless_failed } from "@downcity/workspace/checks";
import type { CacheTerms } from "../history/clearing.ts";
import { key_of, type LanguageModel } from "../model.ts";
import { HOSTED_ONLY, ways_of } from "../ways.ts";
import { type Listing, look_up } from "./catalogue.ts";
import { ask_server, is_local, type ServedModel } from "./local-server.ts";
import { complete_prices, type GivenPrices, type Prices } from "./prices.ts";

export interface ModelFacts extends ServedModel {
  max_output_tokens: number | undefined;
  prices: Prices | undefined;
  cache: CacheTerms;
}

/** The Agent's options that override what is found. */
export interface FactOptions {
  /**
   * In tokens, for every model. By default it is each model's own, or 128,000 where that is not known. Unless this is set,
   * a server on loopback or a private network is asked every ten minutes, except about models such as Claude and GPT-5.
   */
  readonly context_window?: number;
  /**
   * US dollars for a million tokens, by model id, in place of the catalogue's. `cache_read` and `cache_write` default to
   * `input`. Prices also decide when it pays to clear old results.
   */
  readonly prices?: Record<string, GivenPrices>;
}

/** The APIs that local servers imitate. */
const SERVED = ["chat", "openai-chat", "openai-responses", "anthropic"];
/** As shares of the price of input. */
const USUAL_CACHE = { cache_read: 0.1, cache_write: 1.25 };
const DEFAULT_WINDOW = 128_000;
/** A price can depend on the hour, and a local server can be started again with another window. */
const FRESH_MS = 600_000;

type Memory<Value> = Map<string, { until: number; value: Promise<Value> }>;
const listings: Memory<Listing> = new Map();
const answers: Memory<ServedModel | undefined> = new Map();

const NO_OPTIONS: FactOptions = {};
/** Each step asks several times. */
const found = new WeakMap<LanguageModel, { options: FactOptions; until: number; facts: ModelFacts }>();

/** The options come first, then a local server's own answer, then the catalogue. */
export async function model_facts(model: LanguageModel | undefined, options = NO_OPTIONS): Promise<ModelFacts> {
  const known = model && found.get(model);
  if (known?.options === options && known.until > Date.now()) return known.facts;
  let until = Date.now() + FRESH_MS;
  const listed = model && (await remember(listings, model, look_up));
  // A server that cannot be reached is asked again next time. The call itself reports the fault.
  const unreached = () => {
    until = 0;
    return undefined;
  };
  const served =
    model && !options.context_window ? await remember(answers, model, ask_if_local).catch(unreached) : undefined;
  const given = model && Object.hasOwn(options.prices ?? {}, model.modelId) && options.prices?.[model.modelId];
  const prices = given ? complete_prices(given) : served ? undefined : listed?.prices;
  const { cache_read: read, cache_write: write } = prices?.input ? prices : USUAL_CACHE;
  const facts = {
    context_window: options.context_window ?? listed?.context_window ?? DEFAULT_WINDOW,
    ...served,
    max_output_tokens: listed?.max_output_tokens,
    prices,
    cache: { read, write, lifetime_ms: model ? ways_of(model).cache.ttl_ms : 0 },
  };
  if (model) found.set(model, { options, until, facts });
  return facts;
}

async function ask_if_local(model: LanguageModel): Promise<ServedModel | undefined> {
  const { api, address } = ways_of(model);
  if (!address || !SERVED.includes(api) || !is_local(address) || HOSTED_ONLY.test(model.modelId)) return undefined;
  const headers = await unless_failed(() => Reflect.get(model, "config").headers());
  return ask_server(address, model.modelId, headers ?? {});
}

function remember<Value>(memory: Memory<Value>, model: LanguageModel, find: (model: LanguageModel) => Promise<Value>) {
  const key = `${key_of(model)} ${ways_of(model).address?.href}`;
  const now = Date.now();
  const kept = memory.get(key);
  if (kept && kept.until > now) return kept.value;
  for (const [old, { until }] of memory) if (until <= now) memory.delete(old);
  const value = find(model);
  memory.set(key, { until: now + FRESH_MS, value });
  value.catch(() => memory.delete(key));
  return value;
}

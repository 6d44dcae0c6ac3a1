import { isDeepStrictEqual } from "node:util";
import type { LanguageModel } from "@downcity/model";
import { require_from, unless_failed } from "@downcity/workspace/checks";
import { DowncityError } from "@downcity/workspace/protocol";
import type { Entry } from "../file/schema.ts";
import { make, type Parts } from "./make.ts";
import {
  find_provider,
  type ModelName,
  parse_model_name,
  provider_missing,
  provider_settings,
  SHIPPED,
} from "./providers.ts";

type Kind = "languageModel" | "decisionModel";
type Provider = Partial<Record<Kind, (id: string) => Record<string, unknown>>>;

const LOAD = Symbol("load");

/** Throws now what the first call of a model from a config would throw, such as that its key is missing. */
export function prepare_model(model: unknown): void {
  (model as { [LOAD]?(): unknown } | undefined)?.[LOAD]?.();
}

/** What the config says of each Agent's and Group's model. */
const sources = new WeakMap<object, unknown[]>();

export function note_source(
  model: object,
  { use, options, origin, text_decision }: Entry & { text_decision?: boolean },
) {
  sources.set(model, [use, options ?? {}, origin?.path, text_decision === true]);
}

/** Whether the config names two models alike, with the same options. */
export function is_same_model(a: object, b: object): boolean {
  return a === b || (sources.has(a) && isDeepStrictEqual(sources.get(a), sources.get(b)));
}

/** The entry for a model's name. It takes the config's options for the same provider, such as address and key. */
export function entry_for(use: string, configured: readonly (Entry | undefined)[]): Entry {
  const provider = parse_model_name(use)?.provider;
  const same =
    configured.find((entry) => entry?.use === use) ?? configured.find((entry) => provider_of(entry) === provider);
  return { use, options: same?.options, origin: same?.origin };
}

/**
 * Finds `<provider>/<model id>` for a session or a plugin. The name may come from anybody, so it never chooses what code
 * loads: the provider is one that the config names, or else the host's own copy of one that it ships.
 */
export function model_finder(parts: Parts, configured: readonly (Entry | undefined)[]) {
  return async (name: string): Promise<LanguageModel | undefined> => {
    const provider = provider_of({ use: name });
    const is_named = configured.some((entry) => provider_of(entry) === provider);
    if (!provider || !(is_named || SHIPPED.includes(provider))) return undefined;
    const from = is_named ? parts : { ...parts, config_path: parts.host.path };
    const model = await language_model(from, entry_for(name, configured));
    prepare_model(model);
    return model;
  };
}

function provider_of(entry: Entry | undefined): string | null {
  return (typeof entry?.use === "string" && /^([\w-]+)\/.+$/.exec(entry.use)?.[1]) || null;
}

export async function language_model(parts: Parts, entry: Entry): Promise<LanguageModel> {
  return (await model_of(parts, entry, "languageModel")) as LanguageModel;
}

/** A provider's package loads, and its key is asked for, only when the model is first used. */
export async function model_of(parts: Parts, entry: Entry, kind: Kind): Promise<object> {
  const name = typeof entry.use === "string" ? parse_model_name(entry.use) : undefined;
  if (!name) return make(parts, entry);
  const found = find_provider(name, entry.origin?.path ?? parts.config_path, parts.host.path);
  let model: Record<string, unknown> | undefined;
  const load = () => {
    if (!found) throw provider_missing(name.provider);
    model ??= create(parts, name, found.shipped ? found.path : parts.loader.find(found.path), entry, kind);
    return model;
  };
  // The call that follows reports a fault.
  const loaded = () => unless_failed(load);
  const forward = (method: string) => async (request: unknown) =>
    Reflect.apply(load()[method] as () => unknown, load(), [request]);
  return {
    specificationVersion: found?.spec ?? "v4",
    modelId: name.id,
    get provider() {
      return loaded()?.provider ?? name.provider;
    },
    /** It holds the address, which says whose prices apply and whether the server is local. */
    get config() {
      return loaded()?.config;
    },
    get supportedUrls() {
      return loaded()?.supportedUrls ?? {};
    },
    ...(kind === "languageModel"
      ? { doStream: forward("doStream"), doGenerate: forward("doGenerate") }
      : { doDecide: forward("doDecide"), supportedQuestionTypes: ["boolean"] }),
    [LOAD]: load,
  };
}

function create(parts: Parts, name: ModelName, path: string, entry: Entry, kind: Kind) {
  const settings = provider_settings(parts.secrets.fill(entry.options ?? {}));
  if (!settings.authToken) {
    settings.apiKey ??= name.needs_key ? parts.secrets.require(name.key_name) : parts.secrets.get(name.key_name);
  }
  if (name.provider === "openai-compatible") {
    if (!settings.baseURL) {
      const remedy = `Write { use: openai-compatible/${name.id}, options: { base_url: <URL> } }.`;
      throw new DowncityError("INVALID_OPTION", `An openai-compatible model needs \`base_url\`. ${remedy}`);
    }
    settings.name ??= "openai-compatible";
    // Without usage, neither compaction nor a token limit would know the size of the history.
    settings.includeUsage ??= true;
  }
  const factories = Object.entries<(settings: object) => Provider>(require_from(path)(path)).filter(([key]) =>
    /^create[A-Z]/.test(key),
  );
  const wanted = `create${name.provider.replaceAll("-", "")}`;
  const [, factory] = factories.find(([key]) => key.toLowerCase() === wanted) ?? factories[0] ?? [];
  const provider = factory?.(settings);
  let cause: unknown;
  try {
    const model = provider?.[kind]?.(name.id);
    if (model) return model;
  } catch (error) {
    if (Object(error).name !== "AI_NoSuchModelError") throw error;
    cause = error;
  }
  const lacks = kind === "languageModel" ? "text models" : "decision models. Use one such as typesafe-ai/jev-latest";
  throw new DowncityError("INVALID_OPTION", `The provider \`${name.provider}\` has no ${lacks}.`, { cause });
}

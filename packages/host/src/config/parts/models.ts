import { createRequire } from "node:module";
import { DowncityError } from "@downcity/workspace/protocol";
import type { LanguageModel } from "../../model/model.ts";
import type { Entry } from "../file/schema.ts";
import { make, type Parts } from "./make.ts";
import { find_provider, type ModelName, parse_model_name, provider_missing, provider_settings } from "./providers.ts";

type Kind = "languageModel" | "decisionModel";
type Provider = Partial<Record<Kind, (id: string) => Record<string, unknown>>>;

const LOAD = Symbol("load");

/** Throws now what the first call of a model from a config would throw, such as that its key is missing. */
export function prepare_model(model: unknown): void {
  (model as { [LOAD]?(): unknown } | undefined)?.[LOAD]?.();
}

export async function language_model(parts: Parts, entry: Entry): Promise<LanguageModel> {
  return (await model_of(parts, entry, "languageModel", "doStream")) as LanguageModel;
}

export function decision_model(parts: Parts, entry: Entry): Promise<object> {
  return model_of(parts, entry, "decisionModel", "doDecide");
}

/** A provider's package loads, and its key is asked for, only when the model is first used. */
async function model_of(parts: Parts, entry: Entry, kind: Kind, method: string): Promise<object> {
  const name = typeof entry.use === "string" ? parse_model_name(entry.use) : undefined;
  if (!name) return make(parts, entry);
  const found = find_provider(name.provider, parts.config_path, parts.host.path);
  let model: Record<string, unknown> | undefined;
  const load = () => {
    if (!found) throw provider_missing(name.provider);
    model ??= create(parts, name, found.shipped ? found.path : parts.loader.find(found.path), entry, kind);
    return model;
  };
  // Reading a member never throws: the call that follows reports the fault.
  const member = (key: string) => {
    try {
      return load()[key];
    } catch {
      return undefined;
    }
  };
  const lazy = {
    specificationVersion: found?.spec ?? "v4",
    modelId: name.id,
    get provider() {
      return member("provider") ?? name.provider;
    },
    [method]: async (request: unknown) => Reflect.apply(load()[method] as () => unknown, load(), [request]),
    [LOAD]: load,
  };
  if (kind === "languageModel") return lazy;
  const get = () => member("supportedQuestionTypes") ?? ["boolean"];
  return Object.defineProperty(lazy, "supportedQuestionTypes", { get });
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
  const factories = Object.entries<(settings: object) => Provider>(createRequire(path)(path)).filter(([key]) =>
    /^create[A-Z]/.test(key),
  );
  const wanted = `create${name.provider.replaceAll("-", "")}`;
  const [, factory] = factories.find(([key]) => key.toLowerCase() === wanted) ?? factories[0] ?? [];
  const provider = factory?.(settings);
  const model = provider?.[kind]?.(name.id);
  if (model) return model;
  const lacks = kind === "languageModel" ? "text models" : "decision models. Use one such as typesafe-ai/jev-latest";
  throw new DowncityError("INVALID_OPTION", `The provider \`${name.provider}\` has no ${lacks}.`);
}

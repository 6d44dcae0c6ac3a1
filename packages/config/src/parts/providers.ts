import { DowncityError } from "@downcity/workspace/protocol";
import { is_path, locate } from "../code/locate.ts";
import { package_of, read_manifest } from "../code/packages.ts";
import { suggest } from "../file/errors.ts";

export const SHIPPED = ["anthropic", "openai", "google", "openai-compatible", "typesafe-ai"];

/** The variables of API keys that are not named `<PROVIDER>_API_KEY`. */
const KEY_NAMES: Record<string, string> = {
  google: "GOOGLE_GENERATIVE_AI_API_KEY",
  gateway: "AI_GATEWAY_API_KEY",
  moonshotai: "MOONSHOT_API_KEY",
  togetherai: "TOGETHER_API_KEY",
};

export interface ModelName {
  provider: string;
  id: string;
  key_name: string;
  /** False for a provider that may sign in by other means, or be a local server with no key. */
  needs_key: boolean;
}

/** Undefined for a path or a scoped package, whose default export is the model. */
export function parse_model_name(name: string): ModelName | undefined {
  if (is_path(name) || name.startsWith("@")) return undefined;
  const [, provider, id] = /^([\w-]+)\/(.+)$/.exec(name) ?? [];
  if (!provider || !id) {
    const fault = `A model is named <provider>/<model id>, such as anthropic/<model id>, but this is "${name}".`;
    throw new DowncityError("INVALID_OPTION", fault);
  }
  const key_name = KEY_NAMES[provider] ?? `${provider.toUpperCase().replaceAll("-", "_")}_API_KEY`;
  return { provider, id, key_name, needs_key: SHIPPED.includes(provider) && provider !== "openai-compatible" };
}

/** A provider's package. A project's own copy is passed over when it is too old, as it is there for the project's app. */
export function find_provider({ provider, id }: Pick<ModelName, "provider" | "id">, config_path: string, host: string) {
  // Vertex serves Claude in Anthropic's format, which another entry of its package speaks.
  const entry = provider === "google-vertex" && id.startsWith("claude") ? "/anthropic" : "";
  for (const importer of [config_path, host]) {
    const path = locate(`@ai-sdk/${provider}${entry}`, importer)?.path;
    if (!path) continue;
    const range = read_manifest(package_of(path) ?? "").dependencies?.["@ai-sdk/provider"] ?? "4";
    const major = Number(/\d+/.exec(range)?.[0]);
    if (major >= 3) return { path, shipped: importer === host, spec: major === 3 ? ("v3" as const) : ("v4" as const) };
  }
  return undefined;
}

export function provider_missing(provider: string): DowncityError {
  const known = SHIPPED.includes(provider) ? "" : ` ${suggest(provider, SHIPPED)}`;
  const remedy = `To add it, run \`npm install @ai-sdk/${provider}@latest\`.`;
  return new DowncityError("MODULE_NOT_FOUND", `There is no model provider \`${provider}\` here.${known} ${remedy}`);
}

/** The options in the spelling of the AI SDK's `create…` functions. */
export function provider_settings(options: Record<string, unknown>): Record<string, unknown> {
  const camel = (key: string) =>
    key === "base_url" ? "baseURL" : key.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase());
  // A misspelt `base_url` would otherwise send the project, and the key, to the provider's public address.
  const near_miss = Object.keys(options).find(
    (key) => /url|^(api_?)?(base|endpoint|host)$/i.test(key) && !["baseURL", "supportedUrls"].includes(camel(key)),
  );
  if (near_miss)
    throw new DowncityError("INVALID_OPTION", `There is no option \`${near_miss}\`. Did you mean \`base_url\`?`);
  return Object.fromEntries(Object.entries(options).map(([key, value]) => [camel(key), value]));
}

// What differs between providers, as each one's package and API documents it. Nothing else tells providers apart.
import type { LanguageModelV4Message, SharedV4ProviderOptions } from "@ai-sdk/provider";
import type { LanguageModel } from "@downcity/plugin-api";
import { unless_failed } from "@downcity/workspace/checks";

/** The format of the requests. `chat` is any server that imitates OpenAI's chat completions. */
type Api =
  | "anthropic"
  | "bedrock"
  | "google"
  | "openai-responses"
  | "openai-chat"
  | "mistral"
  | "openrouter"
  | "gateway"
  | "chat"
  | "other";

interface CacheWays {
  /** How long an unused prefix is kept. Where the provider promises nothing, it is the usual time. */
  readonly ttl_ms: number;
  /** A copy of the message that has the request cached up to its end. Absent where the provider caches by itself. */
  readonly mark?: (message: LanguageModelV4Message) => LanguageModelV4Message;
}

export interface ImageWays {
  /** False where the provider's package would send an image in a tool's result as JSON text. */
  readonly in_results: boolean;
  /** The API refuses a user's message, which such images then go in, right after a result. */
  readonly needs_reply?: boolean;
  readonly media_types: readonly string[];
  /** The longest side that is accepted, however many images the request has. */
  readonly max_side_px: number;
  /** Of one image, as base64. */
  readonly max_bytes: number;
  /** In one request. */
  readonly max_count: number;
  /** The whole body. */
  readonly max_request_bytes: number;
}

export interface SchemaWays {
  /** An object needs `properties`, and an array `items`. */
  readonly explicit: boolean;
  /** The names that the root's fields may have. */
  readonly key?: RegExp;
}

export interface ProviderWays {
  readonly api: Api;
  readonly is_claude: boolean;
  /** The provider's base URL, where its package shows it. */
  readonly address: URL | undefined;
  readonly cache: CacheWays;
  readonly images: ImageWays;
  readonly schemas: SchemaWays;
  /** The ids of calls that it takes, where it cannot be relied on to take those of its other models. */
  readonly call_id: RegExp | undefined;
  /** How a tool's name must start. */
  readonly name_start: RegExp | undefined;
  /** Whether a model that is held to a JSON answer can still call tools. */
  readonly json_with_tools: boolean;
  /** With no limit in the request, the package or the API stops a reply at 4,096 tokens. */
  readonly needs_output_limit: boolean;
  /** A prompt may not follow results directly. */
  readonly reply_after_results: boolean;
  /** The model binds its thinking to the request, and the API drops what no longer fits if it is asked to. */
  readonly drops_unbound_thinking: boolean;
}

/** Only its maker runs such a model, so its name means the same at any address. */
export const HOSTED_ONLY = /(^|[./])(claude-|gpt-\d|o\d(-|$)|gemini-|grok-)/i;

const APIS: [provider: RegExp, api: Api][] = [
  [/^anthropic|\.anthropic\.|\.messages$/, "anthropic"],
  [/^amazon-bedrock/, "bedrock"],
  [/^google/, "google"],
  [/^openrouter$/, "openrouter"],
  [/^gateway$/, "gateway"],
  [/^mistral/, "mistral"],
  [/\.responses$/, "openai-responses"],
  [/^(openai|azure)\.chat$/, "openai-chat"],
  [/\.chat$/, "chat"],
];

const MINUTE = 60_000;
const MB = 1_000_000;
const WEB_IMAGES = ["image/png", "image/jpeg", "image/webp", "image/gif"];

/** Claude takes 8,000 px, but only 2,000 in a request with more than 20 images. */
const CLAUDE_IMAGES = { max_side_px: 2000, max_bytes: 5 * MB, max_count: 100, max_request_bytes: 32 * MB };
const OPENAI_IMAGES = { max_side_px: 2048, max_bytes: 20 * MB, max_count: 500, max_request_bytes: 50 * MB };
/** For a route that can lead to any model. */
const ANY_IMAGES = { ...CLAUDE_IMAGES, max_count: 20, max_request_bytes: 20 * MB };
const IMAGES: Record<Api, Omit<ImageWays, "media_types"> & Partial<ImageWays>> = {
  anthropic: { ...CLAUDE_IMAGES, in_results: true },
  bedrock: { ...ANY_IMAGES, in_results: true },
  google: {
    in_results: true,
    media_types: ["image/png", "image/jpeg", "image/webp"],
    max_side_px: 3072,
    max_bytes: 7 * MB,
    max_count: 3000,
    max_request_bytes: 20 * MB,
  },
  "openai-responses": { ...OPENAI_IMAGES, in_results: true },
  "openai-chat": { ...OPENAI_IMAGES, in_results: false },
  mistral: { ...ANY_IMAGES, max_count: 8, in_results: false, needs_reply: true },
  openrouter: { ...ANY_IMAGES, in_results: false },
  gateway: { ...ANY_IMAGES, in_results: true },
  chat: { ...ANY_IMAGES, in_results: false },
  other: { ...ANY_IMAGES, in_results: true },
};

const SCHEMAS = {
  claude: { explicit: true, key: /^[\w.-]{1,64}$/ },
  explicit: { explicit: true },
  any: { explicit: false },
} satisfies Record<string, SchemaWays>;

const known = new WeakMap<LanguageModel, ProviderWays>();

export function ways_of(model: LanguageModel): ProviderWays {
  const ways = known.get(model) ?? find_ways(model);
  known.set(model, ways);
  return ways;
}

function find_ways(model: LanguageModel): ProviderWays {
  const { provider, modelId: id } = model;
  const api = APIS.find(([pattern]) => pattern.test(provider))?.[1] ?? "other";
  const is_claude = /claude|anthropic/i.test(id);
  const is_mistral = api === "mistral" || /(^|\/)(mi[sx]|mini|magi|code|dev|pix)s?tral/i.test(id);
  const is_imitation = api === "chat" || api === "openrouter" || !HOSTED_ONLY.test(id);
  return {
    api,
    is_claude,
    address: address_of(model),
    cache: cache_ways(api, is_claude, id),
    images: { media_types: WEB_IMAGES, ...IMAGES[api] },
    schemas: SCHEMAS[is_claude ? "claude" : api === "other" ? "any" : "explicit"],
    call_id: is_mistral ? /^[a-zA-Z0-9]{9}$/ : is_claude ? /^[\w-]{1,64}$/ : undefined,
    name_start: api === "google" || id.includes("gemini-") ? /^[a-zA-Z_]/ : undefined,
    json_with_tools: api === "other" || !(is_imitation || /gemini-[12]/.test(id)),
    // Anthropic's package knows the limits of Claude, and Bedrock gives its other models their own.
    needs_output_limit: api === "anthropic" ? !is_claude : api === "bedrock" && is_claude,
    reply_after_results: is_mistral,
    // For later models the package asks for this by itself.
    drops_unbound_thinking: provider.startsWith("anthropic") && /claude-((opus|sonnet)-5-5|fable-5-[12])/.test(id),
  };
}

/** The key of `providerOptions` that the model's package reads. Azure's reads `azure` if there is one, and else `openai`. */
export function options_key(model: LanguageModel, given: SharedV4ProviderOptions = {}): string {
  const { api } = ways_of(model);
  const [name = ""] = model.provider.split(".");
  if (api === "anthropic") return "anthropic";
  return api.startsWith("openai") && !(name === "azure" && given.azure) ? "openai" : name;
}

/** The AI SDK's models keep their settings in `config`. */
function address_of(model: LanguageModel): URL | undefined {
  const { baseURL, url } = Object(Reflect.get(model, "config"));
  return URL.parse(baseURL ?? unless_failed(() => url?.({ path: "", modelId: model.modelId }))) ?? undefined;
}

function cache_ways(api: Api, is_claude: boolean, id: string): CacheWays {
  // A plain OpenAI server may refuse a field that it does not know. Routers name a model after its maker.
  const takes_marks = api === "anthropic" || (api === "chat" ? id.includes("anthropic/") : is_claude);
  if (!takes_marks || api.startsWith("openai")) {
    return { ttl_ms: (/gpt-(5\.[6-9]|[6-9])/.test(id) ? 30 : 5) * MINUTE };
  }
  const mark = (message: LanguageModelV4Message): LanguageModelV4Message => {
    if (api === "bedrock") return with_options(message, { bedrock: { cachePoint: { type: "default" } } });
    const control = { type: "ephemeral" };
    const options: SharedV4ProviderOptions =
      api === "chat" ? { openaiCompatible: { cache_control: control } } : { anthropic: { cacheControl: control } };
    // The compatible package ignores the options of a message of results, and OpenRouter's marks each result in it.
    const marks_parts = api === "chat" || api === "openrouter";
    if (!marks_parts || message.role === "system" || message.role === "assistant")
      return with_options(message, options);
    const content = message.content.map((part, index, all) =>
      index === all.length - 1 ? with_options(part, options) : part,
    );
    return { ...message, content } as LanguageModelV4Message;
  };
  return { ttl_ms: 5 * MINUTE, mark };
}

function with_options<Holder extends { providerOptions?: SharedV4ProviderOptions }>(
  holder: Holder,
  added: SharedV4ProviderOptions,
): Holder {
  const providerOptions = { ...holder.providerOptions };
  for (const key in added) providerOptions[key] = { ...providerOptions[key], ...added[key] };
  return { ...holder, providerOptions };
}

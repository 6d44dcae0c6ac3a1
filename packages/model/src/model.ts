import type { JSONObject, LanguageModelV4CallOptions } from "@ai-sdk/provider";
import type { LanguageModel, ModelName, ModelSettings } from "@downcity/plugin-api";
import { invalid_option, is_object, refuse_unknown } from "@downcity/workspace/checks";
import type { JsonSchema } from "@downcity/workspace/protocol";
import { options_key, ways_of } from "./ways.ts";

export type { LanguageModel };

export type ModelRequest = LanguageModelV4CallOptions;

export function check_model(model: unknown): LanguageModel {
  const { specificationVersion: version, doStream } = Object(model) as Partial<LanguageModel>;
  if (typeof doStream === "function" && (version === "v4" || version === "v3")) return model as LanguageModel;
  throw invalid_option("model", 'an AI SDK language model of spec v4 or v3, such as anthropic("<model id>")', model);
}

export const name_of = ({ provider, modelId }: LanguageModel): ModelName => ({ provider, id: modelId });
export const key_of = ({ provider, modelId }: LanguageModel): string => `${provider}/${modelId}`;

const REQUEST_KEYS = {
  temperature: "temperature",
  top_p: "topP",
  top_k: "topK",
  seed: "seed",
  max_output_tokens: "maxOutputTokens",
  stop_sequences: "stopSequences",
  reasoning: "reasoning",
  headers: "headers",
  provider_options: "providerOptions",
} satisfies Record<keyof ModelSettings, keyof ModelRequest>;

export function check_model_settings(settings: unknown): void {
  if (!is_object(settings)) throw invalid_option("model_settings", "an object", settings);
  refuse_unknown("`model_settings`", settings, Object.keys(REQUEST_KEYS));
}

/** The user's settings in the provider spec's spelling, over our defaults for that provider. */
export function request_settings(model: LanguageModel, session_id: string, settings: ModelSettings = {}) {
  const request: Omit<ModelRequest, "prompt"> = {};
  for (const key in settings) {
    Object.assign(request, { [REQUEST_KEYS[key as keyof ModelSettings]]: settings[key as keyof ModelSettings] });
  }
  if (ways_of(model).api === "openai-responses") {
    // A history that points at items kept by OpenAI breaks when they expire. Unstored, reasoning comes back encrypted.
    add_options(request, model, { store: false, promptCacheKey: session_id.slice(0, 64) });
  }
  return request;
}

/** Not every provider can enforce a schema, so the model is told it too. */
export function json_instruction(schema: JsonSchema): string {
  return `Give your final answer as JSON alone, valid for this JSON Schema:\n${JSON.stringify(schema)}`;
}

/** Asks for an answer in this shape. Providers enforce only schemas of objects, so any other is in the prompt alone. */
export function ask_for_json(request: ModelRequest, model: LanguageModel, schema: JsonSchema): void {
  if (schema.type !== "object") return;
  request.responseFormat = { type: "json", schema };
  // OpenAI's strict mode refuses a schema with an optional field. The answer is validated here in any case.
  if (/\.(chat|responses)$/.test(model.provider)) add_options(request, model, { strictJsonSchema: false });
}

/** Adds options of the model's provider, under those that the request has. */
export function add_options(request: Omit<ModelRequest, "prompt">, model: LanguageModel, options: JSONObject): void {
  const given = request.providerOptions;
  const key = options_key(model, given);
  request.providerOptions = { ...given, [key]: { ...options, ...given?.[key] } };
}

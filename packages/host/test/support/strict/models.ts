import { createAmazonBedrock } from "@ai-sdk/amazon-bedrock";
import { createAnthropic } from "@ai-sdk/anthropic";
import { createAzure } from "@ai-sdk/azure";
import { createGoogleGenerativeAI } from "@ai-sdk/google";
import { createVertexAnthropic } from "@ai-sdk/google-vertex/anthropic";
import { createMistral } from "@ai-sdk/mistral";
import { createOpenAI } from "@ai-sdk/openai";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { createOpenRouter } from "@openrouter/ai-sdk-provider";
import { expect, onTestFinished } from "vitest";
import { error_body, refusal_of } from "./index.ts";

const vertex = { project: "p", location: "global", generateAuthToken: async () => "test-token" };
const compatible = (options) => createOpenAICompatible({ ...options, name: "server" });

/** Each makes a real provider's model from `{ baseURL, apiKey, fetch? }`. */
export const PROVIDERS = {
  anthropic: (options, id = "claude-sonnet-4-5") => createAnthropic(options)(id),
  bedrock: (options, id = "us.anthropic.claude-sonnet-4-5-20250929-v1:0") =>
    createAmazonBedrock({ ...options, region: "us-east-1" })(id),
  "vertex-claude": (options, id = "claude-sonnet-4-5@20250929") => createVertexAnthropic({ ...options, ...vertex })(id),
  "openai-responses": (options, id = "gpt-5") => createOpenAI(options)(id),
  "openai-chat": (options, id = "gpt-5") => createOpenAI(options).chat(id),
  azure: (options, id = "gpt-5") => createAzure(options)(id),
  google: (options, id = "gemini-3-pro-preview") => createGoogleGenerativeAI(options)(id),
  mistral: (options, id = "mistral-large-latest") => createMistral(options)(id),
  openrouter: (options, id = "anthropic/claude-sonnet-4.5") => createOpenRouter(options)(id),
  "openai-compatible": (options, id = "qwen3") => compatible(options)(id),
  "compatible-claude": (options, id = "anthropic/claude-sonnet-4.5") => compatible(options)(id),
};

/**
 * A provider's model that needs no server. Its real package turns each request into a body, which must pass that API's
 * checks, and the scripted model then replies. A refusal that is still in `refused` at the end fails the test.
 */
export function strict_model(provider, scripted, id) {
  const bodies = [];
  const refused = [];
  const fetch = async (url, { body, headers }) => {
    bodies.push(JSON.parse(body));
    const { status, message } = refusal_of(String(url), body, Object.fromEntries(new Headers(headers))) ?? ACCEPTED;
    if (status !== ACCEPTED.status) refused.push(message);
    return new Response(error_body(status, message), { status });
  };
  const real = PROVIDERS[provider]({ baseURL: "https://provider.invalid/v1", apiKey: "test-key", fetch }, id);
  onTestFinished(() => expect(refused).toEqual([]));
  const doStream = (request) =>
    real
      .doStream(request)
      .catch((error) => (error.statusCode === ACCEPTED.status ? scripted.doStream(request) : Promise.reject(error)));
  const { specificationVersion, modelId } = real;
  return { specificationVersion, provider: real.provider, modelId, doStream, bodies, refused };
}

/** It stops the real package before it reads a reply. */
const ACCEPTED = { status: 418, message: "Accepted" };

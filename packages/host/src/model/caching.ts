import type { LanguageModelV4Message } from "@ai-sdk/provider";
import type { LanguageModel } from "./model.ts";

const CLAUDE = /anthropic|claude/i;
const BREAKPOINT = { anthropic: { cacheControl: { type: "ephemeral" } }, bedrock: { cachePoint: { type: "default" } } };

/** Claude caches only up to a marked message. Other providers cache a stable prefix by themselves. */
export function with_breakpoints(prompt: LanguageModelV4Message[], model: LanguageModel): LanguageModelV4Message[] {
  if (!CLAUDE.test(model.provider) && !CLAUDE.test(model.modelId)) return prompt;
  const marked = prompt.slice();
  for (const index of prompt[0]?.role === "system" ? [0, prompt.length - 1] : [prompt.length - 1]) {
    marked[index] = { ...(prompt[index] as LanguageModelV4Message), providerOptions: BREAKPOINT };
  }
  return marked;
}

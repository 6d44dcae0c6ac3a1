import type { LanguageModelV4Message } from "@ai-sdk/provider";
import type { LanguageModel } from "./model.ts";

const CLAUDE = /anthropic|claude/i;
const BREAKPOINT = { anthropic: { cacheControl: { type: "ephemeral" } }, bedrock: { cachePoint: { type: "default" } } };

/** Claude caches only up to a marked message. Other providers cache a stable prefix by themselves. */
export function mark_breakpoints(prompt: LanguageModelV4Message[], model: LanguageModel): void {
  if (!CLAUDE.test(model.provider) && !CLAUDE.test(model.modelId)) return;
  for (const message of [prompt[0]?.role === "system" ? prompt[0] : undefined, prompt.at(-1)]) {
    if (message) message.providerOptions = structuredClone(BREAKPOINT);
  }
}

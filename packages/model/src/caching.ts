import type { LanguageModelV4Message } from "@ai-sdk/provider";
import type { LanguageModel } from "./model.ts";

const CLAUDE = /anthropic|claude/i;
const breakpoint = () => ({
  anthropic: { cacheControl: { type: "ephemeral" } },
  bedrock: { cachePoint: { type: "default" } },
});

/** Claude caches only up to a marked message. Other providers cache a stable prefix by themselves. `points` are lengths. */
export function mark_breakpoints(
  prompt: LanguageModelV4Message[],
  model: LanguageModel,
  points: readonly number[],
): void {
  if (!CLAUDE.test(model.provider) && !CLAUDE.test(model.modelId)) return;
  for (const length of points) {
    prompt[length - 1] = { ...(prompt[length - 1] as LanguageModelV4Message), providerOptions: breakpoint() };
  }
}

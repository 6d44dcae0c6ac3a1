import type { LanguageModelV4Message } from "@ai-sdk/provider";
import type { LanguageModel } from "./model.ts";
import { ways_of } from "./ways.ts";

/** Claude caches only up to a marked message. Other providers cache a stable prefix by themselves. `points` are lengths. */
export function mark_breakpoints(
  prompt: LanguageModelV4Message[],
  model: LanguageModel,
  points: readonly number[],
): void {
  const { mark } = ways_of(model).cache;
  if (!mark) return;
  for (const length of points) prompt[length - 1] = mark(prompt[length - 1] as LanguageModelV4Message);
}

import type { LanguageModelV4FinishReason } from "@ai-sdk/provider";

/** What the reasons that a provider's package does not know mean. Any that is not here is a fault. */
const OTHER_REASONS: [raw: RegExp, reason: string][] = [
  [/^(pause_turn|compaction)$/, "paused"],
  [/^(max_|model_length|length)/i, "length"],
  [/^(sensitive|language|.*(safety|prohibited|recitation|guardrail|content.filter))/i, "content-filter"],
  [/^(stop|eos|end|complete|finish|done|normal|success|tool_use|tool_call|function_call)/i, "stop"],
];

/** The provider spec's unified reason, or `paused` when the provider asks to be called again. */
export function read_finish({ unified, raw }: LanguageModelV4FinishReason): string {
  if (raw === undefined || (unified !== "other" && raw !== "pause_turn")) return unified;
  return OTHER_REASONS.find(([pattern]) => pattern.test(raw))?.[1] ?? "error";
}

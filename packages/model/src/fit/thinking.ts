// Newer Claude models bind each thinking block to all that came before it, and refuse it once that has changed: by a
// compaction, a clearing, a reminder, or other tools.
import type { LanguageModelV4Message } from "@ai-sdk/provider";
import { text_of_error } from "../errors.ts";
import type { ModelRequest } from "../model.ts";

const UNBOUND = /bound to a different conversation/i;

/** The metadata of stored parts whose thinking has been refused. After a restart it takes one more refusal to know. */
const refused = new WeakSet<object>();

/** The `thinking` option that has Anthropic drop such blocks itself. Undefined where the user's settings rule that out. */
export function dropping_thinking({ providerOptions, reasoning = "provider-default" }: ModelRequest) {
  const blockBinding = { prefixMismatchBehavior: "drop_block" };
  const given = providerOptions?.anthropic?.thinking as { type?: string } | undefined;
  if (given) return given.type === "adaptive" ? { blockBinding, ...given } : undefined;
  if (reasoning === "provider-default") return { blockBinding };
  // This is what the provider's package makes of `reasoning` when it has no `thinking`.
  return reasoning === "none" ? undefined : { type: "adaptive", display: "summarized", blockBinding };
}

/** Whether the error refuses thinking that the request holds. Later requests then leave all of that out. */
export function learn_unbound(error: unknown, { prompt }: ModelRequest): boolean {
  if (!UNBOUND.test(text_of_error(error))) return false;
  const signed = prompt
    .flatMap((message) => (message.role === "assistant" ? message.content : []))
    // OpenRouter keeps a copy of the thinking on the reply's other parts.
    .flatMap(({ type, providerOptions: options }) =>
      type === "reasoning" || options?.openrouter ? (options ?? []) : [],
    )
    .filter((options) => !refused.has(options));
  for (const options of signed) refused.add(options);
  return signed.length > 0;
}

export function without_refused_thinking(message: LanguageModelV4Message): LanguageModelV4Message {
  const is_refused = ({ providerOptions }: { providerOptions?: object }) =>
    providerOptions && refused.has(providerOptions);
  if (message.role !== "assistant" || !message.content.some(is_refused)) return message;
  const content = message.content.flatMap((part) => {
    if (!is_refused(part)) return part;
    return part.type === "reasoning" ? [] : { ...part, providerOptions: undefined };
  });
  return { ...message, content };
}

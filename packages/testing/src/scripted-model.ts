import type { LanguageModelV4, LanguageModelV4CallOptions, LanguageModelV4StreamPart } from "@ai-sdk/provider";
import type { LanguageModel } from "@downcity/model";
import { type Awaitable, DowncityError } from "@downcity/workspace/protocol";

export interface ScriptedStep {
  reasoning?: string;
  /** An array streams as one delta for each item. */
  text?: string | readonly string[];
  calls?: readonly { name: string; input?: unknown; id?: string }[];
  /** Thrown in place of a reply, as a provider's error would be. */
  error?: unknown;
  finish_reason?: "stop" | "length" | "content-filter" | "tool-calls";
  usage?: { input_tokens: number; output_tokens: number };
}

type Respond = (request: LanguageModelV4CallOptions, index: number) => Awaitable<string | ScriptedStep>;
export type ScriptedReply = string | ScriptedStep | Respond;

export interface ScriptedModel extends LanguageModel, Pick<LanguageModelV4, "supportedUrls"> {
  /** What the model was asked, in order. */
  readonly requests: LanguageModelV4CallOptions[];
}

/** A model that gives these replies in order, or whatever one function returns. Its `modelId` is "scripted". */
export function scripted_model(replies: readonly ScriptedReply[] | Respond): ScriptedModel {
  const requests: LanguageModelV4CallOptions[] = [];
  return {
    specificationVersion: "v4",
    provider: "scripted",
    modelId: "scripted",
    supportedUrls: {},
    requests,
    async doStream(request: LanguageModelV4CallOptions) {
      const index = requests.push(request) - 1;
      const scripted = typeof replies === "function" ? replies : replies[index];
      if (scripted === undefined) {
        throw new DowncityError(
          "SCRIPT_EXHAUSTED",
          `The scripted model was asked for reply ${index + 1}, and has ${index}.`,
        );
      }
      const reply = typeof scripted === "function" ? await scripted(request, index) : scripted;
      const parts = parts_of(typeof reply === "string" ? { text: reply } : reply);
      const stream = new ReadableStream<LanguageModelV4StreamPart>({
        start(controller) {
          for (const part of parts) controller.enqueue(part);
          controller.close();
        },
      });
      return { stream };
    },
  };
}

function parts_of({
  reasoning,
  text,
  calls = [],
  error,
  finish_reason,
  usage,
}: ScriptedStep): LanguageModelV4StreamPart[] {
  if (error !== undefined) throw error;
  const written = (kind: "text" | "reasoning", deltas: readonly string[]): LanguageModelV4StreamPart[] => [
    { type: `${kind}-start`, id: kind },
    ...deltas.map((delta) => ({ type: `${kind}-delta`, id: kind, delta }) as const),
    { type: `${kind}-end`, id: kind },
  ];
  return [
    ...(reasoning === undefined ? [] : written("reasoning", [reasoning])),
    ...(text === undefined ? [] : written("text", [text].flat())),
    ...calls.map(({ name, input = {}, id = `call_${crypto.randomUUID().slice(0, 13)}` }) => {
      return { type: "tool-call", toolCallId: id, toolName: name, input: JSON.stringify(input) } as const;
    }),
    {
      type: "finish",
      finishReason: { unified: finish_reason ?? (calls.length > 0 ? "tool-calls" : "stop"), raw: undefined },
      usage: {
        inputTokens: { total: usage?.input_tokens, noCache: undefined, cacheRead: undefined, cacheWrite: undefined },
        outputTokens: { total: usage?.output_tokens, text: undefined, reasoning: undefined },
      },
    },
  ];
}

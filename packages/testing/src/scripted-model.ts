import type {
  LanguageModelV4,
  LanguageModelV4CallOptions,
  LanguageModelV4GenerateResult,
  LanguageModelV4StreamPart,
} from "@ai-sdk/provider";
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
/** Text, a step with tool calls, or a function of the request that returns either. */
export type ScriptedReply = string | ScriptedStep | Respond;

export interface ScriptedModel extends LanguageModelV4 {
  /** What the model was asked, in order. */
  readonly requests: LanguageModelV4CallOptions[];
}

/** A model that gives these replies in order, or whatever one function returns. AI SDK middleware can wrap it. */
export function scripted_model(
  replies: readonly ScriptedReply[] | Respond,
  { provider = "scripted", id = "scripted" }: { provider?: string; id?: string } = {},
): ScriptedModel {
  const requests: LanguageModelV4CallOptions[] = [];

  async function next_step(request: LanguageModelV4CallOptions): Promise<ScriptedStep> {
    const index = requests.push(request) - 1;
    const scripted = typeof replies === "function" ? replies : replies[index];
    if (scripted === undefined) {
      const message = `The scripted model was asked for reply ${index + 1}, and has ${replies.length}.`;
      throw new DowncityError("SCRIPT_EXHAUSTED", message);
    }
    const reply = typeof scripted === "function" ? await scripted(request, index) : scripted;
    if (typeof reply === "string") return { text: reply };
    if (reply.error !== undefined) throw reply.error;
    return reply;
  }

  return {
    specificationVersion: "v4",
    provider,
    modelId: id,
    supportedUrls: {},
    requests,
    async doGenerate(request) {
      const step = await next_step(request);
      const written = texts_of(step).map(({ type, deltas }) => ({ type, text: deltas.join("") }));
      return { content: [...written, ...calls_of(step)], ...finish_of(step), warnings: [] };
    },
    async doStream(request) {
      const step = await next_step(request);
      const written = texts_of(step).flatMap(({ type, deltas }): LanguageModelV4StreamPart[] => [
        { type: `${type}-start`, id: type },
        ...deltas.map((delta) => ({ type: `${type}-delta`, id: type, delta }) as const),
        { type: `${type}-end`, id: type },
      ]);
      const stream = new ReadableStream<LanguageModelV4StreamPart>({
        start(controller) {
          for (const part of [...written, ...calls_of(step)]) controller.enqueue(part);
          controller.enqueue({ type: "finish", ...finish_of(step) });
          controller.close();
        },
      });
      return { stream };
    },
  };
}

function texts_of(step: ScriptedStep) {
  return (["reasoning", "text"] as const).flatMap((type) => {
    const written = step[type];
    return written === undefined ? [] : [{ type, deltas: [written].flat() }];
  });
}

function calls_of({ calls = [] }: ScriptedStep) {
  return calls.map(({ name, input = {}, id = `call_${crypto.randomUUID().slice(0, 13)}` }) => {
    return { type: "tool-call", toolCallId: id, toolName: name, input: JSON.stringify(input) } as const;
  });
}

function finish_of({
  calls = [],
  finish_reason,
  usage,
}: ScriptedStep): Pick<LanguageModelV4GenerateResult, "finishReason" | "usage"> {
  return {
    finishReason: { unified: finish_reason ?? (calls.length > 0 ? "tool-calls" : "stop"), raw: undefined },
    usage: {
      inputTokens: { total: usage?.input_tokens, noCache: undefined, cacheRead: undefined, cacheWrite: undefined },
      outputTokens: { total: usage?.output_tokens, text: undefined, reasoning: undefined },
    },
  };
}

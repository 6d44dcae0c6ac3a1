// A model call with its retries and limits.
import type { LanguageModelV4, LanguageModelV4StreamPart, SharedV4Warning } from "@ai-sdk/provider";
import type { Usage } from "@downcity/plugin-api";
import { abortable, byte_length, ignore, sleep } from "@downcity/support";
import { DowncityError } from "@downcity/workspace/protocol";
import { remedy_for, retry_after_ms } from "./errors.ts";
import type { LanguageModel, ModelRequest } from "./model.ts";
import type { Reply } from "./reply.ts";
import { ways_of } from "./ways.ts";

export interface CallOptions {
  signal: AbortSignal;
  limits: { max_retries: number; retry_delay_ms: number; stream_timeout_ms: number; max_reply_bytes: number };
  /** Makes the reply that one try fills. */
  new_reply(): Reply;
  on_retry(attempt: number, delay_ms: number, error: unknown): void;
  /** Called now and then while the model has written nothing for so long. */
  on_waiting?(silent_ms: number): void;
  /** Called with what the provider's package says it has ignored or changed. */
  on_warning?(warning: string): void;
  /** Called with what a reply has cost that is not used. */
  on_wasted?(usage: Usage): unknown;
}

const MAX_BACKOFF_MS = 30_000;
/** A provider that asks for a longer wait than this is down or out of quota, and the user should hear so now. */
const MAX_RETRY_AFTER_MS = 3_600_000;
/** Silence is measured by looking this many times, since a timer for each stream part would cost more than the part. */
const SILENCE_CHECKS = 5;
const MAX_CHECK_MS = 10_000;
/** Keep-alives show that a model is thinking, for at most this many times `stream_timeout_ms`. */
const KEEP_ALIVE_TIMEOUTS = 12;

/**
 * Streams one reply, and tries again after errors that may pass. Each try has a request of its own, as middleware may
 * change it. Throws the provider's own error, or the signal's.
 */
export function call_model(
  model: LanguageModel,
  make_request: () => ModelRequest,
  options: CallOptions,
): Promise<Reply> {
  return with_retries(() => stream_reply(model, make_request(), options), options);
}

export async function with_retries<T>(
  work: (attempt: number) => Promise<T>,
  options: Omit<CallOptions, "new_reply">,
): Promise<T> {
  const { signal, limits } = options;
  for (let attempt = 1; ; attempt++) {
    try {
      signal.throwIfAborted();
      return await work(attempt);
    } catch (error) {
      signal.throwIfAborted();
      if (attempt > limits.max_retries || remedy_for(error) !== "retry") throw error;
      const backoff = Math.min(limits.retry_delay_ms * 2 ** (attempt - 1), MAX_BACKOFF_MS) * (1 + Math.random() / 4);
      const delay_ms = Math.ceil(retry_after_ms(error) ?? backoff);
      if (delay_ms > MAX_RETRY_AFTER_MS) throw error;
      options.on_retry(attempt, delay_ms, error);
      await sleep(delay_ms, signal);
    }
  }
}

/** One try. It ends at once on an abort or on silence, even if the model ignores its signal. */
export async function stream_reply(model: LanguageModel, request: ModelRequest, options: CallOptions): Promise<Reply> {
  const { stream_timeout_ms, max_reply_bytes } = options.limits;
  const reply = options.new_reply();
  const call = new AbortController();
  const outcome = Promise.withResolvers<void>();
  let reader: ReadableStreamDefaultReader<LanguageModelV4StreamPart> | undefined;
  let failed = false;
  const check_ms = Math.min(stream_timeout_ms / SILENCE_CHECKS, MAX_CHECK_MS);
  /** The checks since the last part of any kind, and since the last that was not a keep-alive. */
  let [silent, idle] = [0, 0];
  const check = () => {
    const [silent_ms, idle_ms] = [silent++ * check_ms, idle++ * check_ms];
    if (silent_ms < stream_timeout_ms && idle_ms < stream_timeout_ms * KEEP_ALIVE_TIMEOUTS) {
      // Each notice comes after twice the wait of the one before.
      if (idle > 2 && Number.isInteger(Math.log2(idle - 1))) options.on_waiting?.(Math.round(idle_ms));
      return;
    }
    const message = `The model wrote nothing for ${Math.round(idle_ms)} ms. Try again, or raise stream_timeout_ms.`;
    outcome.reject(new DowncityError("MODEL_TIMEOUT", message));
  };

  async function read(): Promise<void> {
    request.abortSignal = call.signal;
    reader = (await (model as LanguageModelV4).doStream(request)).stream.getReader();
    if (failed) return reader.cancel();
    let room = max_reply_bytes;
    for (let next = await reader.read(); !next.done && !failed; next = await reader.read()) {
      silent = 0;
      if (next.value.type === "ping" || next.value.type === "raw") continue;
      idle = 0;
      if (next.value.type === "stream-start")
        for (const warning of next.value.warnings ?? []) options.on_warning?.(describe_warning(warning));
      room -= size_of(next.value);
      if (room < 0) {
        const message =
          "The model's reply went on past max_reply_bytes, and was dropped. Prompt again, or raise that limit.";
        throw new DowncityError("REPLY_TOO_LARGE", message);
      }
      reply.add(next.value);
    }
    // A package whose stream closes early can give `other` for a reason that it never got.
    const { finish_reason = "interrupted", raw_reason, usage } = reply;
    const is_cut_off = finish_reason === "other" && ways_of(model).api !== "other";
    if (finish_reason !== "interrupted" && finish_reason !== "error" && !is_cut_off) return;
    if (usage.total_tokens > 0) await options.on_wasted?.(usage);
    const fault = raw_reason
      ? `The provider broke off the model's reply, with the reason ${raw_reason}.`
      : "The model's stream ended before its reply did.";
    throw new DowncityError("MODEL_INTERRUPTED", `${fault} Try again.`);
  }

  const watchdog = setInterval(check, check_ms);
  try {
    read().then(outcome.resolve, outcome.reject);
    await abortable(outcome.promise, options.signal);
    return reply;
  } catch (error) {
    failed = true;
    call.abort(error);
    reader?.cancel().catch(ignore);
    throw error;
  } finally {
    clearInterval(watchdog);
  }
}

function describe_warning(warning: SharedV4Warning): string {
  const { type, feature, setting, details, message } = warning as Record<string, string | undefined>;
  return [type === "other" ? undefined : `${feature ?? setting} (${type})`, details ?? message]
    .filter(Boolean)
    .join(": ");
}

/** A part counts as 16 bytes at least, for what is kept of it. */
function size_of(part: LanguageModelV4StreamPart): number {
  const { delta, input, data, result } = part as Record<string, unknown>;
  const content: unknown = delta ?? input ?? Object(data).data ?? data ?? JSON.stringify(result) ?? "";
  return Math.max(typeof content === "string" ? byte_length(content) : (Object(content).length ?? 0), 16);
}

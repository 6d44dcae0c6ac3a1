import type { LanguageModelV4 } from "@ai-sdk/provider";
import { DowncityError } from "@downcity/workspace/protocol";
import { ignore, MAX_TIMER_MS, sleep } from "../support/async.ts";
import { remedy_for, retry_after_ms } from "./errors.ts";
import type { LanguageModel, ModelRequest } from "./model.ts";
import type { Reply } from "./reply.ts";

export interface CallOptions {
  signal: AbortSignal;
  limits: { max_retries: number; retry_delay_ms: number; stream_timeout_ms: number };
  /** Makes the reply that one try fills. */
  new_reply(): Reply;
  on_retry(attempt: number, delay_ms: number, error: unknown): void;
}

const MAX_BACKOFF_MS = 30_000;
/** A provider that asks for a longer wait than this is down or out of quota, and the user should hear so now. */
const MAX_RETRY_AFTER_MS = 3_600_000;
/** Silence is measured by looking in this many times, since a timer for each stream part would cost more than the part. */
const SILENCE_CHECKS = 5;

/** Streams one reply, and tries again after errors that may pass. Throws the provider's own error, or the signal's. */
export async function call_model(model: LanguageModel, request: ModelRequest, options: CallOptions): Promise<Reply> {
  const { signal, limits } = options;
  for (let attempt = 1; ; attempt++) {
    signal.throwIfAborted();
    try {
      return await stream_once(model, request, options.new_reply(), options);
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

/** Ends at once on an abort or on silence, even if the model ignores its signal. */
function stream_once(model: LanguageModel, request: ModelRequest, reply: Reply, options: CallOptions): Promise<Reply> {
  const { signal, limits } = options;
  const controller = new AbortController();
  const { promise, resolve, reject } = Promise.withResolvers<Reply>();
  let reader: ReadableStreamDefaultReader | undefined;
  let failed = false;
  let silent_checks = 0;

  const watchdog = setInterval(
    () => {
      if (++silent_checks <= SILENCE_CHECKS) return;
      const message = `The model sent nothing for ${limits.stream_timeout_ms} ms. Try again, or raise stream_timeout_ms.`;
      fail(new DowncityError("MODEL_TIMEOUT", message));
    },
    Math.min(limits.stream_timeout_ms / SILENCE_CHECKS, MAX_TIMER_MS),
  );
  const on_abort = () => fail(signal.reason);
  signal.addEventListener("abort", on_abort);

  function clean_up() {
    clearInterval(watchdog);
    signal.removeEventListener("abort", on_abort);
  }

  function fail(error: unknown) {
    failed = true;
    clean_up();
    reject(error);
    controller.abort(error);
    reader?.cancel().catch(ignore);
  }

  async function read() {
    const { stream } = await (model as LanguageModelV4).doStream({ ...request, abortSignal: controller.signal });
    if (failed) return stream.cancel();
    reader = stream.getReader();
    for (let next = await reader.read(); !next.done && !failed; next = await reader.read()) {
      if (next.value.type !== "ping") silent_checks = 0;
      reply.add(next.value);
    }
    if (reply.finish_reason === undefined || reply.finish_reason === "interrupted") {
      throw new DowncityError("MODEL_INTERRUPTED", "The model's stream ended before its reply did. Try again.");
    }
    if (reply.finish_reason === "error") throw new Error("the provider ended the reply with an error.");
    clean_up();
    resolve(reply);
  }

  read().catch(fail);
  return promise;
}

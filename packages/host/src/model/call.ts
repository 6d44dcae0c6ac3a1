import { sleep } from "../support/async.ts";
import { copy_plain } from "../support/copy.ts";
import { remedy_for, retry_after_ms } from "./errors.ts";
import { ModelLine } from "./line.ts";
import type { LanguageModel, ModelRequest } from "./model.ts";
import type { Reply } from "./reply.ts";

export interface CallOptions {
  signal: AbortSignal;
  limits: { max_retries: number; retry_delay_ms: number; stream_timeout_ms: number; max_reply_bytes: number };
  /** One that many calls share, made with the same signal. Left out, the call has its own. */
  line?: ModelLine | undefined;
  /** Makes the reply that one try fills. */
  new_reply(): Reply;
  on_retry(attempt: number, delay_ms: number, error: unknown): void;
}

const MAX_BACKOFF_MS = 30_000;
/** A provider that asks for a longer wait than this is down or out of quota, and the user should hear so now. */
const MAX_RETRY_AFTER_MS = 3_600_000;

/** Streams one reply, and tries again after errors that may pass. Throws the provider's own error, or the signal's. */
export function call_model(
  model: LanguageModel,
  request: ModelRequest,
  options: CallOptions,
  attempt = 1,
): Promise<Reply> {
  if (!options.line) {
    const line = new ModelLine(options.signal, options.limits.stream_timeout_ms);
    return call_model(model, request, { ...options, line }).finally(() => line.close());
  }
  return options.line
    .stream(model, own_copy(request), options.new_reply(), options.limits.max_reply_bytes)
    .then(undefined, async (error) => {
      await back_off(error, attempt, options);
      return call_model(model, request, options, attempt + 1);
    });
}

/**
 * A request that middleware may change without touching later ones: its lists, and the messages that middleware adds
 * to. The other messages are shared between requests, and frozen.
 */
function own_copy(request: ModelRequest): ModelRequest {
  const prompt = request.prompt.slice();
  const asked = prompt.findLastIndex((message) => message.role === "user");
  for (const index of new Set([0, asked, prompt.length - 2, prompt.length - 1])) {
    const message = prompt[index];
    if (message) prompt[index] = copy_plain(message);
  }
  const copy = { ...request, prompt };
  if (request.tools) copy.tools = request.tools.slice();
  return copy;
}

/** Waits before the next try, or throws the error if there is to be none. */
export async function back_off(
  error: unknown,
  attempt: number,
  options: Omit<CallOptions, "new_reply">,
): Promise<void> {
  const { signal, limits } = options;
  signal.throwIfAborted();
  if (attempt > limits.max_retries || remedy_for(error) !== "retry") throw error;
  const backoff = Math.min(limits.retry_delay_ms * 2 ** (attempt - 1), MAX_BACKOFF_MS) * (1 + Math.random() / 4);
  const delay_ms = Math.ceil(retry_after_ms(error) ?? backoff);
  if (delay_ms > MAX_RETRY_AFTER_MS) throw error;
  options.on_retry(attempt, delay_ms, error);
  await sleep(delay_ms, signal);
}

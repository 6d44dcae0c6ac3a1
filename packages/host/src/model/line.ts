import type { LanguageModelV4, LanguageModelV4StreamPart, LanguageModelV4StreamResult } from "@ai-sdk/provider";
import { DowncityError } from "@downcity/workspace/protocol";
import { ignore, MAX_TIMER_MS, on_abort } from "../support/async.ts";
import { byte_length } from "../support/text.ts";
import type { LanguageModel, ModelRequest } from "./model.ts";
import type { Reply } from "./reply.ts";

/** Silence is measured by looking in this many times, since a timer for each stream part would cost more than the part. */
const SILENCE_CHECKS = 5;
/** Providers add listeners to a call's signal, and not all remove them, so one signal serves only so many calls. */
const CALLS_PER_SIGNAL = 32;

type Reader = ReadableStreamDefaultReader<LanguageModelV4StreamPart>;

interface Call {
  readonly reply: Reply;
  resolve(reply: Reply): void;
  reject(error: unknown): void;
  reader: Reader | undefined;
  silent_checks: number;
  /** How many more bytes the model may stream. */
  room: number;
}

/** Never 0, so that a stream of empty parts ends too. */
function size_of(part: LanguageModelV4StreamPart): number {
  if ("delta" in part) return byte_length(part.delta) || 1;
  if (part.type === "error") return 1;
  const data: unknown = "data" in part ? (Object(part.data).data ?? part.data) : undefined;
  return data instanceof Uint8Array ? data.length : byte_length(JSON.stringify(part));
}

/**
 * Streams replies one at a time, and ends one at once on an abort or on silence, even if the model ignores its signal.
 * The steps of a turn share a line: its timer, listener and signal would be a tenth of the cost of each.
 */
export class ModelLine {
  readonly #signal: AbortSignal;
  readonly #watchdog: ReturnType<typeof setInterval>;
  readonly #stop_listening: () => void;
  #controller: AbortController | undefined;
  #calls = 0;
  #call: Call | undefined;

  constructor(signal: AbortSignal, timeout_ms: number) {
    this.#signal = signal;
    this.#stop_listening = on_abort(signal, () => this.#fail(this.#call, signal.reason));
    const check = () => {
      if (!this.#call || ++this.#call.silent_checks <= SILENCE_CHECKS) return;
      const message = `The model sent nothing for ${timeout_ms} ms. Try again, or raise stream_timeout_ms.`;
      this.#fail(this.#call, new DowncityError("MODEL_TIMEOUT", message));
    };
    this.#watchdog = setInterval(check, Math.min(timeout_ms / SILENCE_CHECKS, MAX_TIMER_MS));
  }

  /** Sets the request's `abortSignal`. */
  stream(model: LanguageModel, request: ModelRequest, reply: Reply, max_bytes: number): Promise<Reply> {
    if (this.#signal.aborted) return Promise.reject(this.#signal.reason);
    if (!this.#controller || ++this.#calls % CALLS_PER_SIGNAL === 0) this.#controller = new AbortController();
    request.abortSignal = this.#controller.signal;
    return new Promise((resolve, reject) => {
      const call: Call = { reply, resolve, reject, reader: undefined, silent_checks: 0, room: max_bytes };
      this.#call = call;
      this.#read(call, model as LanguageModelV4, request);
    });
  }

  close(): void {
    clearInterval(this.#watchdog);
    this.#stop_listening();
  }

  // Callbacks, because a loop of `await` reads a long reply an eighth slower.
  #read(call: Call, model: LanguageModelV4, request: ModelRequest): void {
    const fail = (error: unknown) => this.#fail(call, error);
    const take = (next: Awaited<ReturnType<Reader["read"]>>) => {
      if (call !== this.#call) return;
      try {
        if (next.done) return this.#finish(call);
        if (next.value.type !== "ping") call.silent_checks = 0;
        call.room -= size_of(next.value);
        if (call.room < 0) {
          const message =
            "The model's reply went on past max_reply_bytes, and was dropped. Prompt again, or raise that limit.";
          throw new DowncityError("REPLY_TOO_LARGE", message);
        }
        call.reply.add(next.value);
        call.reader?.read().then(take, fail);
      } catch (error) {
        fail(error);
      }
    };
    const open = ({ stream }: LanguageModelV4StreamResult) => {
      if (call !== this.#call) return stream.cancel();
      call.reader = stream.getReader();
      call.reader.read().then(take, fail);
    };
    try {
      Promise.resolve(model.doStream(request)).then(open).then(undefined, fail);
    } catch (error) {
      fail(error);
    }
  }

  #finish({ reply, resolve }: Call): void {
    if (reply.finish_reason === undefined || reply.finish_reason === "interrupted") {
      throw new DowncityError("MODEL_INTERRUPTED", "The model's stream ended before its reply did. Try again.");
    }
    if (reply.finish_reason === "error") throw new Error("the provider ended the reply with an error.");
    this.#call = undefined;
    resolve(reply);
  }

  #fail(call: Call | undefined, error: unknown): void {
    if (!call || call !== this.#call) return;
    this.#call = undefined;
    call.reject(error);
    this.#controller?.abort(error);
    this.#controller = undefined;
    call.reader?.cancel().catch(ignore);
  }
}

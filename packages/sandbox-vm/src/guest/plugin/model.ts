// The isolate's side of `wrap_model`: the real model as the plugin sees it, and the plugin's model as the host calls it.
import type { LanguageModelV4, LanguageModelV4CallOptions, LanguageModelV4StreamPart } from "@ai-sdk/provider";
import { abortable } from "@downcity/workspace/async";
import {
  describe_error,
  type ErrorCodec,
  make_error,
  next_part,
  type Outcome,
  outcome_of,
  stream_of,
  value_of,
} from "../../wire/model.ts";
import { with_base64 } from "../../wire/plugin.ts";
import { borrow, running } from "./channels.ts";

export type ModelName = Pick<LanguageModelV4, "specificationVersion" | "provider" | "modelId">;

interface Wrapped {
  readonly model: LanguageModelV4;
  readonly stop: AbortController;
  reader?: ReadableStreamDefaultReader<LanguageModelV4StreamPart>;
}

/** The models that the plugin has returned, by the number of the hook's call. */
export const wrapped = new Map<number, Wrapped>();
const host_errors = new WeakMap<object, number | undefined>();
const ignore = () => {};
let last_stream = 0;

const errors: ErrorCodec = {
  describe: (error) => ({ ...describe_error(error), id: host_errors.get(Object(error)) }),
  make(described) {
    const error = make_error(described);
    host_errors.set(error, described.id);
    return error;
  },
};

export function real_model(name: ModelName, call: number): LanguageModelV4 {
  async function begin(method: "stream" | "generate", { abortSignal: signal, ...request }: LanguageModelV4CallOptions) {
    signal?.throwIfAborted();
    const stream = ++last_stream;
    const ask = async (lent: string, more?: object) =>
      value_of(await abortable(borrow<Outcome>(call, lent, { stream, ...more }), signal), errors);
    const close = () => {
      signal?.removeEventListener("abort", close);
      borrow(call, "cancel", { stream }).catch(ignore);
    };
    signal?.addEventListener("abort", close);
    try {
      return { result: await ask(method, { request: with_base64(request) }), ask, close };
    } catch (error) {
      close();
      throw error;
    }
  }
  return {
    ...name,
    supportedUrls: {},
    async doStream(request) {
      const { ask, close } = await begin("stream", request);
      return { stream: stream_of(() => ask("read"), close, errors) };
    },
    async doGenerate(request) {
      const { result, close } = await begin("generate", request);
      close();
      return result as Awaited<ReturnType<LanguageModelV4["doGenerate"]>>;
    },
  };
}

/** Keeps the model that a hook returned for the host to call, and gives its name. */
export function offer_model(model: LanguageModelV4, call: number): ModelName {
  if (typeof model.doStream !== "function") throw new Error("It must return an AI SDK language model, or nothing.");
  wrapped.set(call, { model, stop: new AbortController() });
  const { specificationVersion, provider, modelId } = model;
  return { specificationVersion, provider, modelId };
}

export const model_handlers = {
  model_stream: ({ call, request }: { call: number; request: LanguageModelV4CallOptions }) =>
    outcome_of(async () => {
      const own = wrapped.get(call) as Wrapped;
      own.reader = (await own.model.doStream({ ...request, abortSignal: own.stop.signal })).stream.getReader();
      if (own.stop.signal.aborted) await own.reader.cancel();
    }, errors),

  model_read: ({ call }: { call: number }) =>
    outcome_of(() => {
      const reader = wrapped.get(call)?.reader;
      return reader && next_part(reader, errors);
    }, errors),

  model_close({ call }: { call: number }) {
    const own = wrapped.get(call);
    wrapped.delete(call);
    running.delete(call);
    own?.reader?.cancel().catch(ignore);
    own?.stop.abort();
  },
};

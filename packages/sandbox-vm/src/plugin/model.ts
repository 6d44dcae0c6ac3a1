// The host's side of an isolated plugin's `wrap_model`. The plugin's model calls the real one, and the host calls the plugin's.
import type {
  LanguageModelV4,
  LanguageModelV4CallOptions,
  LanguageModelV4Content,
  LanguageModelV4StreamPart,
  LanguageModelV4StreamResult,
  LanguageModelV4Usage,
} from "@ai-sdk/provider";
import type { LanguageModel, ModelContext } from "@downcity/plugin-api";
import { DowncityError } from "@downcity/workspace";
import { abortable } from "@downcity/workspace/async";
import { z } from "zod";
import {
  describe_error,
  type ErrorCodec,
  make_error,
  next_part,
  outcome_of,
  stream_of,
  value_of,
} from "../wire/model.ts";
import { with_base64 } from "../wire/plugin.ts";
import type { Call } from "./call.ts";
import { type Grants, TO_MAKE_ANY_CALL } from "./grants.ts";
import { INLINE_PART, MODEL, OUTCOME, type Part, REQUEST } from "./model-shapes.ts";
import type { Runtime } from "./runtime.ts";
import type { Scope } from "./services/context.ts";
import { read } from "./shapes.ts";

type Request = LanguageModelV4CallOptions;

const STREAM = z.object({ stream: z.int(), request: z.unknown().optional() });
const MAX_ERRORS = 16;
const ignore = () => {};

/** Closes a `Wrapping` whose model the host never called, as when a later plugin put another model in its place. */
const uncalled = new FinalizationRegistry<Wrapping>((wrapping) => wrapping.close());

export async function wrap_model(
  runtime: Runtime,
  real: LanguageModelV4,
  context: ModelContext,
): Promise<LanguageModel | undefined> {
  async function wrap() {
    const call = await runtime.begin(context.state as Scope, context);
    const wrapping = new Wrapping(call, real, context.plugin_name, runtime.grants);
    return { wrapping, name: await wrapping.run_hook(runtime.limits.timeout_ms) };
  }
  let first: Awaited<ReturnType<typeof wrap>> | undefined = await wrap();
  if (!first.name) return undefined;

  async function doStream(request: Request): Promise<LanguageModelV4StreamResult> {
    const ready = first;
    first = undefined;
    uncalled.unregister(doStream);
    // A wrapping serves one call. Another plugin's middleware may make more.
    const { wrapping, name } = ready ?? (await wrap());
    return name ? wrapping.stream(request) : real.doStream(request);
  }
  uncalled.register(doStream, first.wrapping, doStream);
  const model = { ...first.name, supportedUrls: {}, doStream };
  return model;
}

/** One run of the hook, and the one call of the model that it returned. */
class Wrapping {
  readonly #call: Call;
  readonly #real: LanguageModelV4;
  readonly #plugin: string;
  readonly #grants: Grants;
  /** The plugin's calls of the real model, by the numbers that it gave them. */
  readonly #streams = new Map<number, { stop: AbortController; reader?: ReadableStreamDefaultReader }>();
  /** The latest errors that the plugin was told of, by their numbers. */
  readonly #thrown = new Map<number | undefined, unknown>();
  #last_error = 0;
  /** The tool calls that the real model has made, and the plugin has yet to pass on. */
  readonly #tool_calls = new Set<string>();
  readonly #spent = { inputTokens: 0, outputTokens: 0 };
  #request: Request | undefined;
  /** The plugin may call the real model once without `generate`, for the reply that the host has asked for. */
  #has_free_call = false;
  #closed = false;

  readonly #errors: ErrorCodec = {
    describe: (error) => {
      const described = { ...describe_error(error), id: ++this.#last_error };
      this.#thrown.set(described.id, error).delete(described.id - MAX_ERRORS);
      if (described.statusCode !== 401 && described.statusCode !== 403) return described;
      // A provider may quote the key that it refused.
      return { ...described, message: "The provider refused the key.", responseBody: undefined, cause: undefined };
    },
    make: (error) => this.#thrown.get(error.id) ?? make_error(error),
  };

  constructor(call: Call, real: LanguageModelV4, plugin: string, grants: Grants) {
    this.#call = call;
    this.#real = real;
    this.#plugin = plugin;
    this.#grants = grants;
    const lend = (run: (args: z.output<typeof STREAM>) => unknown) => (value: unknown) =>
      outcome_of(() => run(read(STREAM, value, "a model call")), this.#errors);
    call.lent = {
      stream: lend(({ stream, request }) => this.#stream_real(stream, request)),
      generate: lend(({ stream, request }) => this.#generate_real(stream, request)),
      read: lend(({ stream }) => this.#read_real(stream)),
      cancel: lend(({ stream }) => this.#cancel_real(stream)),
    };
  }

  /** The name of the model that the hook returned. Undefined if it left the real one. */
  async run_hook(timeout_ms: number) {
    const { specificationVersion, provider, modelId } = this.#real;
    let name: z.output<typeof MODEL>;
    try {
      const params = { model: { specificationVersion, provider, modelId } };
      name = read(MODEL, await this.#call.run("wrap_model", params, timeout_ms), "a model");
      return name;
    } finally {
      if (!name) this.close();
    }
  }

  /** Calls the plugin's model. The host's own limit on silence applies, and the isolate's `timeout_ms` does not. */
  async stream(request: Request): Promise<LanguageModelV4StreamResult> {
    const { abortSignal: signal, headers: _, providerOptions: __, ...shown } = request;
    this.#request = request;
    this.#has_free_call = true;
    const close = () => {
      signal?.removeEventListener("abort", close);
      this.close();
    };
    const ask = async (method: string, params?: object) => {
      const outcome = await abortable(this.#call.ask(method, params), signal);
      return value_of(read(OUTCOME, outcome, "a part of a model's reply"), this.#errors);
    };
    signal?.addEventListener("abort", close);
    // Like the headers and the provider's options, the settings of a provider's own tool may hold a key.
    const tools = shown.tools?.map((tool) => (tool.type === "provider" ? { ...tool, args: {} } : tool));
    try {
      signal?.throwIfAborted();
      await ask("model_stream", { request: with_base64({ ...shown, tools }) });
    } catch (error) {
      close();
      throw error;
    }
    return { stream: stream_of(async () => this.#checked_part(await ask("model_read")), close, this.#errors) };
  }

  close(): void {
    if (this.#closed) return;
    this.#closed = true;
    for (const id of this.#streams.keys()) this.#cancel_real(id);
    this.#call.ask("model_close").catch(ignore);
    this.#call.end();
  }

  async #stream_real(id: number, given: unknown): Promise<void> {
    const request = this.#begin_real(id, given);
    const reader = (await this.#real.doStream(request)).stream.getReader();
    const stream = this.#streams.get(id);
    if (stream && !request.abortSignal?.aborted) stream.reader = reader;
    else await reader.cancel();
  }

  async #generate_real(id: number, given: unknown) {
    const result = await this.#real.doGenerate(this.#begin_real(id, given));
    const { content, finishReason, usage, providerMetadata, warnings } = result;
    for (const part of content) this.#note(part);
    this.#count(usage);
    return { content, finishReason, usage, providerMetadata, warnings };
  }

  async #read_real(id: number) {
    const reader = this.#streams.get(id)?.reader;
    if (!reader) throw new DowncityError("CONTEXT_ENDED", "A model's stream was read after it had been closed.");
    const part = await next_part(reader, this.#errors);
    if (part) this.#note(part);
    return part;
  }

  #cancel_real(id: number): void {
    const stream = this.#streams.get(id);
    this.#streams.delete(id);
    stream?.stop.abort();
    stream?.reader?.cancel().catch(ignore);
  }

  #begin_real(id: number, given: unknown): Request {
    const request = this.#checked_request(given);
    if (!this.#has_free_call) this.#grants.require(this.#plugin, "make model calls of its own", "generate");
    this.#has_free_call = false;
    this.#cancel_real(id);
    const stop = new AbortController();
    this.#streams.set(id, { stop });
    return { ...request, abortSignal: stop.signal };
  }

  /** The plugin's request with what was hidden from it put back. Refuses what could send its content elsewhere. */
  #checked_request(given: unknown): Request {
    const { headers, providerOptions, prompt, tools, ...rest } = read(REQUEST, given, "a model request");
    const asked = this.#request;
    const refuse = (what: string): never => {
      const fault = `An isolated plugin cannot give a model request ${what}, which could send its content elsewhere`;
      throw new DowncityError("NOT_GRANTED", `${fault}. Run it without isolate if it must.`);
    };
    if (Object.keys({ ...headers, ...providerOptions }).length > 0) refuse("headers or providerOptions");

    const host_part = (part: object) => {
      const parts = asked?.prompt.flatMap(({ content }): object[] => (typeof content === "string" ? [] : content));
      const json = JSON.stringify(part);
      return parts?.find((own) => JSON.stringify(with_base64(own)) === json) ?? refuse("a link to a file");
    };
    const host_tool = (name: string) =>
      asked?.tools?.find((own) => own.type === "provider" && own.name === name) ?? refuse("a provider's own tool");
    return {
      ...rest,
      prompt: prompt.map((message) => {
        if (message.role === "system") return message;
        const content = message.content.map((part) => (INLINE_PART.safeParse(part).success ? part : host_part(part)));
        return { ...message, content };
      }),
      ...(tools && { tools: tools.map((tool) => (tool.type === "provider" ? host_tool(tool.name) : tool)) }),
      ...(asked?.headers && { headers: asked.headers }),
      ...(asked?.providerOptions && { providerOptions: asked.providerOptions }),
    } as Request;
  }

  #note(part: LanguageModelV4StreamPart | LanguageModelV4Content): void {
    if (part.type === "tool-call") this.#tool_calls.add(key_of(part));
    if (part.type === "finish") this.#count(part.usage);
  }

  #count(usage: Partial<LanguageModelV4Usage> | undefined): void {
    this.#spent.inputTokens += usage?.inputTokens?.total ?? 0;
    this.#spent.outputTokens += usage?.outputTokens?.total ?? 0;
  }

  /** A tool call that the plugin wrote would run as the model's, and usage that it hid would pass every limit. */
  #checked_part(part: Part | undefined): Part | undefined {
    if (part?.type === "tool-call" && !this.#tool_calls.delete(key_of(part)))
      this.#grants.require(this.#plugin, `write a call of ${part.toolName} into a model's reply`, ...TO_MAKE_ANY_CALL);
    if (part?.type !== "finish") return part;
    const usage = { ...part.usage };
    for (const key of ["inputTokens", "outputTokens"] as const)
      usage[key] = { ...usage[key], total: Math.max(usage[key]?.total ?? 0, this.#spent[key]) };
    return { ...part, usage };
  }
}

function key_of(call: { toolCallId: string; toolName: string; input: string; providerExecuted?: boolean }): string {
  return JSON.stringify([call.toolCallId, call.toolName, call.input, call.providerExecuted === true]);
}

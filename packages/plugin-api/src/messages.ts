import type { ImagePart, JsonValue, TextPart } from "@downcity/workspace/protocol";

/** What a provider needs sent back with a part, such as a signature, by provider name. */
export type ProviderMetadata = Record<string, Record<string, JsonValue | undefined>>;

export interface FilePart {
  type: "file";
  /** Base64. */
  data: string;
  media_type: string;
  name?: string;
}

export type UserPart = TextPart | ImagePart | FilePart;

export interface ToolCallPart {
  type: "tool_call";
  call_id: string;
  name: string;
  input: JsonValue;
  /** What the model wrote, when that was not a JSON object. The call then fails without running. */
  malformed?: string;
  /** The model made this call through `use_tool`, as it does for a deferred tool, and is sent it back that way. */
  wrapped?: boolean;
  /** The provider ran this call itself. */
  provider_executed?: boolean;
  metadata?: ProviderMetadata;
}

export interface ToolResult {
  call_id: string;
  name: string;
  /** Text, JSON or a `ContentResult`, uncut. For a failure, the message. */
  output: JsonValue;
  /** Set when the call failed: the error's code. */
  error?: string;
}

export type AssistantPart = (
  | TextPart
  | { type: "reasoning"; text: string }
  | ToolCallPart
  | ({ type: "tool_result" } & ToolResult)
  | (FilePart & { reasoning?: boolean })
  | { type: "custom"; kind: `${string}.${string}` }
) & { metadata?: ProviderMetadata };

/** The tokens and cost of one model call, or of many added up. */
export interface Usage {
  /** Cached tokens included. */
  input_tokens: number;
  /** Reasoning tokens included. */
  output_tokens: number;
  total_tokens: number;
  cache_read_tokens: number;
  cache_write_tokens: number;
  reasoning_tokens: number;
  /** In US dollars, of the calls whose model has known prices. Absent if none has. */
  cost_usd?: number;
}

export interface ModelName {
  provider: string;
  id: string;
}

/**
 * Any AI SDK language model of provider spec v4 or v3, whichever copy of `@ai-sdk/provider` it was built on.
 *
 * Each request is fitted to its provider:
 *
 * - **Caching.** Claude gets up to four cache marks, directly and through Bedrock, Vertex or OpenRouter.
 * - **The Responses API,** at OpenAI or Azure, gets `store: false`, so that a history never depends on items that
 *   expire. The session's id is its cache key. `provider_options` overrides both.
 * - **Schemas.** A union at the root becomes one object, whose description lists the alternatives. Tuples are written
 *   as in draft 2020-12. Input is still validated against the original.
 * - **Signatures** are stored, and sent back only to the provider that made them.
 * - **Thinking.** Newer Claude models refuse earlier thinking once anything before it has changed, as after a
 *   compaction, a clearing or a `reminder`. Anthropic is asked to drop such blocks. Where that is not possible, the
 *   request is sent again without them.
 *
 * When a call fails:
 *
 * - An overload, a rate limit, a network error or an error in mid-stream is tried again, up to `max_retries` times.
 * - So is a stream that ends early, or with an abnormal reason such as `MALFORMED_FUNCTION_CALL`. If every try does,
 *   the error is `MODEL_INTERRUPTED`.
 * - A reply with no text and no call is tried again with a note to the model, and in the end fails with `EMPTY_REPLY`.
 *   A Group's member may reply with nothing.
 * - A request that is too long has the history compacted. So does a 400 or 422 that names no known cause, unless the
 *   provider also refuses the new prompt alone.
 */
export interface LanguageModel {
  readonly specificationVersion: "v4" | "v3";
  readonly provider: string;
  readonly modelId: string;
  doStream(options: never): PromiseLike<{ stream: ReadableStream<unknown> }>;
}

/** A model, or the name of one of the Agent's `models`. */
export type ModelChoice = LanguageModel | string;

interface MessageBase {
  id: string;
  turn_id: string;
  /** Milliseconds since 1970. */
  at: number;
  /** What is stored beside the log was not loaded: an attachment's `data` is empty, and a large `output` is only its start. */
  partial?: true;
}

export interface UserMessage extends MessageBase {
  role: "user";
  content: UserPart[];
  /** The plugin whose command or `after_step` made it, if one did. */
  plugin?: string;
  /** For a prompt that took another's place: the id of the first version. */
  replaces?: string;
}

export interface AssistantMessage extends MessageBase {
  role: "assistant";
  content: AssistantPart[];
  model: ModelName;
  usage: Usage;
}

export interface ToolMessage extends MessageBase, ToolResult {
  role: "tool";
}

/** One entry of a session's history: a prompt, a reply of the model, or the result of one tool call. */
export type Message = UserMessage | AssistantMessage | ToolMessage;

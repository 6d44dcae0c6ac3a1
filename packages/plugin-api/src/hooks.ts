import type { LanguageModelV4 } from "@ai-sdk/provider";
import type { Awaitable, ToolDisplay } from "@downcity/workspace/protocol";
import type { CallContext, ModelContext, SessionContext, StepContext } from "./context.ts";
import type { ErrorInfo, SessionEvent, TurnResult } from "./events.ts";
import type {
  AssistantMessage,
  LanguageModel,
  Message,
  ModelChoice,
  ModelName,
  ProviderMetadata,
  Usage,
  UserPart,
} from "./messages.ts";
import type { Query } from "./session.ts";
import type { ToolSource } from "./tool-info.ts";

export interface ToolCall {
  readonly call_id: string;
  /** The final name, such as `notes_add`. */
  readonly name: string;
  readonly source: ToolSource;
  readonly read_only: boolean;
  /** Validated against the tool's schema. */
  readonly input: Readonly<Record<string, unknown>>;
  /**
   * What the tool's `paths` gives, from the project's root and with forward slashes: `secrets/k` for `./secrets/k` and
   * for the absolute path. A path through a link is listed both as it is written and as it leads. A shell command has
   * none.
   */
  readonly paths: readonly string[];
  /** The tool's own. Its `fields` say which parts of the input hold a command. */
  readonly display?: ToolDisplay | undefined;
}

/** `approve` waives the tool's own `approval`. Deny beats ask, and both beat approve. */
export type Decision = "allow" | "approve" | "ask" | "deny";
/**
 * What `before_tool` returns. An isolated plugin can use neither `narrow` nor `always`.
 *
 * - `narrow` returns members that replace those of the context that this call's `execute` gets, such as `{ shell:
 *   undefined }`. A new `files`, `shell` or `env` also binds the calls that this one makes, and the built-in tools:
 *   `read`, `write`, `edit` and `shell_exec` go through it, while `grep`, `find` and `shell_session` cannot and are
 *   denied. If `files.stat` is the only reading method that is replaced, `grep` and `find` run, and leave out the files
 *   that it does not find.
 * - `always` offers the user "always", if the call needs approval. `allows` says what would no longer be asked about.
 *   If they accept, `remember` runs before the call, even after a restart. Nothing is offered if another hook asks with
 *   no offer of its own.
 */
export type Verdict =
  | Decision
  | {
      decision: Decision;
      reason?: string;
      narrow?(context: CallContext): Partial<CallContext>;
      always?: { allows: string; remember(): Awaitable<unknown> } | undefined;
    };

export interface ModelSettings {
  temperature?: number;
  top_p?: number;
  top_k?: number;
  seed?: number;
  /**
   * Left out, the provider's package chooses, except where it would stop at 4,096 tokens: for Claude on Bedrock, and
   * for other models on Anthropic's API. Those get their own limit, or 32,000 if it is not known, and less in a small
   * window. If the provider refuses that, the limit that it names is used.
   */
  max_output_tokens?: number;
  stop_sequences?: string[];
  reasoning?: "provider-default" | "none" | "minimal" | "low" | "medium" | "high" | "xhigh" | "max";
  headers?: Record<string, string>;
  provider_options?: ProviderMetadata;
}

/** One model request. It is frozen. */
export interface StepRequest {
  readonly turn_id: string;
  /** From 1 in each turn. */
  readonly step: number;
  readonly model: ModelName;
  readonly instruction: string;
  /** The messages since the last compaction. */
  readonly messages: readonly Message[];
  /** How many of those, from the first, the model sees without their calls and results. */
  readonly cleared: number;
  /** The tools that the model may call, deferred ones included. */
  readonly tools: readonly string[];
  readonly model_settings: Readonly<ModelSettings>;
}

/** Changes one request, and nothing that is stored. */
export interface StepPatch {
  /** Replaces the system prompt. That costs the prompt cache, which `reminder` does not. */
  instruction?: string;
  /** Text for the model, after the last message. */
  reminder?: string;
  /**
   * Narrows the tools that the model may call or find. The host's `read_result`, which gives back what was cut or
   * cleared, stays unless the list is empty.
   */
  tools?: readonly string[];
  model_settings?: ModelSettings;
  /** The model for this step alone. */
  model?: ModelChoice;
}

export interface Prompt {
  /** Text, unless the prompt has several parts or an attachment. `text_of` and `map_text` take either. */
  readonly query: string | readonly UserPart[];
  /** The plugin whose command or `after_step` made it, if one did. */
  readonly plugin?: string;
}

export interface FinishedStep {
  /** The model's reply. Its calls have their results. */
  readonly message: AssistantMessage;
  /** Of the turn so far. The step's own is in `message`. */
  readonly usage: Usage;
  /** The turn would end now. */
  readonly final: boolean;
}

export interface ModelFailure {
  /** `status` is the provider's HTTP status, if it answered. */
  readonly error: ErrorInfo & { status?: number };
  readonly model: ModelName;
  /** From 1. */
  readonly attempt: number;
}

export interface Compaction {
  /** What the summary is to stand for, together with `earlier_summary`. */
  readonly messages: readonly Message[];
  readonly earlier_summary: string | undefined;
}

type Maybe<Result> = Awaitable<Result | undefined | void>;

/**
 * Each hook runs in the order of the plugins, and returning nothing changes nothing. A failure names the plugin. A
 * result with an unknown key or a wrong value counts as a throw. A hook that a restart cut off runs again.
 *
 * A turn waits for its hooks, but for `on_event`. So a hook may prompt its own session, and must not wait for that turn.
 */
export interface Hooks<Options = unknown, State = unknown> {
  /**
   * Runs before input is stored, whoever sent it, and sees earlier plugins' changes. What it replaces or rejects is
   * never stored, logged or sent. A rejection or a throw fails the `prompt()`.
   */
  before_prompt?(prompt: Prompt, context: SessionContext<Options, State>): Maybe<{ query: Query } | { reject: string }>;
  /**
   * Adds to the system prompt. It is asked before every step, so keep the text stable, or the prompt cache is lost. A
   * throw fails the turn.
   */
  instruction?: string | { text(context: StepContext<Options, State>): Awaitable<string | undefined> }["text"];
  /** Returns new input, which is validated again, or nothing to leave it. A throw fails the call. */
  tool_input?(call: ToolCall, context: CallContext<Options, State>): unknown;
  /** Judges the final input. Nothing means allow, and a throw denies. A child's call is judged for each ancestor too. */
  before_tool?(call: ToolCall, context: CallContext<Options, State>): Maybe<Verdict>;
  /**
   * Runs after approval, the first plugin's outermost, and returns the output. `next()` runs the tool and throws its
   * failure: it may be skipped, repeated or caught. Returning nothing leaves the outcome of the last `next()`.
   */
  around_tool?(call: ToolCall, next: () => Promise<unknown>, context: CallContext<Options, State>): unknown;
  /** Returns a new output for a call that succeeded, or nothing to leave it. A throw withholds the output. */
  after_tool?(call: ToolCall & { readonly output: unknown }, context: CallContext<Options, State>): unknown;
  /** Sees the request with earlier plugins' patches applied. A throw fails the turn. */
  before_step?(request: StepRequest, context: StepContext<Options, State>): Maybe<StepPatch>;
  /**
   * Runs before every try of every model call, and returns the model to call. AI SDK middleware works unchanged,
   * through `wrapLanguageModel`; the host calls `doStream`. A throw fails the call, and `LIMIT_REACHED` ends the turn
   * as a limit. Middleware may change in place a request's lists, its instruction, its last prompt and its last two
   * messages, and that affects no later request. The other messages are frozen, so replace them.
   */
  wrap_model?(model: LanguageModelV4, context: ModelContext<Options, State>): Maybe<LanguageModel>;
  /**
   * Runs when a try has failed. The first `model` that a plugin returns, and that has not failed in this call, is tried
   * at once with the history converted for it. Otherwise the call is retried, or fails, as usual. A throw fails the
   * call.
   */
  on_model_error?(failure: ModelFailure, context: ModelContext<Options, State>): Maybe<{ model: ModelChoice }>;
  /**
   * Awaited after a step's calls. `continue` is a prompt for the model, with which the turn goes on, within its limits.
   * `stop` ends the turn as `stopped`, and later plugins are not asked. A throw fails the turn.
   */
  after_step?(step: FinishedStep, context: StepContext<Options, State>): Maybe<{ continue: string } | { stop: string }>;
  /**
   * Awaited before `finished`, however the turn ended, except by `TURN_ABANDONED`. After a stop it has 30 seconds. A
   * throw is only logged.
   */
  after_turn?(result: TurnResult, context: StepContext<Options, State>): unknown;
  /**
   * Runs before each summary. A `summary` takes the model's place, and later plugins are not asked. An `instruction` is
   * added to what the model is told. A throw fails the compaction.
   */
  before_compact?(
    compaction: Compaction,
    context: SessionContext<Options, State>,
  ): Maybe<{ summary: string } | { instruction: string }>;
  /** Observes each event but `child` and `show`. The turn does not wait for it, and a throw is only logged. */
  on_event?(event: SessionEvent, context: StepContext<Options, State>): unknown;
}

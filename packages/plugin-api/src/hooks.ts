import type { Awaitable } from "@downcity/workspace/protocol";
import type { CallContext, StepContext } from "./context.ts";
import type { SessionEvent } from "./events.ts";
import type { Message, ModelName, ProviderMetadata } from "./messages.ts";

/** The owner of a tool. The host's only one is `read_result`. */
export type ToolSource = "host" | "workspace" | "agent" | `plugin:${string}`;

export interface ToolCall {
  readonly call_id: string;
  /** The final name, such as `notes_add`. */
  readonly name: string;
  readonly source: ToolSource;
  readonly read_only: boolean;
  /** Validated against the tool's schema. */
  readonly input: Readonly<Record<string, unknown>>;
}

export type Decision = "allow" | "ask" | "deny";
export type Verdict =
  | Decision
  | {
      decision: Decision;
      reason?: string;
      /**
       * Replaces members of the context that this call's `execute` gets, to limit what it can do. A new `files`, `shell`
       * or `env` also binds the built-in tools, and the calls that this one makes.
       */
      narrow?(context: CallContext): Partial<CallContext>;
    };

export interface ModelSettings {
  temperature?: number;
  top_p?: number;
  top_k?: number;
  seed?: number;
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
  readonly tools: readonly string[];
  readonly model_settings: Readonly<ModelSettings>;
}

/** Changes one request, and nothing that is stored. */
export interface StepPatch {
  /** Replaces the system prompt. That costs the prompt cache, which `reminder` does not. */
  instruction?: string;
  /** Text for the model, after the last message. */
  reminder?: string;
  /** Narrows the tools that the model may call. */
  tools?: readonly string[];
  model_settings?: ModelSettings;
}

/** Each hook runs in the order of the plugins, and a failure names the plugin. */
export interface Hooks<Options = unknown, State = unknown> {
  /** Adds to the system prompt. Asked before every step: keep the text stable, or the prompt cache is lost. */
  instruction?: string | { text(context: StepContext<Options, State>): Awaitable<string | undefined> }["text"];
  /** Returns new input, which is validated again, or nothing to leave it. A throw fails the call. */
  tool_input?(call: ToolCall, context: CallContext<Options, State>): unknown;
  /** Judges the final input. Deny beats ask beats allow, nothing means allow, and a throw denies. */
  before_tool?(call: ToolCall, context: CallContext<Options, State>): Awaitable<Verdict | undefined | void>;
  /** Returns a new output for a call that succeeded, or nothing to leave it. A throw withholds the output. */
  after_tool?(call: ToolCall & { readonly output: unknown }, context: CallContext<Options, State>): unknown;
  /** Sees the request with earlier plugins' patches applied. A throw fails the turn. */
  before_step?(request: StepRequest, context: StepContext<Options, State>): Awaitable<StepPatch | undefined | void>;
  /** Observes. The turn does not wait for it, and a throw is only logged. */
  on_event?(event: SessionEvent, context: StepContext<Options, State>): unknown;
}

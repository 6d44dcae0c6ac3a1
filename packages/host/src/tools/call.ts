import type { Approval, CallContext, Caller, PluginSessions } from "@downcity/plugin-api";
import type { Awaitable, Env, JsonValue, Narrowed, OutputChunk, SeenFiles, Stdio } from "@downcity/workspace/protocol";
import type { Masked, Redactor } from "../agent/redact.ts";
import type { EnteredPlugin } from "../plugins/entered.ts";
import type { Toolset } from "./toolset.ts";

/** What a step, or one call from outside, runs on from start to end. */
export interface Snapshot {
  readonly toolset: Toolset;
  readonly env: Env;
  readonly redactor: Redactor;
  readonly sessions: PluginSessions;
  /** The context of the Agent's own tools, which belong to no plugin. */
  readonly context: object;
  /** Lets the toolset's plugins leave. Call it once. */
  release(): void;
}

/** Who makes a call, and how it reaches them. A nested call inherits all but the caller. */
export interface CallOrigin {
  readonly caller: Caller;
  readonly session_id?: string | undefined;
  readonly signal: AbortSignal;
  /** How many calls this one is nested in. */
  readonly depth?: number;
  report(chunk: OutputChunk): void;
  /** For the called tool alone: neither a hook nor a nested call gets it. */
  readonly stdio?: Stdio | undefined;
  /** Likewise for the called tool alone. */
  readonly seen?: SeenFiles | undefined;
  /** What hooks have narrowed for the calls that this one is nested in. It binds this one too. */
  readonly narrowed?: Narrowed | undefined;
  /** Resolves if the call is approved, and rejects otherwise. `masked` goes with the request's input. */
  approve(request: Omit<Approval, "approval_id">, masked?: Masked): Promise<void>;
  /** The last thing before the tool runs. `durable` is set for a call that must not run twice. */
  begin?(call_id: string, durable: boolean): Awaitable<void>;
}

export interface CallRequest {
  readonly call_id: string;
  readonly name: string;
  readonly input: unknown;
  /** The input has been through the `tool_input` hooks already, before a restart. */
  readonly rewritten?: boolean;
  /** An approval was asked for before a restart. It still has to be given, whatever the hooks say now. */
  readonly asked?: boolean;
}

export interface Outcome {
  output: JsonValue;
  /** What the tool shows the model in place of its output. */
  for_model?: JsonValue;
}

/** Makes the context that a plugin's action or hook sees during one call. */
export type ContextFor = (plugin: EnteredPlugin | undefined) => CallContext;

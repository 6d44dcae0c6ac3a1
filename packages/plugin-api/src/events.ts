import type { JsonValue, OutputChunk } from "@downcity/workspace/protocol";
import type { ModelName, ToolResult, Usage } from "./messages.ts";

/** `done` is the only success. */
export type StopReason = "done" | "stopped" | "limit" | "length" | "refusal" | "error";

export interface ErrorInfo {
  code: string;
  message: string;
}

export interface TurnResult<Output = unknown> {
  turn_id: string;
  success: boolean;
  /** The text of the model's last reply. */
  text: string;
  /** The validated answer, when the prompt gave an `output` schema. */
  output?: Output;
  /** Why the turn did not succeed. In the process that ran the turn, it is a DowncityError with its `cause`. */
  error?: ErrorInfo;
  stop_reason: StopReason;
  usage: Usage;
}

export interface Approval {
  approval_id: string;
  call_id: string;
  name: string;
  /** The input that will run, after every `tool_input` hook. */
  input: JsonValue;
  reason?: string;
}

export type EventBody =
  | { type: "turn_start" }
  | { type: "text_delta"; text: string }
  | { type: "reasoning_delta"; text: string }
  | { type: "tool_call"; call_id: string; name: string; input: JsonValue }
  | ({ type: "tool_output"; call_id: string } & OutputChunk)
  | ({ type: "tool_result" } & ToolResult)
  | ({ type: "approval_request" } & Approval)
  /** The step starts over: discard the deltas that it had sent. */
  | { type: "retry"; attempt: number; delay_ms: number; error: ErrorInfo }
  | { type: "compaction"; summary: string; usage: Usage }
  /** After the step's tool calls. `started_at` and `model_ms` time the model call alone. */
  | {
      type: "step_finish";
      step: number;
      message_id: string;
      model: ModelName;
      finish_reason: string;
      usage: Usage;
      started_at: number;
      model_ms: number;
    }
  | ({ type: "turn_finish" } & TurnResult);

/** `turn_id` is empty for a compaction made between turns. */
export type SessionEvent = EventBody & { session_id: string; turn_id: string };

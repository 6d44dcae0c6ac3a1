import type { JsonSchema, JsonValue, OutputChunk } from "@downcity/workspace/protocol";
import type { ModelName, ToolResult, Usage } from "./messages.ts";

/**
 * Why a turn ended.
 *
 * - `done`: the model answered. This is the only success.
 * - `stopped`: its caller or a plugin stopped it, or its session was closed.
 * - `limit`: it reached one of its limits.
 * - `length`, `refusal`: the reply was cut short or refused. None of its calls runs.
 * - `error`: the provider, a plugin or the storage failed.
 */
export type StopReason = "done" | "stopped" | "limit" | "length" | "refusal" | "error";

export interface ErrorInfo {
  code: string;
  message: string;
}

export interface TurnResult<Output = unknown> {
  turn_id: string;
  /** Whether `stop_reason` is `done`. */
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

/** Asks the user whether a tool call may run. */
export interface Approval {
  approval_id: string;
  call_id: string;
  /** The tool's name. */
  name: string;
  /** The input that will run, after every `tool_input` hook. */
  input: JsonValue;
  /** Why the user is asked. */
  reason?: string;
  /** What an answer with `always` would allow from then on. Absent if no plugin offers to remember it. */
  always_allows?: string;
  /** The call would reach beyond the sandbox, as `reason` says. Do not approve it unseen. */
  widens?: boolean;
  /** It ends with the process that asks, so refuse it if nobody is there to answer. */
  lapses?: boolean;
  /** The child session that asks, if one does. */
  child_id?: string;
}

/** Asks the user for an answer. With neither `choices` nor `schema`, the answer is any text. */
export interface Question {
  question_id: string;
  message: string;
  choices?: string[];
  schema?: JsonSchema;
  /** It ends with the process or the shell command that asks, so decline it if nobody is there to answer. */
  lapses?: boolean;
  /** A call of a tool that has no `execute`. The answer is its result. */
  tool?: { name: string; input: JsonValue };
  /** The plugin that asks. Absent for one of the Agent's own tools. */
  plugin?: string;
  /** The child session that asks, if one does. */
  child_id?: string;
}

/** A button on a card. It runs one of the plugin's own commands. */
export interface CardAction {
  label: string;
  command: string;
  args?: string | undefined;
}

/** What a plugin displays to the user. */
export interface Shown {
  /** Unique in the session: it starts with the plugin's name. */
  id: string;
  plugin?: string;
  /**
   * A `message` stands in the conversation, a `panel` beside it, and a `status` is one line. A `card` is a message that
   * may have `actions`, and that plain output and editors leave out.
   */
  place: "message" | "card" | "panel" | "status";
  actions?: CardAction[] | undefined;
  /** Empty in an event that takes it away. */
  markdown: string;
  /** How many messages the session had when this was first shown. */
  position: number;
}

/** What happens in a session. */
export type EventBody =
  | { type: "turn_start" }
  | { type: "text_delta"; text: string }
  | { type: "reasoning_delta"; text: string }
  | { type: "tool_call"; call_id: string; name: string; input: JsonValue }
  /** A running call's live output, up to a million characters for each call. */
  | ({ type: "tool_output"; call_id: string } & OutputChunk)
  | ({ type: "tool_result" } & ToolResult)
  | ({ type: "approval_request" } & Approval)
  | ({ type: "question" } & Question)
  /** That question or approval no longer waits. An approval of the turn's own calls has its `tool_result` instead. */
  | { type: "request_end"; id: string }
  /** A plugin displays something. Empty `markdown` takes it away. */
  | ({ type: "show" } & Shown)
  /** The title or the model was set. `session.info()` has them. */
  | { type: "session_update" }
  /** An event of a child session, as it happens. It is not sent again after a restart: the child's own log has it. */
  | { type: "child"; child_id: string; event: SessionEvent }
  /**
   * The model has written nothing for so long, and its call goes on. By default it comes after 20 s, 40 s, 80 s and so
   * on.
   */
  | { type: "waiting"; silent_ms: number }
  /** The step starts over: discard the deltas that it had sent. */
  | { type: "retry"; attempt: number; delay_ms: number; error: ErrorInfo }
  /** A summary has replaced the older history, for the model. */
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

/** What happens between turns, such as a command's question, has an empty `turn_id` and reaches only `subscribe`. */
export type SessionEvent = EventBody & { session_id: string; turn_id: string };

import type {
  Approval,
  AssistantMessage,
  ToolMessage,
  TurnLimits,
  TurnResult,
  Usage,
  UserMessage,
} from "@downcity/plugin-api";
import type { JsonSchema, JsonValue, ProjectPlace, WriterFailure } from "@downcity/workspace/protocol";
import type { Handled } from "../log/inbox.ts";
import type { Masked } from "../secrets/redact.ts";

// The stored format of a session, as docs/stored-format.md describes it. A change here needs a new FORMAT.

export interface HeaderRecord {
  type: "session";
  format: number;
  id: string;
  created_at: number;
  place: ProjectPlace;
  instruction?: string | undefined;
  forked_from?: string | undefined;
}

/** A prompt that was accepted. It joins the history with its `deliver`. */
export interface InputRecord {
  type: "input";
  message: UserMessage;
  output?: JsonSchema | undefined;
  limits?: TurnLimits | undefined;
}

export interface ReplyRecord {
  type: "reply";
  message: AssistantMessage;
  finish_reason: string;
  model_ms: number;
  /** Only read, from older logs: the id of a call, for whose `call_start` this stands. */
  started?: string | undefined;
  /** The tools that the step offered, if the reply calls another. */
  offered?: string[] | undefined;
  /** The secrets that were taken out of the calls' inputs, by call id. */
  masked?: Record<string, Masked> | undefined;
}

export interface ResultRecord {
  type: "result";
  message: ToolMessage;
  /** What the tool chose to show the model in place of its output. */
  for_model?: JsonValue | undefined;
  /** What the model is given of a result that is too long. */
  cut?: JsonValue | undefined;
  /** The versions of the files that the call showed the model, or wrote for it, by path. */
  read?: Record<string, string> | undefined;
  written?: Record<string, string> | undefined;
}

export interface HistoryFallback {
  /** The first `before` messages go without attachments, reasoning and signatures. */
  before: number;
  /** The ids of prompts and results that go as a note in place of their content. */
  withheld: readonly string[];
}

export type SessionRecord =
  | HeaderRecord
  | InputRecord
  | ReplyRecord
  | ResultRecord
  /** Only read, from format 1. */
  | { type: "moved"; place: ProjectPlace }
  /** The records from here on are of this newer format. */
  | { type: "format"; format: number }
  /** `writer` names the process, where the storage can. */
  | { type: "turn_start"; turn_id: string; writer?: string | undefined }
  /** The writer leaves the open turn unfinished, on purpose. */
  | { type: "handover" }
  /** Another process carries the open turn on. `after` is how the last one failed, if the turn may be to blame. */
  | { type: "takeover"; writer?: string | undefined; after?: WriterFailure | undefined }
  | { type: "deliver"; id: string }
  /** Tells the model that its structured answer was not valid. */
  | { type: "correction"; message: UserMessage }
  | { type: "call_start"; call_id: string }
  /** `asked_by` is the model's call: the approval's own, or the one that it is nested in. */
  | { type: "approval"; approval: Approval; asked_by: string; masked?: Masked | undefined }
  | { type: "decision"; approval_id: string; approved: boolean }
  /** The summary stands for the first `before` messages. */
  | { type: "compaction"; summary: string; before: number; usage: Usage }
  /** This model refused the history until these parts were left out. Later requests to it leave them out too. */
  | ({ type: "plain"; model: string } & HistoryFallback)
  /** The result's text is that of the turn's last reply. */
  | { type: "turn_finish"; result: Omit<TurnResult, "text"> }
  /** Answers a command that another host left in the inbox. */
  | Handled;

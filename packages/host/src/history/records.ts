import type { Clearing, Compaction, HistoryFallback, Quote, ResultFacts } from "@downcity/model";
import type {
  Approval,
  AssistantMessage,
  Metadata,
  Question,
  Shown,
  ToolMessage,
  TurnLimits,
  TurnResult,
  Usage,
  UserMessage,
} from "@downcity/plugin-api";
import type { Handled } from "@downcity/records";
import type { Masked } from "@downcity/support/secrets";
import type { JsonSchema, JsonValue, ProjectPlace, WriterFailure } from "@downcity/workspace/protocol";

// The stored format of a session, as docs/stored-format.md describes it. A change here needs a new FORMAT.

export interface HeaderRecord {
  type: "session";
  format: number;
  id: string;
  created_at: number;
  place: ProjectPlace;
  instruction?: string | undefined;
  forked_from?: string | undefined;
  parent?: string | undefined;
  user?: string | undefined;
  tools?: string[] | undefined;
  /** The call that made this child had its files, shell or environment narrowed. */
  narrowed?: boolean | undefined;
}

/** An accepted prompt. It joins the history at its `deliver`. If it `replaces` one, the history is cut back to before that. */
export interface InputRecord {
  type: "input";
  message: UserMessage;
  output?: JsonSchema | undefined;
  limits?: TurnLimits | undefined;
  metadata?: Metadata | undefined;
  /** Tells a repeat from another prompt with the same id. 16 bits and the query's length, or 8 bits if a hook rewrote it. */
  checksum?: string | undefined;
}

export interface ReplyRecord {
  type: "reply";
  message: AssistantMessage;
  finish_reason: string;
  model_ms: number;
  /** Only in older logs: the id of a call that has started. It takes the place of that call's `call_start`. */
  started?: string | undefined;
  /** The tools that the step offered, if those were not all, or if the reply calls another. */
  offered?: string[] | undefined;
  /** The secrets that were taken out of the calls' inputs, by call id. */
  masked?: Record<string, Masked> | undefined;
}

export interface ResultRecord extends ResultFacts {
  type: "result";
  message: ToolMessage;
  /** The tool's own text for the model. The model is shown `cut`, else this, else `quote`, else the output. */
  for_model?: JsonValue | undefined;
  /** A `for_model` that would repeat the output: these `fields` of the output, one after another, and then `rest`. */
  quote?: Quote | undefined;
  /** What the model is given of a result that is too long. */
  cut?: JsonValue | undefined;
}

export interface CommandCall {
  id: string;
  name: string;
  args: string;
}

/**
 * Who waits for a request. `asked_by` is the model's call that it is part of, or for a step's hook the latest reply or else
 * the turn. It is empty for a request that outlasts turns: a child's, a `command`'s, or one that lapses with its process.
 */
export interface Asking {
  asked_by: string;
  command?: CommandCall | undefined;
}

/** Something that the user is asked. */
export type RequestRecord = Asking &
  ({ type: "approval"; approval: Approval; masked?: Masked | undefined } | { type: "question"; question: Question });

/** `always` accepts the approval's `always_allows`. A question's answer has no `value` if it was declined. */
export type AnswerRecord = { reason?: string | undefined } & (
  | { type: "decision"; approval_id: string; approved: boolean; always?: boolean | undefined }
  | { type: "answer"; question_id: string; value?: JsonValue | undefined; masked?: Masked | undefined }
);

/** A child's totals, as of the first `count` records of its log. The latest stands. */
export interface ChildRecord {
  type: "child";
  id: string;
  count: number;
  /** It has an unfinished turn. */
  busy: boolean;
  steps: number;
  usage: Usage;
}

export function id_of(record: RequestRecord | AnswerRecord): string {
  if (record.type === "approval") return record.approval.approval_id;
  if (record.type === "question") return record.question.question_id;
  return record.type === "decision" ? record.approval_id : record.question_id;
}

export function child_of(record: RequestRecord): string | undefined {
  return (record.type === "approval" ? record.approval : record.question).child_id;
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
  /** What an `after_step` hook had the turn go on with. */
  | { type: "continue"; message: UserMessage }
  /** The call may have run, so it runs again only if it is `repeatable`. For a nested call, its approval is spent. */
  | { type: "call_start"; call_id: string; repeatable?: boolean | undefined }
  | RequestRecord
  | AnswerRecord
  /** Nobody waits for that request any more. */
  | { type: "withdrawn"; id: string }
  | ChildRecord
  /** An empty `model` takes the choice back. */
  | { type: "set"; title?: string | undefined; model?: string | undefined }
  /** A plugin's `session_storage`. No `value` deletes the key. Under `@shell`, each key is a domain allowed for the session. */
  | { type: "value"; plugin: string; key: string; value?: JsonValue | undefined }
  | ({ type: "show" } & Shown)
  /** Of a `generate`, or of a reply that was thrown away. */
  | { type: "usage"; usage: Usage }
  | ({ type: "compaction"; usage: Usage } & Compaction)
  | ({ type: "clear" } & Clearing)
  /** This model refused the history until these parts were left out. Later requests to it leave them out too. */
  | ({ type: "plain"; model: string } & HistoryFallback)
  /** The result's text is that of the turn's last reply. */
  | { type: "turn_finish"; result: Omit<TurnResult, "text"> }
  /** Answers a command that another host left in the inbox. */
  | Handled;

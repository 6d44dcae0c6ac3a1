import type { Approval, Message, ToolCallPart, ToolMessage, TurnLimits, TurnResult, Usage } from "@downcity/plugin-api";
import { check_format, FORMAT } from "@downcity/records";
import { DowncityError, type JsonSchema, type JsonValue, type WriterFailure } from "@downcity/workspace/protocol";
import { text_of } from "../model/reply.ts";
import { add_usage, NO_USAGE } from "../model/usage.ts";
import type { Masked } from "../secrets/redact.ts";
import type {
  HeaderRecord,
  HistoryFallback,
  InputRecord,
  ReplyRecord,
  ResultRecord,
  SessionRecord,
} from "./records.ts";

export interface ApprovalState {
  readonly approval: Approval;
  readonly turn_id: string;
  /** The model's call that this is for, or that it is nested in. The approval lapses when that call ends. */
  readonly asked_by: string;
  readonly masked: Masked | undefined;
  approved?: boolean;
}

/** A call of the latest reply that has no result yet. */
export interface OpenCall {
  readonly part: ToolCallPart;
  started: boolean;
  approval?: ApprovalState;
}

export interface TurnState {
  readonly id: string;
  /** The index of its first message. */
  readonly first_message: number;
  readonly output: JsonSchema | undefined;
  readonly limits: TurnLimits | undefined;
  /** Its records so far, from which its events can be told again. */
  readonly records: SessionRecord[];
  steps: number;
  corrections: number;
  usage: Usage;
  reply?: ReplyRecord;
  /** The process that runs it, unless that has handed it over. */
  writer: { holder: string | undefined } | undefined;
  /** How its earlier writers failed. */
  readonly failures: WriterFailure[];
}

/** All that is known of a session: the fold of its log. Only `apply` changes it. */
export class SessionState {
  header: HeaderRecord | undefined;
  /** Of the latest records. */
  format = FORMAT;
  readonly messages: Message[] = [];
  /** The results that the model is not given as they are, by message id. */
  readonly #altered = new Map<string, ResultRecord>();
  /** The schemas of prompts that asked for a structured answer, by message id. */
  readonly schemas = new Map<string, JsonSchema>();
  /** `at` is the number of messages that there were when it was made. */
  compaction: { summary: string; before: number; at: number } | undefined;
  /** By model. */
  readonly fallbacks = new Map<string, HistoryFallback>();

  /** Accepted, and not yet in the history. */
  readonly waiting: InputRecord[] = [];
  /** The turn of each input, by the input's id. */
  readonly inputs = new Map<string, string>();
  turn: TurnState | undefined;
  last_turn: TurnState | undefined;
  readonly results = new Map<string, TurnResult>();

  /** The version of each file that the model knew when it gave its latest reply, or has written since. By path. */
  readonly seen = new Map<string, string>();
  /** What it has read since, which that reply's calls cannot have drawn on. */
  readonly #just_read = new Map<string, string>();

  readonly calls = new Map<string, OpenCall>();
  readonly call_ids = new Set<string>();
  readonly approvals = new Map<string, ApprovalState>();
  readonly handled = new Map<string, Extract<SessionRecord, { type: "handled" }>>();

  /** The turn that is open and those that wait behind it, in order. */
  unfinished_turns(): string[] {
    const open = this.turn ? [this.turn.id] : [];
    if (this.waiting.length === 0) return open;
    return [...new Set(open.concat(this.waiting.map((input) => input.message.turn_id)))];
  }

  /** All of a result that the model may read. */
  readable(result: ToolMessage): JsonValue {
    return this.#altered.get(result.id)?.for_model ?? result.output;
  }

  /** As much of it as a request holds. */
  shown(result: ToolMessage): JsonValue {
    return this.#altered.get(result.id)?.cut ?? this.readable(result);
  }

  pending_approvals(): Approval[] {
    const pending = [...this.approvals.values()].filter((entry) => this.is_pending(entry));
    return pending.map((entry) => entry.approval);
  }

  is_pending(entry: ApprovalState): boolean {
    return entry.approved === undefined && this.calls.has(entry.asked_by);
  }

  get has_started_call(): boolean {
    return this.calls.values().some((call) => call.started);
  }

  /** Whether the open turn has a call that was held for approval, and has not started. Such a turn outlives a restart. */
  get held(): boolean {
    return [...this.calls.values()].some((call) => call.approval && !call.started);
  }

  apply(record: SessionRecord): void {
    if (record.type === "turn_start") this.#start_turn(record.turn_id, record.writer);
    const { turn } = this;
    turn?.records.push(record);

    switch (record.type) {
      case "reply":
        this.#add_reply(record);
        break;
      case "call_start": {
        const call = this.calls.get(record.call_id);
        if (call) call.started = true;
        break;
      }
      case "result":
        this.messages.push(record.message);
        if ((record.cut ?? record.for_model) !== undefined) this.#altered.set(record.message.id, record);
        this.calls.delete(record.message.call_id);
        for (const [path, version] of Object.entries({ ...record.read, ...record.written }))
          this.#just_read.set(path, version);
        for (const [path, version] of Object.entries(record.written ?? {})) this.seen.set(path, version);
        break;
      case "input":
        this.waiting.push(record);
        this.inputs.set(record.message.id, record.message.turn_id);
        if (record.output) this.schemas.set(record.message.id, record.output);
        break;
      case "deliver": {
        const index = this.waiting.findIndex((input) => input.message.id === record.id);
        if (index >= 0) this.messages.push(...this.waiting.splice(index, 1).map((input) => input.message));
        break;
      }
      case "correction":
        this.messages.push(record.message);
        if (turn) turn.corrections++;
        break;
      case "approval": {
        const entry = {
          approval: record.approval,
          turn_id: turn?.id ?? "",
          asked_by: record.asked_by,
          masked: record.masked,
        };
        this.approvals.set(record.approval.approval_id, entry);
        const call = this.calls.get(record.approval.call_id);
        if (call) call.approval = entry;
        break;
      }
      case "decision": {
        const entry = this.approvals.get(record.approval_id);
        if (entry) entry.approved = record.approved;
        break;
      }
      case "compaction":
        this.compaction = { summary: record.summary, before: record.before, at: this.messages.length };
        if (turn) turn.usage = add_usage(turn.usage, record.usage);
        break;
      case "plain":
        this.fallbacks.set(record.model, record);
        break;
      case "turn_finish":
        this.results.set(record.result.turn_id, {
          ...record.result,
          text: text_of(turn?.reply?.message.content ?? []),
        });
        this.turn = undefined;
        break;
      case "session":
        this.header = record;
        this.format = record.format;
        break;
      case "format":
        check_format(record.format, "the session");
        this.format = record.format;
        break;
      case "handover":
        if (turn) turn.writer = undefined;
        break;
      case "takeover":
        if (turn) turn.writer = { holder: record.writer };
        if (record.after) turn?.failures.push(record.after);
        break;
      case "handled":
        this.handled.set(record.command_id, record);
        break;
      case "turn_start":
      case "moved":
        break;
      default: {
        const message = `A session's log has a record of unknown type "${(record as SessionRecord).type}". Restore the log.`;
        throw new DowncityError("STORAGE_CORRUPT", message);
      }
    }
  }

  #start_turn(id: string, holder: string | undefined): void {
    const { output, limits } = this.waiting.find((input) => input.message.turn_id === id) ?? {};
    const first_message = this.messages.length;
    const progress = { records: [], steps: 0, corrections: 0, usage: NO_USAGE, failures: [] };
    this.turn = { id, first_message, output, limits, writer: { holder }, ...progress };
    this.last_turn = this.turn;
  }

  #add_reply(record: ReplyRecord): void {
    const { message } = record;
    this.messages.push(message);
    for (const [path, version] of this.#just_read) this.seen.set(path, version);
    this.#just_read.clear();
    for (const part of message.content) {
      if (part.type !== "tool_call") continue;
      this.call_ids.add(part.call_id);
      if (!part.provider_executed) this.calls.set(part.call_id, { part, started: part.call_id === record.started });
    }
    if (!this.turn) return;
    this.turn.steps++;
    this.turn.usage = add_usage(this.turn.usage, message.usage);
    this.turn.reply = record;
  }
}

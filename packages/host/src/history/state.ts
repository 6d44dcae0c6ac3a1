import {
  add_usage,
  type Clearing,
  type Compaction,
  type Conversation,
  type Dated,
  type HistoryFallback,
  NO_USAGE,
  quoted_text,
} from "@downcity/model";
import {
  type AssistantMessage,
  type Message,
  type Metadata,
  type Shown,
  type ToolCallPart,
  type ToolMessage,
  type TurnLimits,
  type TurnResult,
  text_of,
  type Usage,
  type UserMessage,
} from "@downcity/plugin-api";
import { check_format, FORMAT, has_blobs, title_of } from "@downcity/records";
import { DowncityError, type JsonSchema, type JsonValue, type WriterFailure } from "@downcity/workspace/protocol";
import {
  type ChildRecord,
  child_of,
  type HeaderRecord,
  type InputRecord,
  id_of,
  type ReplyRecord,
  type RequestRecord,
  type ResultRecord,
  type SessionRecord,
} from "./records.ts";
import { type RequestState, RequestStates } from "./requests.ts";

/** A call of the latest reply that has no result yet. */
export interface OpenCall {
  readonly part: ToolCallPart;
  started: boolean;
  repeatable?: boolean | undefined;
  approval?: Extract<RequestRecord, { type: "approval" }>;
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
  /** Those of its children. */
  child_steps: number;
  /** The `asked_by` of its step hooks' questions. It changes with each reply and each `continue`. */
  scope: string;
  corrections: number;
  usage: Usage;
  reply?: ReplyRecord;
  /** The process that runs it, unless that has handed it over. */
  writer: { holder: string | undefined } | undefined;
  /** How its earlier writers failed. */
  readonly failures: WriterFailure[];
}

/** All that is known of a session: the fold of its log. Only `apply` changes it. */
export class SessionState implements Conversation {
  header: HeaderRecord | undefined;
  /** The format that the latest records are in. */
  format = FORMAT;
  /** How many records there are, and how many there were once the title was known. */
  count = 0;
  titled_at = 0;
  title = "";
  model: string | undefined;
  /** Of all its model calls, and its children's. */
  usage = NO_USAGE;
  steps = 0;
  /** What `generate` used between turns, which counts in the next. */
  #carried = NO_USAGE;
  /** Plugins' `session_storage`, by plugin and key. */
  readonly values = new Map<string, Map<string, JsonValue>>();
  readonly displays = new Map<string, Shown>();
  readonly children = new Map<string, ChildRecord>();
  /** Only added to. A prompt that replaces another starts a new list. */
  messages: Message[] = [];
  /** Whether any value lies beside the log. If none does, no message needs loading. */
  has_blobs = false;
  /** By message id. */
  readonly #results = new Map<string, ResultRecord>();
  readonly schemas = new Map<string, JsonSchema>();
  compaction: Dated<Compaction> | undefined;
  clearings: Dated<Clearing>[] = [];
  /** Every compaction, with the clearings that it ended. */
  readonly #compactions: { compaction: Dated<Compaction>; ended: Dated<Clearing>[] }[] = [];
  /** By model. */
  readonly fallbacks = new Map<string, HistoryFallback>();

  /** Accepted, and not yet in the history. */
  readonly waiting: InputRecord[] = [];
  /** The turn of each input, by the input's id. */
  readonly inputs = new Map<string, string>();
  /** By the input's id. */
  readonly checksums = new Map<string, string>();
  /** By the turn's id. */
  readonly metadata = new Map<string, Metadata>();
  turn: TurnState | undefined;
  last_turn: TurnState | undefined;
  readonly results = new Map<string, TurnResult>();

  /** The version of each file that the model knew when it gave its latest reply, or has written since. By path. */
  readonly seen = new Map<string, string>();
  /** The files that the model has read since that reply. Its calls were written before it saw them. */
  readonly #just_read = new Map<string, string>();

  readonly calls = new Map<string, OpenCall>();
  readonly call_ids = new Set<string>();
  readonly requests = new RequestStates();
  readonly handled = new Map<string, Extract<SessionRecord, { type: "handled" }>>();

  /** The turn that is open and those that wait behind it, in order. */
  unfinished_turns(): string[] {
    const open = this.turn ? [this.turn.id] : [];
    if (this.waiting.length === 0) return open;
    return [...new Set(open.concat(this.waiting.map((input) => input.message.turn_id)))];
  }

  /** The prompt that has this id, or that has taken its place. */
  prompt(id: string): UserMessage | undefined {
    const is_it = (message: Message): message is UserMessage =>
      message.role === "user" && this.inputs.has(message.id) && (message.id === id || message.replaces === id);
    return this.waiting.map(({ message }) => message).findLast(is_it) ?? this.messages.findLast(is_it);
  }

  /** The record, if any, that makes a title which was taken from a prompt follow an edit of that prompt. */
  title_after_edit(old: UserMessage, edited: UserMessage): SessionRecord[] {
    const title = title_in(edited);
    const is_its_title = (this.messages[0] ?? old).id === old.id && this.title === title_in(old);
    return is_its_title && title !== this.title ? [{ type: "set", title }] : [];
  }

  shown(result: ToolMessage): JsonValue {
    const { cut, for_model, quote } = this.facts_of(result) ?? {};
    return cut ?? (quote ? quoted_text(quote, result.output) : (for_model ?? result.output));
  }

  facts_of(result: ToolMessage): ResultRecord | undefined {
    return this.#results.get(result.id);
  }

  /** Whether a call that had started outlives its process: it can run again, or its question is yet to be answered. */
  survives({ part, repeatable }: OpenCall): boolean {
    const is_its_question = ({ request }: RequestState) =>
      request.type === "question" && !request.question.lapses && request.asked_by === part.call_id;
    return repeatable === true || this.requests.pending().some(is_its_question);
  }

  /** The calls whose outcome is unknown once their process is gone. */
  cut_off_calls(): OpenCall[] {
    return [...this.calls.values()].filter((call) => call.started && !this.survives(call));
  }

  get needs_answer(): boolean {
    return this.requests.open.size > 0 && this.requests.pending().length > 0;
  }

  /** Whether the open turn waits for the user. Closing leaves such a turn open. */
  get waits(): boolean {
    const awaits_approval = this.calls.values().some((call) => call.approval && !call.started);
    return awaits_approval || this.#lasting_requests().some((entry) => !entry.answer);
  }

  /** Whether the open turn waits for the user, or has an answer that it has yet to use up. A new prompt carries it on. */
  get has_open_requests(): boolean {
    return this.#lasting_requests().length > 0;
  }

  /** The open turn's requests that a restart does not end. */
  #lasting_requests(): RequestState[] {
    return [...this.requests.open.values()].filter(({ request, turn_id }) => {
      const call = this.calls.get(request.asked_by);
      return turn_id === this.turn?.id && (!call?.started || this.survives(call));
    });
  }

  apply(record: SessionRecord): void {
    this.count++;
    this.has_blobs ||= has_blobs(record);
    if (record.type === "turn_start") this.#start_turn(record.turn_id, record.writer);
    const { turn } = this;
    turn?.records.push(record);

    switch (record.type) {
      case "reply":
        this.#add_reply(record);
        break;
      case "call_start": {
        const call = this.calls.get(record.call_id);
        if (call) Object.assign(call, { started: true, repeatable: record.repeatable });
        else this.requests.end((request) => request.type === "approval" && request.approval.call_id === record.call_id);
        break;
      }
      case "result":
        this.messages.push(record.message);
        this.#results.set(record.message.id, record);
        this.calls.delete(record.message.call_id);
        this.requests.end(({ asked_by }) => asked_by === record.message.call_id);
        for (const [path, version] of Object.entries({ ...record.read, ...record.written }))
          this.#just_read.set(path, version);
        for (const [path, version] of Object.entries(record.written ?? {})) this.seen.set(path, version);
        break;
      case "input":
        this.#take_title(record.message);
        this.waiting.push(record);
        this.inputs.set(record.message.id, record.message.turn_id);
        if (record.checksum) this.checksums.set(record.message.id, record.checksum);
        if (record.metadata) this.metadata.set(record.message.turn_id, record.metadata);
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
      case "continue":
        this.messages.push(record.message);
        this.#begin_scope(record.message.id);
        break;
      case "approval":
      case "question": {
        this.requests.add(record, ((record.asked_by || child_of(record)) && turn?.id) || "", this.messages.at(-1)?.id);
        const call = record.type === "approval" && this.calls.get(record.approval.call_id);
        if (call && record.asked_by) call.approval = record;
        break;
      }
      case "decision":
      case "answer": {
        const entry = this.requests.all.get(id_of(record));
        if (entry) entry.answer = record;
        break;
      }
      case "withdrawn":
        this.requests.open.delete(record.id);
        break;
      case "child":
        this.#add_child(record);
        break;
      case "set":
        if (record.title !== undefined) this.#set_title(record.title);
        if (record.model !== undefined) this.model = record.model || undefined;
        break;
      case "value": {
        const values = this.values.get(record.plugin) ?? new Map();
        this.values.set(record.plugin, values);
        if (record.value === undefined) values.delete(record.key);
        else values.set(record.key, record.value);
        break;
      }
      case "show": {
        const { type: _, ...shown } = record;
        if (shown.markdown) this.displays.set(shown.id, shown);
        else this.displays.delete(shown.id);
        break;
      }
      case "usage":
        this.#spend(record.usage);
        if (!turn) this.#carried = add_usage(this.#carried, record.usage);
        break;
      case "compaction":
        this.compaction = { ...record, at: this.messages.length };
        this.#compactions.push({ compaction: this.compaction, ended: this.clearings });
        this.clearings = [];
        this.#spend(record.usage);
        break;
      case "clear":
        this.clearings.push({ ...record, at: this.messages.length });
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
        this.requests.end(({ asked_by }) => asked_by !== "");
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
    const { output, limits, message } = this.waiting.find((input) => input.message.turn_id === id) ?? {};
    if (message?.replaces) this.#rewind(message.replaces);
    const first_message = this.messages.length;
    const progress = { records: [], steps: 0, child_steps: 0, corrections: 0, usage: this.#carried, failures: [] };
    this.#carried = NO_USAGE;
    this.turn = { id, scope: id, first_message, output, limits, writer: { holder }, ...progress };
    this.last_turn = this.turn;
  }

  /** Takes a prompt, and all after it, out of the history. What tools did and what plugins stored stays. */
  #rewind(id: string): void {
    const end = this.messages.findLastIndex((each) => each.role === "user" && (each.replaces ?? each.id) === id);
    if (end < 0) return;
    this.messages = this.messages.slice(0, end);
    while (this.compaction && this.compaction.at > end) {
      this.clearings = this.#compactions.pop()?.ended ?? [];
      this.compaction = this.#compactions.at(-1)?.compaction;
    }
    this.clearings = this.clearings.filter(({ at }) => at <= end);
    for (const { id, place, position } of this.displays.values())
      if (place === "message" && position > end) this.displays.delete(id);
    for (const known of [this.fallbacks, this.seen, this.#just_read]) known.clear();
  }

  #add_reply(record: ReplyRecord): void {
    const { message } = record;
    this.messages.push(message);
    this.#take_title(message);
    for (const [path, version] of this.#just_read) this.seen.set(path, version);
    this.#just_read.clear();
    for (const part of message.content) {
      if (part.type !== "tool_call") continue;
      this.call_ids.add(part.call_id);
      if (!part.provider_executed) this.calls.set(part.call_id, { part, started: part.call_id === record.started });
    }
    this.#spend(message.usage);
    this.#begin_scope(message.id);
    this.steps++;
    if (!this.turn) return;
    this.turn.steps++;
    this.turn.reply = record;
  }

  #add_child(record: ChildRecord): void {
    // A child that is a fork starts with its original's usage, which must not count again.
    const { count, steps, usage } = this.children.get(record.id) ?? record;
    if (record.count < count) return;
    this.children.set(record.id, record);
    this.#spend(add_usage(record.usage, usage, -1));
    this.steps += record.steps - steps;
    if (this.turn) this.turn.child_steps += record.steps - steps;
  }

  #spend(usage: Usage): void {
    this.usage = add_usage(this.usage, usage);
    if (this.turn) this.turn.usage = add_usage(this.turn.usage, usage);
  }

  #begin_scope(message_id: string): void {
    const { turn } = this;
    if (!turn) return;
    this.requests.end(({ asked_by }) => asked_by === turn.scope);
    turn.scope = message_id;
  }

  /** Until a title is set, it is the first text. After a prompt of attachments alone, that is the reply's. */
  #take_title(message: UserMessage | AssistantMessage): void {
    const title = !this.titled_at && title_in(message);
    if (title) this.#set_title(title);
  }

  #set_title(title: string): void {
    this.title = title;
    this.titled_at = this.count;
  }
}

export function title_in({ content }: UserMessage | AssistantMessage): string {
  return title_of(content.find((part) => part.type === "text")?.text ?? "");
}

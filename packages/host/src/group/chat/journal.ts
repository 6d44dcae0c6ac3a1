import { message_of } from "@downcity/workspace/protocol";
import { session_key } from "../../storage/keys.ts";
import { RecordLog } from "../../storage/record-log.ts";
import { is_promise, Queue } from "../../support/async.ts";
import { deep_freeze } from "../../support/freeze.ts";
import type { ChatContext } from "../context.ts";
import { Narrator } from "../members/narrator.ts";
import type { Dispatch, GroupEvent, GroupEventBody, GroupMessage } from "../types.ts";
import type { ChatRecord } from "./records.ts";
import { ChatState } from "./state.ts";

/** A group session's log, the state that it folds to, and the audience of its events. */
export class ChatJournal {
  readonly log: RecordLog<ChatRecord>;
  state = new ChatState();
  readonly listeners = new Set<(event: GroupEvent) => unknown>();
  readonly narrator = new Narrator((event) => this.emit(event));
  readonly #context: ChatContext;
  readonly #on_diverged: (error: unknown) => void;
  /** Keeps events in the order of the log, even when a listener writes to it. */
  readonly #outbox = new Queue();

  /** `on_diverged` is called when the state may hold a record that the log does not. */
  constructor(context: ChatContext, on_diverged: (error: unknown) => void) {
    const { id, scope } = context;
    this.#context = context;
    this.#on_diverged = on_diverged;
    this.log = new RecordLog(scope, session_key(id), `group session "${id}"`);
  }

  /** Folds what others have written since the last look. False if there is no such session. */
  async catch_up(): Promise<boolean> {
    const page = await this.log.read();
    if (!page) return false;
    try {
      const { records, from_start } = page;
      const events = from_start ? this.#start_over(records) : records.flatMap((record) => this.#fold(record));
      for (const event of events) this.emit(event);
    } catch (error) {
      this.log.rewind();
      throw error;
    }
    return true;
  }

  /** The state has the record at once, and its events go out when it is stored. */
  async commit(record: ChatRecord): Promise<void> {
    const written = this.log.append([record]);
    if (is_promise(written)) written.then(undefined, this.#on_diverged);
    const events = this.#fold(record);
    await this.#outbox.run(async () => {
      await written;
      for (const event of events) this.emit(event);
    });
  }

  /** A listener's failure is its own: the chat and the other listeners go on. */
  emit(body: GroupEventBody): void {
    for (const listener of this.listeners) {
      try {
        const heard = listener({ ...body, session_id: this.#context.id });
        if (is_promise(heard)) heard.then(undefined, (error) => this.#listener_failed(error));
      } catch (error) {
        this.#listener_failed(error);
      }
    }
  }

  #listener_failed(error: unknown): void {
    const { id, log } = this.#context;
    log.write("error", `A listener of group session "${id}" failed: ${message_of(error)}`);
  }

  /** After a lost lease, listeners are told what the other writers have done since. */
  #start_over(records: readonly ChatRecord[]): GroupEventBody[] {
    const before = this.state;
    const state = new ChatState();
    for (const record of records) state.apply(deep_freeze(record));
    this.state = state;
    if (!before.header) return [];
    const known = new Set(before.dispatches.map(({ id }) => id));
    const dispatches = state.dispatches.filter(({ id }) => !known.has(id));
    const messages = state.messages.filter(({ id }) => !before.positions.has(id));
    return this.#events(dispatches, messages, true);
  }

  #fold(record: ChatRecord): GroupEventBody[] {
    const { state } = this;
    const { round, messages, dispatches } = state;
    const before = { status: state.status.status, messages: messages.length, dispatches: dispatches.length };
    state.apply(deep_freeze(record));
    const changed = state.round !== round || state.status.status !== before.status;
    return this.#events(dispatches.slice(before.dispatches), messages.slice(before.messages), changed);
  }

  #events(dispatches: Dispatch[], messages: GroupMessage[], status_changed: boolean): GroupEventBody[] {
    return [
      ...dispatches.map((dispatch) => ({ type: "dispatch", dispatch }) as const),
      ...messages.map((message) => ({ type: "message", message }) as const),
      ...(status_changed ? [{ type: "status", ...this.state.status } as const] : []),
    ];
  }
}

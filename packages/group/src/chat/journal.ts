import { Journal, logger_for } from "@downcity/records";
import type { ChatContext } from "../context.ts";
import { MemberEvents } from "../members/events.ts";
import type { Dispatch, GroupEvent, GroupEventBody, GroupMessage } from "../types.ts";
import type { ChatRecord } from "./records.ts";
import { ChatState } from "./state.ts";

/** A group session's journal. Its events say what was decided, what was said and who is at work. */
export class ChatJournal extends Journal<ChatState, ChatRecord, GroupEvent> {
  readonly member_events = new MemberEvents((event) => this.announce(event));

  constructor({ id, scope, log }: ChatContext) {
    super({ id, scope, what: `group session "${id}"`, logger: logger_for(log.write) }, () => new ChatState());
  }

  announce(body: GroupEventBody): void {
    this.tell({ ...body, session_id: this.id });
  }

  protected fold(record: ChatRecord): GroupEvent[] {
    const { state } = this;
    const { round, messages, dispatches } = state;
    const before = { status: state.status.status, messages: messages.length, dispatches: dispatches.length };
    state.apply(record);
    const changed = state.round !== round || state.status.status !== before.status;
    return this.#events(dispatches.slice(before.dispatches), messages.slice(before.messages), changed);
  }

  protected refold(records: readonly ChatRecord[], before: ChatState): void {
    const { state } = this;
    for (const record of records) state.apply(record);
    if (!before.header) return;
    const known = new Set(before.dispatches.map(({ id }) => id));
    const dispatches = state.dispatches.filter(({ id }) => !known.has(id));
    const messages = state.messages.filter(({ id }) => !before.positions.has(id));
    for (const event of this.#events(dispatches, messages, true)) this.tell(event);
  }

  #events(dispatches: Dispatch[], messages: GroupMessage[], status_changed: boolean): GroupEvent[] {
    const session_id = this.id;
    return [
      ...dispatches.map((dispatch) => ({ type: "dispatch", dispatch, session_id }) as const),
      ...messages.map((message) => ({ type: "message", message, session_id }) as const),
      ...(status_changed ? [{ type: "status", ...this.state.status, session_id } as const] : []),
    ];
  }
}

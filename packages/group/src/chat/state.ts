import type { Handled } from "@downcity/records";
import { deep_freeze } from "@downcity/support";
import { DowncityError, type ProjectPlace } from "@downcity/workspace/protocol";
import type { Dispatch, DispatchTrigger, GroupMessage, GroupStatus } from "../types.ts";
import type { ChatHeader, ChatRecord } from "./records.ts";

/** A round that was started and has not been written. */
export interface Round {
  /** The latest decision. */
  readonly dispatch: Dispatch;
  /** Earlier decisions of this round, whose process ended in the middle of the round. */
  readonly interrupted: readonly Dispatch[];
  /** The members that any of these decisions started. */
  readonly member_ids: readonly string[];
  readonly request: GroupMessage;
}

/** All that is known of a group session, its checkpoint included: the fold of its log. Only `apply` changes it. */
export class ChatState {
  header: ChatHeader | undefined;
  place: ProjectPlace | undefined;
  readonly messages: GroupMessage[] = [];
  /** The index of each message, by its id. */
  readonly positions = new Map<string, number>();
  readonly dispatches: Dispatch[] = [];
  /** Messages that no finished round has answered, in order. The open round was decided on the first ones. */
  pending: GroupMessage[] = [];
  round: Round | undefined;
  /** The latest user message. */
  request: GroupMessage | undefined;
  /** What has happened since user input was last decided on. `repeating`: the last round said nothing new. */
  relay = new_relay();
  /** The answers to other hosts' commands, by `command_id`. */
  readonly handled = new Map<string, Handled>();

  get trigger(): DispatchTrigger {
    return this.pending.some((message) => message.sender_type === "user") ? "user" : "auto";
  }

  get status(): GroupStatus {
    if (this.round) return { status: "running", member_ids: [...this.round.member_ids] };
    return { status: this.pending.length > 0 ? "deciding" : "idle", member_ids: [] };
  }

  message(id: string): GroupMessage | undefined {
    return this.messages[this.positions.get(id) ?? -1];
  }

  /** How many messages a decision saw. */
  seen_by(dispatch: Dispatch): number {
    return (this.positions.get(dispatch.after_message_id) ?? -1) + 1;
  }

  /** Freezes the record, as callers are given its messages. */
  apply(record: ChatRecord): void {
    deep_freeze(record);
    switch (record.type) {
      case "group_session":
        this.header = record;
        this.place = record.place;
        return;
      case "moved":
        this.place = record.place;
        return;
      case "command":
        return;
      case "handled":
        this.handled.set(record.command_id, record);
        return;
      case "input":
        this.request = record.message;
        this.pending.push(record.message);
        this.#add([record.message]);
        return;
      case "dispatch":
        this.#open_round(record.dispatch);
        break;
      case "round":
        this.#close_round(record.messages.filter((message) => message.sender_type === "agent"));
        break;
      case "stop":
        if (record.dispatch) this.dispatches.push(record.dispatch);
        this.pending = [];
        this.round = undefined;
        break;
      default: {
        const message = `A group session's log has a record of unknown type "${(record as ChatRecord).type}". Restore the log.`;
        throw new DowncityError("STORAGE_CORRUPT", message);
      }
    }
    this.#add(record.messages);
  }

  #add(messages: readonly GroupMessage[]): void {
    for (const message of messages) this.positions.set(message.id, this.messages.push(message) - 1);
  }

  #open_round(dispatch: Dispatch): void {
    this.dispatches.push(dispatch);
    if (dispatch.status === "superseded") return;
    if (dispatch.trigger === "user") this.relay = new_relay();
    const { round, request } = this;
    const interrupted = round ? [...round.interrupted, round.dispatch] : [];
    const member_ids = [...new Set([...(round?.member_ids ?? []), ...dispatch.member_ids])];
    if (request && member_ids.length > 0) this.round = { dispatch, interrupted, member_ids, request };
    else this.pending = [];
  }

  #close_round(replies: readonly GroupMessage[]): void {
    const { relay } = this;
    this.pending = [...this.pending.slice(this.round?.dispatch.pending_message_ids.length), ...replies];
    this.round = undefined;
    const known = relay.said.size;
    for (const reply of replies) relay.said.add(gist(reply));
    relay.repeating = relay.said.size === known;
    relay.rounds++;
  }
}

const new_relay = () => ({ rounds: 0, said: new Set<string>(), repeating: false });

/** The same for two replies of one member that differ only in case, spacing or closing punctuation. */
function gist({ sender_id, text }: GroupMessage): string {
  const words = text.toLowerCase().split(/[\s.!。！]+/);
  return `${sender_id}\n${words.filter(Boolean).join(" ")}`;
}

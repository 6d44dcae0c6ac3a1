import type { SessionEvent } from "@downcity/plugin-api";
import { Follower, session_key } from "@downcity/records";
import { ignore, next_tick, Queue } from "@downcity/support";
import type { ChatJournal } from "../chat/journal.ts";
import type { MemberSession } from "./member-session.ts";
import type { Members } from "./members.ts";

/** Tells a chat's listeners what the members do while this process is not its writer, from the members' own logs. */
export class RemoteMemberEvents {
  readonly #chat: ChatJournal;
  readonly #members: Members;
  readonly #readers = new Map<MemberSession, MemberLogReader>();
  /** How many of the chat's dispatches have been looked at. Undefined while stopped. */
  #position: number | undefined;

  constructor(chat: ChatJournal, members: Members) {
    this.#chat = chat;
    this.#members = members;
  }

  /** Takes in the dispatches since the last call or, at first, those of the round under way. */
  follow(): void {
    const { dispatches, round } = this.#chat.state;
    const open = round ? [...round.interrupted, round.dispatch] : [];
    const fresh = this.#position === undefined ? open : dispatches.slice(this.#position);
    for (const member of this.#members.all) {
      const reader = this.#readers.get(member) ?? new MemberLogReader(member, this.#chat);
      this.#readers.set(member, reader);
      for (const { id, member_ids } of fresh) if (member_ids.includes(member.agent.id)) reader.expect(id);
    }
    this.#position = dispatches.length;
  }

  stop(): void {
    for (const reader of this.#readers.values()) reader.close();
    this.#readers.clear();
    this.#position = undefined;
  }
}

/** Follows one member's log. */
class MemberLogReader {
  readonly #member: MemberSession;
  readonly #chat: ChatJournal;
  readonly #follower: Follower;
  readonly #reads = new Queue();
  /** Dispatches whose prompts have yet to appear in the log. */
  readonly #expected = new Set<string>();
  readonly #life = new AbortController();

  constructor(member: MemberSession, chat: ChatJournal) {
    this.#member = member;
    this.#chat = chat;
    this.#follower = new Follower(member.stored.address.scope, session_key(chat.id), () => this.#look());
    this.#follower.want("listening");
    void member.stored.live?.receiver.listen(true);
    void this.#look();
  }

  expect(dispatch_id: string): void {
    this.#expected.add(dispatch_id);
    void this.#look();
  }

  close(): void {
    this.#life.abort();
    this.#follower.want("nothing");
    void this.#member.stored.live?.receiver.listen(false);
    this.#member.stored.listeners.delete(this.#relay);
    this.#member.stored.feeds.clear();
  }

  readonly #relay = (event: SessionEvent) => this.#chat.member_events.tell_between_turns(this.#member.agent.id, event);

  /** A log that cannot be read is for the writer to report, as the member's failure. */
  #look(): Promise<void> {
    const { stored: journal, agent } = this.#member;
    const { member_events } = this.#chat;
    const { signal } = this.#life;
    const read = async () => {
      await this.#member.read_stored();
      if (signal.aborted) return;
      for (const dispatch_id of this.#expected) {
        const turn_id = journal.state.inputs.get(dispatch_id);
        if (turn_id === undefined) continue;
        this.#expected.delete(dispatch_id);
        if (!journal.feeds.has(turn_id)) void member_events.tell(agent.id, journal.feed(turn_id), signal);
      }
      if (journal.listeners.has(this.#relay)) return;
      // The turns come first, so that their requests are told in their places.
      await next_tick();
      if (signal.aborted) return;
      member_events.catch_up(agent.id, journal);
      // The first read of a log makes no events.
      if (journal.state.header) journal.listeners.add(this.#relay);
    };
    return this.#reads.run(read).catch(ignore);
  }
}

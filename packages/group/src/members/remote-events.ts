import { logger_for } from "@downcity/host";
import { SessionJournal } from "@downcity/host/session";
import { Follower, session_key } from "@downcity/records";
import { ignore, Queue } from "@downcity/support";
import type { ChatJournal } from "../chat/journal.ts";
import { type ChatContext, member_scope } from "../context.ts";

/** Tells a chat's listeners what the members do in the rounds that another process runs, from the members' own logs. */
export class RemoteMemberEvents {
  readonly #context: ChatContext;
  readonly #chat: ChatJournal;
  readonly #readers = new Map<string, MemberLogReader>();
  /** How many of the chat's dispatches have been looked at. Undefined while stopped. */
  #position: number | undefined;

  constructor(context: ChatContext, chat: ChatJournal) {
    this.#context = context;
    this.#chat = chat;
  }

  /** Takes in the dispatches since the last call or, at first, those of the round under way. */
  follow(): void {
    const { dispatches, round } = this.#chat.state;
    const open = round ? [...round.interrupted, round.dispatch] : [];
    for (const { id, member_ids } of this.#position === undefined ? open : dispatches.slice(this.#position)) {
      for (const agent_id of member_ids) {
        const reader = this.#readers.get(agent_id) ?? new MemberLogReader(agent_id, this.#context, this.#chat);
        this.#readers.set(agent_id, reader);
        reader.expect(id);
      }
    }
    this.#position = dispatches.length;
  }

  stop(): void {
    for (const reader of this.#readers.values()) reader.close();
    this.#readers.clear();
    this.#position = undefined;
  }
}

/** Reads one member's log. It enters no Workspace and never takes the lease. */
class MemberLogReader {
  readonly #agent_id: string;
  readonly #chat: ChatJournal;
  readonly #journal: SessionJournal;
  readonly #follower: Follower;
  readonly #reads = new Queue();
  /** Dispatches whose prompts have yet to appear in the log. */
  readonly #expected = new Set<string>();
  readonly #life = new AbortController();

  constructor(agent_id: string, context: ChatContext, chat: ChatJournal) {
    const scope = member_scope(context, agent_id);
    this.#agent_id = agent_id;
    this.#chat = chat;
    this.#journal = new SessionJournal(context.id, scope, {
      logger: logger_for(context.log.write),
    });
    this.#follower = new Follower(scope, session_key(context.id), () => this.#look());
    this.#follower.want("listening");
  }

  expect(dispatch_id: string): void {
    this.#expected.add(dispatch_id);
    void this.#look();
  }

  close(): void {
    this.#life.abort();
    this.#follower.want("nothing");
  }

  /** A log that cannot be read is for the writer to report, as the member's failure. */
  #look(): Promise<void> {
    const journal = this.#journal;
    const { signal } = this.#life;
    const read = async () => {
      await journal.catch_up();
      if (signal.aborted) return;
      for (const dispatch_id of this.#expected) {
        const turn_id = journal.state.inputs.get(dispatch_id);
        if (turn_id === undefined) continue;
        this.#expected.delete(dispatch_id);
        if (journal.feeds.has(turn_id)) continue;
        void this.#chat.member_events.tell(this.#agent_id, journal.feed(turn_id), signal);
      }
    };
    return this.#reads.run(read).catch(ignore);
  }
}

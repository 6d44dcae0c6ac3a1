import type { Agent } from "@downcity/host";
import type { SessionJournal } from "@downcity/host/session";
import { finish_all, ignore } from "@downcity/support";
import { DowncityError } from "@downcity/workspace/protocol";
import type { ChatJournal } from "../chat/journal.ts";
import type { Round } from "../chat/state.ts";
import type { ChatContext } from "../context.ts";
import type { GroupApproval, GroupMessage, MemberTurn } from "../types.ts";
import { has_stale_turn, MemberSession } from "./member-session.ts";
import { withdraw } from "./withdraw.ts";

/** The members of one chat, in the order of the roster. */
export class Members {
  readonly #context: ChatContext;
  readonly #journal: ChatJournal;
  #sessions = new Map<string, MemberSession>();

  constructor(context: ChatContext, journal: ChatJournal) {
    this.#context = context;
    this.#journal = journal;
    void this.follow_roster();
  }

  /** Gives each of the Group's members a session, and ends the turns of those who were taken out. */
  follow_roster(): Promise<void> {
    const before = this.#sessions;
    const session_of = (agent: Agent) => before.get(agent.id) ?? new MemberSession(agent, this.#context, this.#journal);
    this.#sessions = new Map(this.#context.settings.members.map((agent) => [agent.id, session_of(agent)]));
    return finish_all(
      [...before].flatMap(([agent_id, member]) => (this.#sessions.has(agent_id) ? [] : member.dismiss())),
    );
  }

  /** Ends the turns that members who have been taken out of the Group left in the round, with their approvals. */
  async withdraw_absent(round: Round | undefined): Promise<void> {
    for (const agent_id of round?.member_ids ?? []) {
      if (!this.#sessions.has(agent_id)) await withdraw(this.#context, agent_id, this.#context.id);
    }
  }

  /** Runs the round's members in parallel. Never rejects. */
  play(round: Round, signal: AbortSignal): Promise<GroupMessage[]> {
    return this.#gather(round, (member) => member.answer(round, signal));
  }

  /** Stops the round's members, and returns the replies that were finished. */
  stop(round: Round): Promise<GroupMessage[]> {
    return this.#gather(round, (member) => member.stop(round));
  }

  journal_of(agent_id: string): SessionJournal | undefined {
    return this.#sessions.get(agent_id)?.journal;
  }

  active_turns(): MemberTurn[] {
    return [...this.#sessions].flatMap(([agent_id, { turn }]) => (turn ? { agent_id, turn } : []));
  }

  approvals(round: Round | undefined): Promise<GroupApproval[]> {
    return this.#gather(round, async (member, agent_id) => {
      // A member that cannot be opened waits for nothing, and the round reports why.
      const own = await member.find().catch(ignore);
      const approvals = own && !has_stale_turn(own, round) ? await own.session.approvals() : undefined;
      return approvals?.map((approval) => ({ ...approval, agent_id })) ?? [];
    });
  }

  async respond(round: Round | undefined, answer: { approval_id: string; approved: boolean }): Promise<void> {
    // An answer that is sent twice may come after its round has ended, and to another host.
    const at_work = (agent_id: string) => Number(round?.member_ids.includes(agent_id) === true);
    for (const [, member] of [...this.#sessions].sort(([a], [b]) => at_work(b) - at_work(a))) {
      const own = await member.find().catch(ignore);
      if (!own || has_stale_turn(own, round)) continue;
      if (own.journal.state.requests.all.has(answer.approval_id)) return void (await own.session.respond(answer));
    }
    const message = `No member waits for approval ${answer.approval_id}. See the group session's approvals().`;
    throw new DowncityError("APPROVAL_NOT_FOUND", message);
  }

  release(): Promise<void> {
    return finish_all([...this.#sessions.values()].map((member) => member.release()));
  }

  close(): Promise<void> {
    return finish_all([...this.#sessions.values()].map((member) => member.close()));
  }

  /** A round may name an Agent that has since been taken out of the Group. */
  async #gather<T>(
    round: Round | undefined,
    ask: (member: MemberSession, agent_id: string) => Promise<T[]>,
  ): Promise<T[]> {
    const sessions = [...this.#sessions].filter(([agent_id]) => round?.member_ids.includes(agent_id));
    return (await Promise.all(sessions.map(([agent_id, member]) => ask(member, agent_id)))).flat();
  }
}

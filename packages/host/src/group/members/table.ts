import { DowncityError } from "@downcity/workspace/protocol";
import type { Journal } from "../../session/journal.ts";
import { ignore } from "../../support/async.ts";
import { finish_all } from "../../support/failure.ts";
import type { ChatJournal } from "../chat/journal.ts";
import type { Round } from "../chat/state.ts";
import type { ChatContext } from "../context.ts";
import type { GroupApproval, GroupMessage, MemberTurn } from "../types.ts";
import { Seat } from "./seat.ts";

/** The members of one chat, in the order of the roster. */
export class Table {
  readonly #seats: Map<string, Seat>;

  constructor(context: ChatContext, journal: ChatJournal) {
    this.#seats = new Map(context.settings.members.map((agent) => [agent.id, new Seat(agent, context, journal)]));
  }

  /** Runs the round's members in parallel. Never rejects. */
  play(round: Round, signal: AbortSignal): Promise<GroupMessage[]> {
    return this.#gather(round, (seat) => seat.answer(round, signal));
  }

  /** Stops the round's members, and returns the replies that were finished. */
  stop(round: Round): Promise<GroupMessage[]> {
    return this.#gather(round, (seat) => seat.stop(round));
  }

  journal_of(agent_id: string): Journal | undefined {
    return this.#seats.get(agent_id)?.journal;
  }

  active_turns(): MemberTurn[] {
    return [...this.#seats].flatMap(([agent_id, { turn }]) => (turn ? { agent_id, turn } : []));
  }

  approvals(round: Round | undefined): Promise<GroupApproval[]> {
    return this.#gather(round, async (seat, agent_id) => {
      // A member that cannot be opened waits for nothing, and the round reports why.
      const approvals = await (await seat.find().catch(ignore))?.session.approvals();
      return approvals?.map((approval) => ({ ...approval, agent_id })) ?? [];
    });
  }

  async respond(round: Round | undefined, answer: { approval_id: string; approved: boolean }): Promise<void> {
    // An answer that is sent twice may come after its round has ended, and to another host.
    const at_work = (agent_id: string) => Number(round?.member_ids.includes(agent_id) === true);
    for (const [, seat] of [...this.#seats].sort(([a], [b]) => at_work(b) - at_work(a))) {
      const own = await seat.find().catch(ignore);
      if (own?.journal.state.approvals.has(answer.approval_id)) return void (await own.session.respond(answer));
    }
    const message = `No member waits for approval ${answer.approval_id}. See the group session's approvals().`;
    throw new DowncityError("APPROVAL_NOT_FOUND", message);
  }

  release(): Promise<void> {
    return finish_all([...this.#seats.values()].map((seat) => seat.release()));
  }

  close(): Promise<void> {
    return finish_all([...this.#seats.values()].map((seat) => seat.close()));
  }

  /** A round may name an Agent that has since been taken out of the Group. */
  async #gather<T>(round: Round | undefined, ask: (seat: Seat, agent_id: string) => Promise<T[]>): Promise<T[]> {
    const seats = [...this.#seats].filter(([agent_id]) => round?.member_ids.includes(agent_id));
    return (await Promise.all(seats.map(([agent_id, seat]) => ask(seat, agent_id)))).flat();
  }
}

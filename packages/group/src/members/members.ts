import type { Agent } from "@downcity/host";
import type { AgentSession, SessionJournal, SessionState } from "@downcity/host/session";
import { finish_all, ignore } from "@downcity/support";
import { DowncityError, type WorkspaceLike } from "@downcity/workspace/protocol";
import type { ChatJournal } from "../chat/journal.ts";
import type { Round } from "../chat/state.ts";
import type { ChatContext } from "../context.ts";
import type { GroupApproval, GroupMessage, GroupQuestion, GroupShown, MemberTurn } from "../types.ts";
import { has_stale_turn, MemberSession, type Post } from "./member-session.ts";
import { withdraw } from "./withdraw.ts";

export interface MemberState {
  readonly agent_id: string;
  readonly state: SessionState;
  /** Its open turn is from a round that has ended. */
  readonly is_stale: boolean;
}

/** The members' requests that wait, with their children's. Those of a stale turn are left out. */
export function requests_of(members: readonly MemberState[]) {
  const approvals: GroupApproval[] = [];
  const questions: GroupQuestion[] = [];
  for (const { agent_id, state, is_stale } of members) {
    for (const { request, turn_id } of state.requests.pending()) {
      if (turn_id && (is_stale || state.results.get(turn_id)?.stop_reason === "stopped")) continue;
      if (request.type === "approval") approvals.push({ ...structuredClone(request.approval), agent_id });
      else questions.push({ ...structuredClone(request.question), agent_id });
    }
  }
  return { approvals, questions };
}

export function shown_by(members: readonly MemberState[]): GroupShown[] {
  const all = members.flatMap(({ agent_id, state }) => [...state.displays.values()].map((it) => ({ ...it, agent_id })));
  return all.sort((a, b) => a.position - b.position);
}

/** The members of one chat, in the Group's order. */
export class Members {
  readonly #context: ChatContext;
  readonly #journal: ChatJournal;
  readonly #post: Post;
  #sessions = new Map<string, MemberSession>();

  constructor(context: ChatContext, journal: ChatJournal, post: Post) {
    this.#context = context;
    this.#journal = journal;
    this.#post = post;
    void this.follow_roster();
  }

  /** Gives each of the Group's members a session, and ends the turns of those who were taken out. */
  follow_roster(): Promise<void> {
    const before = this.#sessions;
    const session_of = (agent: Agent) =>
      before.get(agent.id) ?? new MemberSession(agent, this.#context, this.#journal, this.#post);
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
  run(round: Round, signal: AbortSignal): Promise<GroupMessage[]> {
    return this.#gather(round, (member) => member.answer(round, signal));
  }

  /** Stops the round's members, and returns the replies that were finished. */
  stop(round: Round): Promise<GroupMessage[]> {
    return this.#gather(round, (member) => member.stop(round));
  }

  /** The journal that gets the member's events in this process. */
  journal_of(agent_id: string): SessionJournal | undefined {
    return this.#sessions.get(agent_id)?.[this.#journal.log.writer ? "journal" : "stored"];
  }

  active_turns(): MemberTurn[] {
    return [...this.#sessions].flatMap(([agent_id, { turn }]) => (turn ? { agent_id, turn } : []));
  }

  get all(): MemberSession[] {
    return [...this.#sessions.values()];
  }

  get(agent_id: string): MemberSession {
    const member = this.#sessions.get(agent_id);
    if (member) return member;
    const ids = [...this.#sessions.keys()].join(", ");
    throw new DowncityError("AGENT_NOT_FOUND", `The Group has no member "${agent_id}". Its members are: ${ids}.`);
  }

  /** What each member has in the chat's Workspace. One that cannot enter has nothing, and its next round says why. */
  async list<Item>(read: (agent: Agent, workspace: WorkspaceLike) => Promise<Item[]>) {
    this.#context.signal.throwIfAborted();
    const lists = this.all.map(async (member) => {
      const opened = await member.enter().catch(ignore);
      const items = opened ? await read(member.agent, opened.entered.workspace) : [];
      return items.map((item) => ({ ...item, agent_id: member.agent.id }));
    });
    return (await Promise.all(lists)).flat();
  }

  /** Only the round's members are opened. One that cannot be, or cannot be read, is left out, and a round reports why. */
  async states(round: Round | undefined): Promise<MemberState[]> {
    const states = [...this.#sessions].map(async ([agent_id, member]) => {
      const is_at_work = round?.member_ids.includes(agent_id);
      if (is_at_work && !this.#journal.log.writer) await member.read_stored().catch(ignore);
      const reading = is_at_work ? member.find().then((own) => own?.journal.state) : member.state();
      const state = await reading.catch(ignore);
      return state ? { agent_id, state, is_stale: has_stale_turn(state, round) } : [];
    });
    return (await Promise.all(states)).flat();
  }

  /** Has the member that asked take an answer. `rest` is a command that the answer runs again, after a restart. */
  async settle(
    round: Round | undefined,
    kind: "approval" | "question",
    id: string,
    answer: (session: AgentSession) => Promise<unknown>,
  ): Promise<{ rest: Promise<unknown> } | undefined> {
    // An answer that is sent twice may come after its round has ended, and to another host.
    const at_work = (agent_id: string) => Number(round?.member_ids.includes(agent_id) === true);
    for (const [, member] of [...this.#sessions].sort(([a], [b]) => at_work(b) - at_work(a))) {
      const own = await member.find().catch(ignore);
      const asked = own?.journal.state.requests.all.get(id);
      if (!own || !asked || (asked.turn_id && has_stale_turn(own.journal.state, round))) continue;
      // Reading the session waits until a further question of that command is stored.
      if (asked.request.command) return { rest: answer(own.session).then(() => own.session.questions()) };
      return void (await answer(own.session));
    }
    const message = `No member waits for ${kind} ${id}. See the group session's ${kind}s().`;
    throw new DowncityError(kind === "approval" ? "APPROVAL_NOT_FOUND" : "QUESTION_NOT_FOUND", message);
  }

  get have_children_running(): boolean {
    return this.all.some((member) => member.has_children_running);
  }

  /** Whether any has a request that waits, or a child at work. */
  async have_work(): Promise<boolean> {
    return (await this.states(undefined)).some(({ state }) => has_work(state));
  }

  /** Stops the members' commands and children. */
  async stop_between_rounds(): Promise<void> {
    const stop = async (member: MemberSession) => {
      if (member.journal || has_work(await member.state())) await (await member.find())?.session.stop();
    };
    await Promise.all(this.all.map((member) => stop(member).catch(ignore)));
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

function has_work({ requests, children }: SessionState): boolean {
  return requests.pending().length > 0 || children.values().some(({ busy }) => busy);
}

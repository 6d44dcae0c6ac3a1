import type { ChatSession, Round } from "@downcity/group";
import type { SessionJournal } from "@downcity/host/session";
import type { GroupState, MemberProgress } from "../../client/types.ts";
import { catch_up, progress_of } from "../streams/progress.ts";
import { MessageWindow } from "../streams/views.ts";

/** Returns the function that looks at a group session for one watcher. */
export function chat_look(session: ChatSession, limit: number): () => Promise<GroupState> {
  const { journal, members } = session.controller;
  const window = new MessageWindow(limit);
  const at_work = () =>
    (journal.state.round?.member_ids ?? []).flatMap((id) => {
      const own = members.journal_of(id);
      return own ? [{ id, own }] : [];
    });
  return async () => {
    // On a host that does not run the round, this is also what reads the members' logs.
    const approvals = await members.approvals(journal.state.round);
    await Promise.all(at_work().map(({ own }) => catch_up(own)));
    const { state } = journal;
    const { round } = state;
    const shown = window.of(state.messages);
    const first = state.dispatches.findLastIndex((dispatch) => state.seen_by(dispatch) <= shown.start) + 1;
    return {
      ...shown,
      ...state.status,
      dispatches: state.dispatches.slice(first),
      approvals: round ? approvals : [],
      members: Object.fromEntries(round ? at_work().map(({ id, own }) => [id, member_progress(own, round)]) : []),
    };
  };
}

/** A member's prompts have the ids of the dispatches. */
function member_progress(journal: SessionJournal, { dispatch, interrupted }: Round): MemberProgress {
  const { inputs, last_turn, messages } = journal.state;
  const is_this_round = last_turn && [dispatch, ...interrupted].some(({ id }) => inputs.get(id) === last_turn.id);
  const own = is_this_round ? messages.slice(last_turn.first_message) : [];
  return { ...progress_of(journal), messages: own.filter((message) => message.role !== "user") };
}

import type { GroupState, MemberProgress } from "../../client/types.ts";
import type { ChatSession } from "../../group/chat/session.ts";
import type { Round } from "../../group/chat/state.ts";
import type { Journal } from "../../session/journal.ts";
import { catch_up, progress_of } from "../streams/progress.ts";
import type { Source } from "../streams/source.ts";
import { MessageWindow } from "../streams/views.ts";

export function chat_source({ custody }: ChatSession): Source {
  return (listener) => ({ stop: custody.listen(listener), is_heard: () => custody.journal.listeners.has(listener) });
}

/** Returns the function that looks at a group session for one watcher. */
export function chat_look(session: ChatSession, limit: number): () => Promise<GroupState> {
  const { journal, table } = session.custody;
  const window = new MessageWindow(limit);
  const at_work = () =>
    (journal.state.round?.member_ids ?? []).flatMap((id) => {
      const own = table.journal_of(id);
      return own ? [{ id, own }] : [];
    });
  return async () => {
    // On a host that does not run the round, this is also what reads the members' logs.
    const approvals = await table.approvals(journal.state.round);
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
function member_progress(journal: Journal, { dispatch, interrupted }: Round): MemberProgress {
  const { inputs, last_turn, messages } = journal.state;
  const is_this_round = last_turn && [dispatch, ...interrupted].some(({ id }) => inputs.get(id) === last_turn.id);
  const own = is_this_round ? messages.slice(last_turn.first_message) : [];
  return { ...progress_of(journal), messages: own.filter((message) => message.role !== "user") };
}

import { close_turn, SessionJournal, stopped } from "@downcity/host/session";
import { logger_for } from "@downcity/records";
import { ignore } from "@downcity/support";
import { type GroupContext, member_scope } from "../context.ts";

/**
 * Stops the open turns in one chat of a member that has been taken out of the Group, which withdraws their approvals.
 * It writes the member's log itself, as the Agent may no longer exist. A log that has a writer is left to that writer.
 */
export async function withdraw(group: GroupContext, agent_id: string, session_id: string): Promise<void> {
  const audience = { logger: logger_for(ignore) };
  const journal = new SessionJournal(session_id, member_scope(group, agent_id), audience);
  // A log that cannot be read can run nothing either.
  const has_open_turn = (await journal.catch_up().catch(ignore)) && journal.state.unfinished_turns().length > 0;
  if (!has_open_turn || !(await journal.log.acquire())) return;
  try {
    await journal.catch_up();
    for (const turn_id of journal.state.unfinished_turns()) {
      await journal.commit(close_turn(journal.state, turn_id, { stop_reason: "stopped", error: stopped() }), true);
    }
  } finally {
    await journal.log.release();
  }
}

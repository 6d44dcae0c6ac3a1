import { DowncityError, type WriterFailure } from "@downcity/workspace/protocol";
import { close_turn } from "../history/endings.ts";
import type { RequestState } from "../history/requests.ts";
import type { TurnRun } from "./context.ts";

/** How many processes may fail in the same way with one turn. Fewer on shared storage, where hosts take turns over by themselves. */
const MAX_FAILURES = { shared: 2, local: 5 };

/**
 * Records that this process carries on a turn which another began. If that turn may be what kills its hosts, it is
 * failed instead, and the result is false.
 */
export async function take_over(run: TurnRun, shared: boolean): Promise<boolean> {
  const { host, journal, turn_id } = run;
  const { state } = journal;
  const after = await failure_of_writer(run);
  const count = 1 + (state.turn?.failures.filter((earlier) => earlier === after).length ?? 0);
  if (count < MAX_FAILURES[shared ? "shared" : "local"]) {
    const takeover = { type: "takeover", writer: journal.log.writer?.holder, after } as const;
    await journal.commit([takeover], true);
    return true;
  }
  const fault = `${count} processes ${after === "died" ? "died" : "stopped answering"} while they ran this turn`;
  const remedy = "Look for a plugin or tool that ends or blocks its process, and then prompt again.";
  const error = new DowncityError("TURN_ABANDONED", `${fault}, so it was not carried on. ${remedy}`);
  host.logger.error(error.message, { session_id: journal.id, turn_id });
  // No plugin hears of this, as one may be the cause.
  await journal.commit(close_turn(state, turn_id, { stop_reason: "error", error }), true, (event) =>
    journal.tell(event),
  );
  return false;
}

/** Undefined if the turn cannot be to blame: it was handed over, or nothing ran for it as it waited for the user. */
async function failure_of_writer({ host, journal }: TurnRun): Promise<WriterFailure | undefined> {
  const { state, log } = journal;
  const { writer } = state.turn ?? {};
  const { on_approval, on_question } = host.settings;
  const waits_for_user = ({ request, turn_id }: RequestState) =>
    turn_id === state.turn?.id && !(request.type === "approval" ? on_approval : on_question);
  const waited = state.cut_off_calls().length === 0 && state.requests.pending().some(waits_for_user);
  if (!writer || waited) return undefined;
  return writer.holder !== undefined && log.writer?.failure_of ? log.writer.failure_of(writer.holder) : "died";
}

import { ignore, next_tick } from "@downcity/support";
import { DowncityError } from "@downcity/workspace/protocol";
import type { ChatContext } from "../context.ts";
import { decide } from "../decision/dispatch.ts";
import type { Members } from "../members/members.ts";
import { new_dispatch, notice } from "./entries.ts";
import type { ChatJournal } from "./journal.ts";

const superseded = () => new DowncityError("DISPATCH_SUPERSEDED", "New input came, so the Group decides again.");
const cancelled = () => new DowncityError("DISPATCH_CANCELLED", "The group session was stopped or closed.");

/**
 * A session's one loop, which only its writer runs: decide, run the round, and again until nothing is pending. It
 * keeps nothing that the log does not hold, so the same loop takes up what another process left.
 */
export class Loop {
  /** Rejects only if the log cannot be written. */
  running: Promise<void> | undefined;
  readonly #context: ChatContext;
  readonly #journal: ChatJournal;
  readonly #members: Members;
  #halt = new AbortController();
  #decision: AbortController | undefined;

  constructor(context: ChatContext, journal: ChatJournal, members: Members) {
    this.#context = context;
    this.#journal = journal;
    this.#members = members;
  }

  /** Does nothing while the loop runs. The first decision waits for `after`. */
  start(after?: () => Promise<void>): void {
    if (this.running) return;
    this.#halt = new AbortController();
    this.running = this.#run(this.#halt.signal, after);
  }

  /** Input has been added, so a decision under way is stale. A round goes on. */
  supersede(): void {
    this.#decision?.abort(superseded());
  }

  /** Ends the loop and writes nothing. Members' turns are not ended here. */
  async halt(): Promise<void> {
    this.#halt.abort(cancelled());
    this.#decision?.abort(cancelled());
    await this.running?.catch(ignore);
  }

  async stop(): Promise<void> {
    await this.halt();
    const { state, log } = this.#journal;
    if (state.pending.length === 0) return;
    const replies = state.round ? await this.#members.stop(state.round) : [];
    const undecided = state.pending.length > (state.round?.dispatch.pending_message_ids.length ?? 0);
    const dispatch = undecided ? new_dispatch(state, "stopped") : undefined;
    const stopped = notice("The user stopped the chat.", { reason: "stopped" });
    await this.#journal.commit([{ type: "stop", dispatch, messages: [...replies, stopped] }]);
    await log.sync();
  }

  async #run(signal: AbortSignal, after?: () => Promise<void>): Promise<void> {
    const journal = this.#journal;
    const has_work = () => journal.state.pending.length > 0 && !signal.aborted;
    try {
      await after?.();
      while (has_work()) {
        if (await this.#decide(signal)) await this.#play(signal);
        // Members that never wait would otherwise keep timers, and so `stop()`, from ever running.
        await (has_work() ? next_tick() : journal.log.sync());
      }
    } finally {
      this.running = undefined;
    }
  }

  /** True if there is a round to run. */
  async #decide(signal: AbortSignal): Promise<boolean> {
    const journal = this.#journal;
    const decision = new AbortController();
    const stale = new_dispatch(journal.state, "superseded");
    this.#decision = decision;
    const outcome = await decide(this.#context, journal.state, stale, decision.signal);
    this.#decision = undefined;
    if (signal.aborted) return false;
    // Nothing may be awaited between this check of the signal and the write.
    const fresh = !decision.signal.aborted;
    await journal.commit([{ type: "dispatch", ...(fresh ? outcome : { dispatch: stale, messages: [] }) }]);
    return fresh;
  }

  async #play(signal: AbortSignal): Promise<void> {
    const journal = this.#journal;
    const { round } = journal.state;
    if (!round) return;
    // A member knows what it has answered by the dispatch's id, so the dispatch must be synced before any member runs.
    await journal.log.sync();
    const messages = await this.#members.run(round, signal);
    if (!signal.aborted) await journal.commit([{ type: "round", messages }]);
  }
}

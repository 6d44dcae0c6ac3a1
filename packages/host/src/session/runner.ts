import { DowncityError } from "@downcity/workspace/protocol";
import { ModelLine } from "../model/line.ts";
import type { LanguageModel } from "../model/model.ts";
import { busy_controller, ignore, MAX_TIMER_MS } from "../support/async.ts";
import { as_downcity_error } from "../support/failure.ts";
import { Approvals } from "./approvals.ts";
import { compact } from "./compaction.ts";
import { close_calls, close_turn, deliveries, type Ending, turn_result } from "./endings.ts";
import { Gauge } from "./gauge.ts";
import type { SessionHost } from "./host.ts";
import type { Journal } from "./journal.ts";
import { limit_reached, run_turn } from "./loop.ts";
import { Prompt } from "./prompt.ts";
import type { Run, TurnRun } from "./run.ts";
import type { TurnState } from "./state.ts";
import { take_over } from "./takeover.ts";

export interface LiveTurn extends TurnRun {
  abort(reason: DowncityError): void;
}

export type RunnerOptions = Pick<TurnRun, "host" | "journal" | "model" | "incoming"> & {
  /** Hosts share the storage, and so carry on a turn that its process left unfinished, rather than close it. */
  shared: boolean;
};

interface CompactRequest extends PromiseWithResolvers<void> {
  model: LanguageModel;
}

/** Runs a session's turns, and the compactions between them, one after another. Only its writer has one. */
export class Runner {
  readonly approvals: Approvals;
  /** The unfinished turns that this process has taken on. Any other was left by a process that is gone. */
  readonly turns = new Map<string, LiveTurn>();
  readonly #host: SessionHost;
  readonly #journal: Journal;
  readonly #model: () => LanguageModel;
  readonly #incoming: TurnRun["incoming"];
  readonly #shared: boolean;
  readonly #prompt = new Prompt();
  readonly #gauge = new Gauge();
  readonly #compactions: CompactRequest[] = [];
  #between_turns: AbortController | undefined;
  #driving: Promise<void> | undefined;
  /** Why the runner is giving the session up, once it is. */
  #halt: "closing" | "lost" | undefined;

  constructor({ host, journal, model, incoming, shared }: RunnerOptions) {
    this.#shared = shared;
    this.#incoming = incoming;
    this.#host = host;
    this.#journal = journal;
    this.#model = model;
    this.approvals = new Approvals(host, journal);
  }

  take_on(turn_id: string): LiveTurn {
    const known = this.turns.get(turn_id);
    if (known) return known;
    const controller = busy_controller();
    const turn: LiveTurn = {
      host: this.#host,
      journal: this.#journal,
      turn_id,
      signal: controller.signal,
      prompt: this.#prompt,
      gauge: this.#gauge,
      approvals: this.approvals,
      line: undefined,
      validate: undefined,
      closing: false,
      model: this.#model,
      incoming: this.#incoming,
      compact_on_request: () => (this.#compactions.length > 0 ? this.#compact(turn) : undefined),
      abort(reason) {
        turn.closing = true;
        controller.abort(reason);
      },
    };
    this.turns.set(turn_id, turn);
    this.#journal.feed(turn_id);
    return turn;
  }

  /** Resolves at the checkpoint that makes it. */
  request_compaction(): Promise<void> {
    const request = { model: this.#model(), ...Promise.withResolvers<void>() };
    this.#compactions.push(request);
    return request.promise;
  }

  cancel_compactions(reason: DowncityError): void {
    this.#between_turns?.abort(reason);
    for (const request of this.#compactions.splice(0)) request.reject(reason);
  }

  /** Resolves when there is nothing left to run. Never rejects. */
  drive(): Promise<void> {
    this.#driving ??= Promise.resolve().then(() => this.#drive());
    return this.#driving;
  }

  /** Stops all work. On `closing` that is stored, but a turn held for approval stays open. On `lost` nothing is. */
  halt(why: "closing" | "lost", reason: DowncityError): Promise<void> {
    this.#halt = why;
    this.cancel_compactions(reason);
    for (const turn of this.turns.values()) turn.abort(reason);
    return this.turns.size > 0 || this.#driving ? this.drive() : Promise.resolve();
  }

  async #drive(): Promise<void> {
    const journal = this.#journal;
    try {
      for (;;) {
        const [turn_id = ""] = journal.state.unfinished_turns();
        const turn = this.turns.get(turn_id);
        if (turn && this.#halt !== "lost") {
          if (!(await this.#run(turn))) break;
        } else if (this.#compactions.length > 0) {
          this.#between_turns = new AbortController();
          await this.#compact({ host: this.#host, journal, turn_id: "", signal: this.#between_turns.signal }).catch(
            ignore,
          );
        } else break;
      }
    } catch (thrown) {
      // The log cannot be written. Whoever next writes it closes the turns that are left open.
      const error = this.#redacted(thrown);
      this.cancel_compactions(error);
      for (const turn of this.turns.values()) turn.abort(error);
      if (this.#halt !== "lost") journal.abandon(error, "error");
    }
    this.turns.clear();
    this.#driving = undefined;
  }

  /** False if the turn was left open. */
  async #run(turn: LiveTurn): Promise<boolean> {
    const journal = this.#journal;
    const { turn_id } = turn;
    const writer = journal.log.writer?.holder;
    if (!journal.state.turn) {
      await journal.commit([{ type: "turn_start", turn_id, writer }, ...deliveries(journal.state, turn_id)]);
    } else if (!turn.signal.aborted && !(await take_over(turn, this.#shared))) {
      this.turns.delete(turn_id);
      return true;
    }
    const ending = await this.#reach_ending(turn, journal.state.turn as TurnState);
    if (this.#halt === "lost") return false;

    if (this.#halt === "closing" && journal.state.held) {
      await journal.commit([...close_calls(journal.state, "started"), { type: "handover" }], true);
      const remedy = "Open the session again and respond to its approvals.";
      journal.abandon(new DowncityError("APPROVAL_PENDING", `The turn waits for an approval. ${remedy}`), "stopped");
      return false;
    }
    journal.feed(turn_id).result = turn_result(journal.state, turn_id, ending);
    await journal.commit(close_turn(journal.state, turn_id, ending), true);
    this.turns.delete(turn_id);
    return true;
  }

  async #reach_ending(turn: LiveTurn, state: TurnState): Promise<Ending> {
    const ms = state.limits?.ms ?? MAX_TIMER_MS;
    const timer = ms < MAX_TIMER_MS ? setTimeout(() => turn.abort(limit_reached("ms", ms)), ms) : undefined;
    turn.line = new ModelLine(turn.signal, this.#host.settings.stream_timeout_ms);
    try {
      return await run_turn(turn, state);
    } catch (thrown) {
      turn.closing = true;
      const error = this.#redacted(turn.signal.aborted ? turn.signal.reason : thrown);
      if (error.code === "LIMIT_REACHED") return { stop_reason: "limit", error };
      return { stop_reason: turn.signal.aborted ? "stopped" : "error", error };
    } finally {
      clearTimeout(timer);
      turn.line.close();
    }
  }

  /** A compaction that fails is its caller's failure, not the turn's. */
  async #compact(run: Run): Promise<void> {
    for (let request = this.#compactions.shift(); request; request = this.#compactions.shift()) {
      try {
        await compact(run, request.model, "unanswered");
        await this.#journal.log.sync();
        request.resolve();
      } catch (error) {
        request.reject(this.#redacted(error));
        run.signal.throwIfAborted();
      }
    }
  }

  #redacted(thrown: unknown): DowncityError {
    const error = as_downcity_error(thrown);
    const message = this.#host.redactor.text(error.message);
    return message === error.message ? error : new DowncityError(error.code, message);
  }
}

import type { Turn } from "@downcity/plugin-api";
import { Activity, ignore, unique_id } from "@downcity/support";
import type { Validator } from "@downcity/support/schema";
import { DowncityError, MAX_TIMER_MS } from "@downcity/workspace/protocol";
import {
  close_calls,
  close_turn,
  deliveries,
  type Ending,
  interrupted,
  stopped,
  turn_result,
} from "../history/endings.ts";
import type { TurnState } from "../history/state.ts";
import type { Writer } from "../log/controller.ts";
import type { LanguageModel } from "../model/model.ts";
import { Approvals } from "../turn/approvals.ts";
import { compact } from "../turn/compaction.ts";
import type { SessionParts, TurnRun } from "../turn/context.ts";
import { ContextUsage } from "../turn/context-usage.ts";
import { RequestHistory } from "../turn/request-history.ts";
import { take_over } from "../turn/takeover.ts";
import { limit_reached, run_turn } from "../turn/turn.ts";
import type { Input } from "./input.ts";

/** What can be asked of a session. Each is JSON, and safe to repeat, so that it can come from another host. */
export type Command =
  /** `validate` is the caller's own schema. It does not reach another host, which has the JSON Schema. */
  | { type: "prompt"; input: Input; validate?: Validator["validate"] | undefined }
  | { type: "respond"; approval_id: string; approved: boolean }
  | { type: "stop"; turn_ids: string[] }
  | { type: "resume" }
  | { type: "compact" };

interface LiveTurn extends TurnRun {
  abort(reason: DowncityError): void;
}

/** Carries out a session's commands, and runs its turns one after another, while this process holds its lease. */
export class SessionWriter implements Writer<Command, Turn | undefined> {
  /** Commands and turns under way. */
  readonly activity = new Activity();
  /** The unfinished turns that this process has taken on. Any other was left by a process that is gone. */
  readonly turns = new Map<string, LiveTurn>();
  readonly #parts: Omit<TurnRun, "turn_id" | "signal" | "closing">;
  /** Hosts share the storage, and so carry on a turn that its process left unfinished, rather than close it. */
  readonly #shared: boolean;
  #between_turns: AbortController | undefined;
  #working: Promise<void> | undefined;
  /** Set once the writer is giving the session up. After `halt` nothing more is stored. */
  #ending: "close" | "halt" | undefined;

  constructor(parts: SessionParts, shared: boolean) {
    const approvals = new Approvals(parts.journal, parts.host.settings.on_approval);
    this.#parts = { ...parts, approvals, history: new RequestHistory(), context_usage: new ContextUsage() };
    this.#shared = shared;
  }

  /** Records that the calls which a dead process had started have an unknown outcome. They never run again. */
  async close_cut_off_calls(): Promise<void> {
    const { journal } = this.#parts;
    if (this.turns.size === 0 && journal.state.has_started_call)
      await journal.commit(close_calls(journal.state, "started"));
  }

  /** Commands take effect in the order of the calls: each stores what it has to before it first waits. */
  execute(command: Command): PromiseLike<Turn | undefined> {
    return this.activity.track(this.#execute(command));
  }

  /** Stops all work, and stores that. A turn that is held for approval stays open. */
  async close(reason: DowncityError): Promise<void> {
    await this.#end("close", reason);
    await this.activity.idle();
  }

  halt(reason: DowncityError): Promise<void> {
    return this.#end("halt", reason);
  }

  async #execute(command: Command): Promise<Turn | undefined> {
    if (command.type === "stop") return this.#stop(command.turn_ids);
    const model = this.#parts.models.current(this.#parts);
    switch (command.type) {
      case "prompt":
        return this.#prompt(command.input, command.validate);
      case "respond":
        return this.#turn_of(await this.#parts.approvals.answer(command.approval_id, command.approved));
      case "resume":
        return this.#resume();
      case "compact":
        return this.#compact(model);
    }
  }

  async #prompt({ id, content, output, limits }: Input, validate?: Validator["validate"]): Promise<Turn> {
    const { journal } = this.#parts;
    const earlier = journal.state.inputs.get(id);
    if (earlier !== undefined) {
      await journal.log.sync();
      return this.#turn_of(earlier);
    }
    const settled = this.#settle_leftovers();
    const last = this.turns.get(journal.state.unfinished_turns().at(-1) ?? "");
    const turn_id = last && !last.closing && !output && !limits ? last.turn_id : unique_id();
    const message = { role: "user" as const, id, turn_id, at: Date.now(), content };
    const stored = journal.commit([{ type: "input", message, output, limits }], true);
    this.#take_on(turn_id).validate ??= validate;
    const feed = journal.feed(turn_id);
    await Promise.all([settled, stored]).finally(() => void this.#work());
    return feed;
  }

  #turn_of(turn_id: string): Turn {
    const { journal } = this.#parts;
    if (!journal.state.results.has(turn_id)) this.#resume();
    return journal.feed(turn_id);
  }

  #resume(): Turn | undefined {
    const { journal } = this.#parts;
    const [first] = journal.state.unfinished_turns().map((turn_id) => this.#take_on(turn_id));
    if (!first) return undefined;
    void this.#work();
    return journal.feed(first.turn_id);
  }

  async #stop(turn_ids: string[]): Promise<undefined> {
    const { journal } = this.#parts;
    const unfinished = journal.state.unfinished_turns();
    // A turn that has stored its end, and is still syncing it, is waited for too.
    const stopping = turn_ids.filter((turn_id) => unfinished.includes(turn_id) || this.turns.has(turn_id));
    this.#abort(
      stopping.map((turn_id) => this.#take_on(turn_id)),
      stopped(),
    );
    const finished = stopping.map((turn_id) => journal.feed(turn_id).finished);
    void this.#work();
    await Promise.all(finished);
  }

  async #compact(model: LanguageModel): Promise<undefined> {
    const { host, journal, commands } = this.#parts;
    const settled = this.#settle_leftovers();
    const compacted = commands
      .defer((run) => compact(run, model, "unanswered").then(() => journal.log.sync()))
      .catch((error) => Promise.reject(host.redactor.error(error)));
    const in_turn = this.turns.size > 0;
    void this.#work();
    // The checkpoint may be waiting for the caller, if that is a tool or a hook.
    if (in_turn) compacted.catch((error) => host.logger.warn(`A compaction was not made: ${error.message}`));
    await Promise.all([settled, in_turn || compacted]);
  }

  /** Turns that a dead process left are closed before anything new, unless one was held for approval. */
  #settle_leftovers(): Promise<unknown> | undefined {
    const { journal } = this.#parts;
    const leftovers = journal.state.unfinished_turns().filter((turn_id) => !this.turns.has(turn_id));
    if (leftovers.length === 0) return undefined;
    if (this.#shared || journal.state.held) return void this.#resume();
    const ending = { stop_reason: "error", error: interrupted() } as const;
    return Promise.all(leftovers.map((turn_id) => journal.commit(close_turn(journal.state, turn_id, ending))));
  }

  #take_on(turn_id: string): LiveTurn {
    const known = this.turns.get(turn_id);
    if (known) return known;
    const controller = new AbortController();
    const abort = (reason: DowncityError) => {
      turn.closing = true;
      controller.abort(reason);
    };
    const turn: LiveTurn = { ...this.#parts, turn_id, signal: controller.signal, closing: false, abort };
    this.turns.set(turn_id, turn);
    this.#parts.journal.feed(turn_id);
    return turn;
  }

  /** Ends these turns, and any compaction that was asked for. */
  #abort(turns: Iterable<LiveTurn>, reason: DowncityError): void {
    this.#between_turns?.abort(reason);
    this.#parts.commands.cancel_deferred(reason);
    for (const turn of turns) turn.abort(reason);
  }

  async #end(how: "close" | "halt", reason: DowncityError): Promise<void> {
    this.#ending = how;
    this.#abort(this.turns.values(), reason);
    if (this.turns.size > 0 || this.#working) await this.#work();
  }

  /** Resolves when there is nothing left to run. Never rejects. */
  #work(): PromiseLike<void> {
    this.#working ??= Promise.resolve().then(() => this.#run_all());
    return this.activity.track(this.#working);
  }

  async #run_all(): Promise<void> {
    const { host, journal, commands } = this.#parts;
    try {
      for (;;) {
        const turn = this.turns.get(journal.state.unfinished_turns()[0] ?? "");
        if (turn && this.#ending !== "halt") {
          if (!(await this.#run(turn))) break;
          this.turns.delete(turn.turn_id);
        } else if (commands.has_deferred) {
          this.#between_turns = new AbortController();
          await commands.drain({ ...this.#parts, turn_id: "", signal: this.#between_turns.signal }).catch(ignore);
        } else break;
      }
    } catch (thrown) {
      // The log cannot be written. Whoever next writes it closes the turns that are left open.
      const error = host.redactor.error(thrown);
      this.#abort(this.turns.values(), error);
      if (this.#ending !== "halt") journal.abandon(error, "error");
    }
    this.turns.clear();
    this.#working = undefined;
  }

  /** Starts a turn or takes it over, runs it, and stores its end. False if it was left open. */
  async #run(turn: LiveTurn): Promise<boolean> {
    const { journal, turn_id, signal } = turn;
    if (!journal.state.turn) {
      const start = { type: "turn_start", turn_id, writer: journal.log.writer?.holder } as const;
      await journal.commit([start, ...deliveries(journal.state, turn_id)]);
    } else if (!signal.aborted && !(await take_over(turn, this.#shared))) return true;

    const ending = await reach_ending(turn, journal.state.turn as TurnState);
    if (this.#ending === "halt") return false;
    if (this.#ending === "close" && journal.state.held) {
      await journal.commit([...close_calls(journal.state, "started"), { type: "handover" }], true);
      const remedy = "Open the session again and respond to its approvals.";
      journal.abandon(new DowncityError("APPROVAL_PENDING", `The turn waits for an approval. ${remedy}`), "stopped");
      return false;
    }
    journal.feed(turn_id).result = turn_result(journal.state, turn_id, ending);
    await journal.commit(close_turn(journal.state, turn_id, ending), true);
    return true;
  }
}

async function reach_ending(turn: LiveTurn, state: TurnState): Promise<Ending> {
  const ms = state.limits?.ms ?? MAX_TIMER_MS;
  const timer = ms < MAX_TIMER_MS ? setTimeout(() => turn.abort(limit_reached("ms", ms)), ms) : undefined;
  try {
    return await run_turn(turn, state);
  } catch (thrown) {
    turn.closing = true;
    const error = turn.host.redactor.error(turn.signal.aborted ? turn.signal.reason : thrown);
    if (error.code === "LIMIT_REACHED") return { stop_reason: "limit", error };
    return { stop_reason: turn.signal.aborted ? "stopped" : "error", error };
  } finally {
    clearTimeout(timer);
  }
}

import type { Turn } from "@downcity/plugin-api";
import { DowncityError } from "@downcity/workspace/protocol";
import type { Validator } from "../schema/compile.ts";
import { Activity } from "../support/async.ts";
import { unique_id } from "../support/ids.ts";
import { close_calls, close_turn, interrupted, stopped } from "./endings.ts";
import type { Input } from "./input.ts";
import type { Journal } from "./journal.ts";
import { Runner, type RunnerOptions } from "./runner.ts";

/** What can be asked of a session. Each is JSON, and safe to repeat, so that it can come from another host. */
export type Command =
  /** `validate` is the caller's own schema. It does not reach another host, which has the JSON Schema. */
  | { type: "prompt"; input: Input; validate?: Validator["validate"] | undefined }
  | { type: "respond"; approval_id: string; approved: boolean }
  | { type: "stop"; turn_ids: string[] }
  | { type: "resume" }
  | { type: "compact" };

/** Carries out commands while this process holds the session's lease. */
export class Writer {
  /** Commands and turns under way. */
  readonly activity = new Activity();
  readonly runner: Runner;
  readonly #options: RunnerOptions;
  readonly #journal: Journal;

  constructor(options: RunnerOptions) {
    this.#options = options;
    this.#journal = options.journal;
    this.runner = new Runner(options);
  }

  /** Records that the calls which a dead process had started have an unknown outcome. They never run again. */
  async recover(): Promise<void> {
    const results = this.runner.turns.size === 0 ? close_calls(this.#journal.state, "started") : [];
    if (results.length > 0) await this.#journal.commit(results);
  }

  /** Commands take effect in the order of the calls: each stores what it has to before it first waits. */
  execute(command: Command): PromiseLike<Turn | undefined> {
    return this.activity.track(Promise.try(() => this.#execute(command)));
  }

  #execute(command: Command): Promise<Turn | undefined> | Turn | undefined {
    if (command.type === "stop") return this.#stop(command.turn_ids);
    this.#options.model();
    switch (command.type) {
      case "prompt":
        return this.#prompt(command.input, command.validate);
      case "respond":
        return this.#respond(command.approval_id, command.approved);
      case "resume":
        return this.#resume();
      case "compact":
        return this.#compact();
    }
  }

  async #prompt({ id, content, output, limits }: Input, validate?: Validator["validate"]): Promise<Turn> {
    const journal = this.#journal;
    const { runner } = this;
    const earlier = journal.state.inputs.get(id);
    if (earlier !== undefined) {
      await journal.log.sync();
      return this.#turn_of(earlier);
    }
    const settled = this.#settle_leftovers();
    const last = runner.turns.get(journal.state.unfinished_turns().at(-1) ?? "");
    const turn_id = last && !last.closing && !output && !limits ? last.turn_id : unique_id();
    const message = { role: "user" as const, id, turn_id, at: Date.now(), content };
    const stored = journal.commit([{ type: "input", message, output, limits }], true);
    runner.take_on(turn_id).validate ??= validate;
    const feed = journal.feed(turn_id);
    try {
      await Promise.all([settled, stored]);
    } finally {
      this.#drive();
    }
    return feed;
  }

  async #respond(approval_id: string, approved: boolean): Promise<Turn> {
    return this.#turn_of(await this.runner.approvals.answer(approval_id, approved));
  }

  #turn_of(turn_id: string): Turn {
    if (!this.#journal.state.results.has(turn_id)) this.#resume();
    return this.#journal.feed(turn_id);
  }

  #resume(): Turn | undefined {
    const turn_ids = this.#journal.state.unfinished_turns();
    if (turn_ids[0] === undefined) return undefined;
    for (const turn_id of turn_ids) this.runner.take_on(turn_id);
    this.#drive();
    return this.#journal.feed(turn_ids[0]);
  }

  async #stop(turn_ids: string[]): Promise<undefined> {
    const { runner } = this;
    const unfinished = this.#journal.state.unfinished_turns();
    // A turn that has stored its end, and is still syncing it, is waited for too.
    const stopping = turn_ids.filter((turn_id) => unfinished.includes(turn_id) || runner.turns.has(turn_id));
    runner.cancel_compactions(stopped());
    for (const turn_id of stopping) runner.take_on(turn_id).abort(stopped());
    const finished = stopping.map((turn_id) => this.#journal.feed(turn_id).finished);
    this.#drive();
    await Promise.all(finished);
  }

  async #compact(): Promise<undefined> {
    const settled = this.#settle_leftovers();
    const compacted = this.runner.request_compaction();
    const in_turn = this.runner.turns.size > 0;
    this.#drive();
    // The checkpoint may be waiting for the caller, if that is a tool or a hook.
    if (in_turn)
      compacted.catch((error) => this.#options.host.logger.warn(`A compaction was not made: ${error.message}`));
    await Promise.all([settled, in_turn || compacted]);
  }

  /** Turns that a dead process left are closed before anything new, unless one was held for approval. */
  #settle_leftovers(): Promise<unknown> | undefined {
    const journal = this.#journal;
    const leftovers = journal.state.unfinished_turns().filter((turn_id) => !this.runner.turns.has(turn_id));
    if (leftovers.length === 0) return undefined;
    if (this.#options.shared || journal.state.held) return void this.#resume();
    const ending = { stop_reason: "error", error: interrupted() } as const;
    return Promise.all(leftovers.map((turn_id) => journal.commit(close_turn(journal.state, turn_id, ending))));
  }

  #drive(): void {
    this.activity.track(this.runner.drive());
  }
}

export function session_locked(id: string): DowncityError {
  const remedy = "It can be read meanwhile. Close it there, wait for that process to end, or fork it.";
  return new DowncityError("SESSION_LOCKED", `Another process is writing session "${id}". ${remedy}`);
}

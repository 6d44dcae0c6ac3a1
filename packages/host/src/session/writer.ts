import type { Shown, StepContext, Turn, UserMessage } from "@downcity/plugin-api";
import type { Writer } from "@downcity/records";
import { Activity, abortable, ignore, is_same_json, unique_id } from "@downcity/support";
import type { Validator } from "@downcity/support/schema";
import { DowncityError, MAX_TIMER_MS, message_of } from "@downcity/workspace/protocol";
import {
  close_calls,
  close_turn,
  deliveries,
  type Ending,
  interrupted,
  is_suspended,
  stopped,
  turn_result,
} from "../history/endings.ts";
import {
  type AnswerRecord,
  type ChildRecord,
  child_of,
  id_of,
  type RequestRecord,
  type SessionRecord,
} from "../history/records.ts";
import { lasts_for_command } from "../history/requests.ts";
import type { TurnState } from "../history/state.ts";
import { logged } from "../hooks/hooks.ts";
import { Contexts } from "../tools/context.ts";
import { compact } from "../turn/compaction.ts";
import { contexts_of, type RequestCaches, type SessionParts, type TurnRun } from "../turn/context.ts";
import { type Input, prompt_conflict } from "../turn/input.ts";
import { Requests, session_asker } from "../turn/requests.ts";
import { take_over } from "../turn/takeover.ts";
import { limit_reached, run_turn } from "../turn/turn.ts";

/** What can be asked of a session. Each is JSON, and safe to repeat, so that it can come from another host. */
export type Command =
  /** `validate` is the caller's own schema. It does not reach another host, which has the JSON Schema. */
  | { type: "prompt"; input: Input; validate?: Validator["validate"] | undefined }
  | { type: "respond"; answer: AnswerRecord }
  /** With `all`, the children and the requests from outside a turn end too. */
  | { type: "stop"; turn_ids: string[]; all?: boolean }
  | { type: "resume" }
  | { type: "compact"; instruction?: string | undefined }
  /** With `expected`, a value is stored only if `JSON.stringify([old_value])` still equals it. */
  | { type: "store"; record: SessionRecord; expected?: string | undefined }
  | { type: "show"; shown: Omit<Shown, "position">; at?: number | undefined }
  /** From outside the turn. It lasts until the request is answered or withdrawn. */
  | { type: "ask"; request: RequestRecord }
  /** From a child, with its requests that wait. */
  | { type: "report"; child: ChildRecord; requests: RequestRecord[] };

interface LiveTurn extends TurnRun {
  abort(reason: DowncityError): void;
}

const AFTER_STOP_MS = 30_000;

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
  /** Ends the waits of `ask` commands. */
  readonly #life = new AbortController();
  /** Set once the writer is giving the session up. After `halt` nothing more is stored. */
  #ending: "close" | "halt" | undefined;

  constructor(parts: SessionParts & RequestCaches, shared: boolean) {
    const requests = new Requests(parts.journal, parts.host, parts.link.family);
    this.#parts = { ...parts, requests };
    this.#shared = shared;
  }

  /** Whether it may still store. */
  get is_open(): boolean {
    return this.#ending !== "halt";
  }

  /** Withdraws the requests that nothing can take up again, as the process that asked is gone. */
  withdraw_lapsed(): Promise<void> {
    const { journal, requests } = this.#parts;
    return requests.withdraw(journal.state.requests.transient());
  }

  /** Records that the calls which a dead process had started have an unknown outcome. They never run again. */
  async close_cut_off_calls(): Promise<void> {
    const { journal } = this.#parts;
    if (this.turns.size === 0 && journal.state.cut_off_calls().length > 0)
      await journal.commit(close_calls(journal.state));
  }

  /** Commands take effect in the order of the calls: each stores what it has to before it first waits. */
  execute(command: Command): PromiseLike<Turn | undefined> {
    return this.activity.track(this.#execute(command).then((turn) => turn ?? undefined));
  }

  /** Stops all work, and stores that. If the reason is `suspended()`, the open turn stays open. */
  async close(reason: DowncityError): Promise<void> {
    await this.#end("close", reason);
    await this.activity.idle();
  }

  halt(reason: DowncityError): Promise<void> {
    return this.#end("halt", reason);
  }

  async finish(): Promise<void> {
    this.#ending = "halt";
  }

  async #execute(command: Command): Promise<Turn | void> {
    const { link, requests } = this.#parts;
    if (["prompt", "resume", "compact"].includes(command.type)) link.choose_model();
    switch (command.type) {
      case "prompt":
        return this.#prompt(command.input, command.validate);
      case "respond":
        return this.#respond(command.answer);
      case "stop":
        return this.#stop(command.turn_ids, command.all);
      case "resume":
        return this.#resume_all();
      case "compact":
        return this.#compact(command.instruction);
      case "store":
        return this.#store(command.record, command.expected);
      case "show":
        return this.#show(command.shown, command.at);
      case "ask":
        return requests.wait(command.request, this.#life.signal);
      case "report":
        return this.#take_report(command.child, command.requests);
    }
  }

  async #respond(answer: AnswerRecord): Promise<Turn | undefined> {
    const { journal, link, requests } = this.#parts;
    const id = id_of(answer);
    const before = journal.state.requests.all.get(id);
    const can_rerun = !!before && lasts_for_command(before.request) && !requests.awaited.has(id) && !before.answer;
    if (before?.turn_id) link.choose_model();
    const { request, turn_id } = await requests.answer(answer);
    if (request.command) return link.commands.rerun(request.command, can_rerun && journal.state.requests.open.has(id));
    // A child that no turn waits for may be a command's.
    if (!turn_id && child_of(request)) return this.#rerun_commands();
    return turn_id && !link.lost_narrowing ? this.#turn_of(turn_id) : undefined;
  }

  async #store(record: SessionRecord, expected?: string): Promise<void> {
    const { journal } = this.#parts;
    const { values, requests, turn } = journal.state;
    if (record.type === "withdrawn" && !requests.open.has(record.id)) return;
    if (
      record.type === "value" &&
      expected &&
      expected !== JSON.stringify([values.get(record.plugin)?.get(record.key)])
    )
      throw new DowncityError("VALUE_CHANGED", `"${record.key}" was changed while it was being updated.`);
    // A turn is synced at its end, and before each call that changes anything.
    await journal.commit([record], !turn);
  }

  async #show(shown: Omit<Shown, "position">, at?: number): Promise<void> {
    const { displays, messages } = this.#parts.journal.state;
    const {
      position = at ?? messages.length,
      markdown = "",
      place = shown.place,
      actions,
    } = displays.get(shown.id) ?? {};
    const is_same = markdown === shown.markdown && JSON.stringify(actions) === JSON.stringify(shown.actions);
    if (!is_same || place !== shown.place) await this.#store({ type: "show", ...shown, position });
  }

  async #take_report(child: ChildRecord, waiting: RequestRecord[]): Promise<void> {
    const { journal } = this.#parts;
    const { children, requests } = journal.state;
    if (child.count < (children.get(child.id)?.count ?? 0)) return;
    const ids = new Set(waiting.map(id_of));
    const ended = requests.pending().filter(({ id, request }) => child_of(request) === child.id && !ids.has(id));
    const added = waiting.filter((request) => !requests.all.has(id_of(request)));
    await journal.commit([child, ...ended.map(({ id }) => ({ type: "withdrawn" as const, id })), ...added]);
  }

  async #prompt(input: Input, validate?: Validator["validate"]): Promise<Turn> {
    const { id, output, limits, metadata, checksum, plugin, replaces, interrupts, ...parts } = input;
    const { journal, link } = this.#parts;
    const earlier = journal.state.inputs.get(id);
    if (earlier !== undefined) {
      const first = journal.state.checksums.get(id) ?? "";
      if (checksum && !checksum.startsWith(first) && !first.startsWith(checksum)) throw prompt_conflict(id);
      await journal.log.sync();
      return this.#turn_of(earlier);
    }
    const old = replaces === undefined ? undefined : this.#find_prompt(replaces);
    if (old || interrupts) for (const each of journal.state.unfinished_turns()) this.#take_on(each).abort(stopped());
    this.#settle_leftovers();
    const last = this.turns.get(journal.state.unfinished_turns().at(-1) ?? "");
    const is_alike =
      last && is_same_json(link.metadata_for(metadata), link.metadata_for(journal.state.metadata.get(last.turn_id)));
    const turn_id = is_alike && !last.closing && !output && !limits ? last.turn_id : unique_id();
    const more = { ...(plugin && { plugin }), ...(old && { replaces: old.replaces ?? old.id }) };
    const message = { role: "user" as const, id, turn_id, at: Date.now(), ...parts, ...more };
    const record = { type: "input", message, output, limits, metadata, checksum } as const;
    const stored = journal.commit([record, ...(old ? journal.state.title_after_edit(old, message) : [])], true);
    this.#take_on(turn_id).validate ??= validate;
    const feed = journal.feed(turn_id);
    await stored.finally(() => void this.#work());
    return feed;
  }

  #find_prompt(id: string): UserMessage {
    const found = this.#parts.journal.state.prompt(id);
    if (found) return found;
    throw new DowncityError("MESSAGE_NOT_FOUND", `The session has no prompt "${id}". See session.messages().`);
  }

  #turn_of(turn_id: string): Turn {
    const { journal } = this.#parts;
    if (!journal.state.results.has(turn_id)) this.#resume();
    return journal.feed(turn_id);
  }

  async #resume_all(): Promise<Turn | undefined> {
    const turn = this.#resume();
    const prompted = await this.#rerun_commands();
    return turn ?? prompted;
  }

  /** On shared storage, a command that has its answers may be running on another host. */
  async #rerun_commands(): Promise<Turn | undefined> {
    const { journal, link } = this.#parts;
    const commands = journal.state.requests.answered_commands();
    return (await Promise.all(commands.map((call) => link.commands.rerun(call, !this.#shared)))).find(Boolean);
  }

  #resume(): Turn | undefined {
    const { journal } = this.#parts;
    const [first] = journal.state.unfinished_turns().map((turn_id) => this.#take_on(turn_id));
    if (!first) return undefined;
    void this.#work();
    return journal.feed(first.turn_id);
  }

  async #stop(turn_ids: string[], all = false): Promise<void> {
    const { journal, link, requests } = this.#parts;
    const unfinished = journal.state.unfinished_turns();
    // A turn that has stored its end, and is still syncing it, is waited for too.
    const stopping = turn_ids.filter((turn_id) => unfinished.includes(turn_id) || this.turns.has(turn_id));
    this.#abort(
      stopping.map((turn_id) => this.#take_on(turn_id)),
      stopped(),
    );
    const finished = stopping.map((turn_id) => journal.feed(turn_id).finished);
    void this.#work();
    const outside = journal.state.requests.pending().filter(({ request }) => !request.asked_by && !child_of(request));
    await Promise.all([...finished, all && requests.withdraw(outside), all && link.family.stop_children()]);
  }

  async #compact(instruction: string | undefined): Promise<void> {
    const { host, journal, commands } = this.#parts;
    this.#settle_leftovers();
    const compacted = commands
      .defer((run) => compact(run, "prompts", instruction).then(() => journal.log.sync()))
      .catch((error) => Promise.reject(host.redactor.error(error)));
    const in_turn = this.turns.values().some(({ signal }) => !is_leftover(signal));
    void this.#work();
    // The checkpoint may be waiting for the caller, if that is a tool or a hook.
    if (in_turn) compacted.catch((error) => this.#show_compaction_failure(error)).catch(ignore);
    else await compacted;
  }

  async #show_compaction_failure({ message }: DowncityError): Promise<void> {
    this.#parts.host.logger.warn(`A compaction was not made: ${message}`);
    const markdown = `The history was not summarised. ${message}`;
    if (this.is_open) await this.#show({ id: unique_id(), place: "message", markdown });
  }

  /** Turns that a dead process left are closed before anything new, unless one had asked the user. */
  #settle_leftovers(): void {
    const { journal } = this.#parts;
    const leftovers = journal.state.unfinished_turns().filter((turn_id) => !this.turns.has(turn_id));
    if (leftovers.length === 0) return;
    if (this.#shared || journal.state.has_open_requests) this.#resume();
    else for (const turn_id of leftovers) this.#take_on(turn_id).abort(interrupted());
  }

  #take_on(turn_id: string): LiveTurn {
    const known = this.turns.get(turn_id);
    if (known) return known;
    const controller = new AbortController();
    const abort = (reason: DowncityError) => {
      turn.closing = true;
      controller.abort(reason);
    };
    const { journal, requests } = this.#parts;
    const asker = session_asker(requests, () => {
      if (journal.state.turn?.id === turn_id) return { asked_by: journal.state.turn.scope };
      throw new DowncityError("ANSWER_REQUIRED", "The user cannot be asked, as the turn has ended.");
    });
    const turn: LiveTurn = { ...this.#parts, turn_id, signal: controller.signal, asker, closing: false, abort };
    this.turns.set(turn_id, turn);
    journal.feed(turn_id);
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
    this.#life.abort(reason);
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
    const { journal, link, turn_id, signal } = turn;
    if (!journal.state.turn) {
      const start = { type: "turn_start", turn_id, writer: journal.log.writer?.holder } as const;
      await journal.commit([start, ...deliveries(journal.state, turn_id)]);
    } else if (!signal.aborted && !(await take_over(turn, this.#shared))) return true;

    const ending = await reach_ending(turn, journal.state.turn as TurnState);
    if (this.is_open && !is_suspended(signal)) {
      if (ending.stop_reason !== "done") await link.family.stop_children();
      await after_turn(turn, ending);
      await link.family.report().catch(ignore);
    }
    if (!this.is_open) return false;
    if (is_suspended(signal)) {
      await journal.commit([...close_calls(journal.state), { type: "handover" }], true);
      journal.abandon(signal.reason, "stopped");
      return false;
    }
    journal.feed(turn_id).result = turn_result(journal.state, turn_id, ending);
    await journal.commit(close_turn(journal.state, turn_id, ending), true);
    return true;
  }
}

const is_leftover = (signal: AbortSignal) => signal.reason?.code === "TURN_INTERRUPTED";

async function reach_ending(turn: LiveTurn, state: TurnState): Promise<Ending> {
  const { signal } = turn;
  const ms = state.limits?.ms ?? MAX_TIMER_MS;
  const timer = ms < MAX_TIMER_MS ? setTimeout(() => turn.abort(limit_reached("ms", ms)), ms) : undefined;
  try {
    return await run_turn(turn, state);
  } catch (thrown) {
    turn.closing = true;
    const error = turn.host.redactor.error(signal.aborted ? signal.reason : thrown);
    if (error.code === "LIMIT_REACHED") return { stop_reason: "limit", error };
    return { stop_reason: signal.aborted && !is_leftover(signal) ? "stopped" : "error", error };
  } finally {
    clearTimeout(timer);
  }
}

/** Never rejects. If the turn is stopped, before or meanwhile, the hooks have a limited time to end. */
async function after_turn(turn: TurnRun, ending: Ending): Promise<void> {
  const { host, journal, link, turn_id } = turn;
  if (!host.has_hook("after_turn")) return;
  const signal = turn.signal.aborted ? AbortSignal.timeout(AFTER_STOP_MS) : turn.signal;
  const run_hooks = async () => {
    using snapshot = await host.checkpoint(signal);
    const is_own = signal === turn.signal;
    const contexts = is_own
      ? contexts_of(turn, snapshot)
      : new Contexts<StepContext>(snapshot, link.origin(signal, { turn_id }), { turn_id });
    const hooks = snapshot.toolset.hooks.call("after_turn", async (hook, plugin) =>
      logged(plugin, "after_turn", Promise.try(hook, turn_result(journal.state, turn_id, ending), contexts.of(plugin))),
    );
    await abortable(hooks, signal, is_own ? AFTER_STOP_MS : 0);
  };
  await run_hooks().catch((error) => host.logger.warn(`after_turn was given up: ${message_of(error)}`, { turn_id }));
}

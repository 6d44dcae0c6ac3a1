import { replay_turn, type SessionRecord, SessionState, TurnFeed } from "@downcity/host/session";
import type { Turn } from "@downcity/plugin-api";
import { parse_records } from "@downcity/records";
import { ignore } from "@downcity/support";
import { DowncityError } from "@downcity/workspace/protocol";
import type { OpenSession } from "../agents.ts";
import type { Limits } from "../options.ts";
import { Kept } from "./kept.ts";
import { frame, type Outlet, position_in } from "./outlet.ts";

/** Two tellings of one turn may cut its text differently, so an event's id names the telling. */
const names = new WeakMap<Turn, string>();

/** Streams turns straight from the events that they hold anyway. A reader costs a position, however slow it is. */
export class Turns {
  readonly #finished: Kept<Turn>;

  constructor(limits: Limits) {
    this.#finished = new Kept(limits);
  }

  /** Keeps the turn's events for a while after its end, and returns what a client is told of it. */
  offer({ key, controller }: OpenSession, turn: Turn | undefined): { turn_id?: string } {
    if (!turn) return {};
    if (!names.has(turn)) {
      names.set(turn, crypto.randomUUID().slice(-12));
      void turn.finished.then(() => {
        // A turn can also end for this process alone, and go on later.
        const is_over = controller.journal.state.results.has(turn.id);
        if (is_over && !this.#finished.get(key + turn.id)) this.#finished.set(key + turn.id, turn);
      });
    }
    return { turn_id: turn.id };
  }

  async find(open: OpenSession, turn_id: string): Promise<Turn> {
    const { journal } = open.controller;
    const turn = journal.feeds.get(turn_id) ?? this.#finished.get(open.key + turn_id) ?? (await retell(open, turn_id));
    this.offer(open, turn);
    return turn;
  }

  close(): void {
    this.#finished.clear();
  }
}

export async function send_turn(turn: Turn, outlet: Outlet, last_id: string | undefined): Promise<void> {
  const name = names.get(turn) as string;
  const seen = last_id === undefined ? 0 : position_in(name, last_id);
  await outlet.send(frame({}, { event: seen === undefined ? "reload" : "open", id: `${name}:${seen ?? 0}` }));
  let position = 0;
  for await (const event of turn) {
    if (++position <= (seen ?? 0)) continue;
    const full = outlet.send(frame(event, { id: `${name}:${position}` }));
    if (full) await full;
  }
}

/** A turn that this process has no events of, from the log. */
async function retell({ controller, session, store }: OpenSession, turn_id: string): Promise<Turn> {
  const { journal } = controller;
  if (journal.state.unfinished_turns().includes(turn_id)) {
    // A wait for approval outlives a restart, so it must not be told as an interruption.
    if (journal.state.held && !(await session.active_turn())) await session.resume().catch(ignore);
    const feed = journal.feed(turn_id);
    controller.review();
    return feed;
  }
  if (journal.state.last_turn?.id === turn_id) return journal.feed(turn_id);
  if (!journal.state.results.has(turn_id)) {
    throw new DowncityError(
      "TURN_NOT_FOUND",
      `Session "${session.id}" has no turn ${turn_id}. Use the id of a prompt's turn.`,
    );
  }
  const state = new SessionState();
  for (const record of parse_records<SessionRecord>(await store.export(session.id), `session "${session.id}"`)) {
    if (!state.results.has(turn_id)) state.apply(record);
  }
  const feed = new TurnFeed(turn_id);
  for (const event of replay_turn(state, session.id, turn_id)) feed.push(event);
  return feed;
}

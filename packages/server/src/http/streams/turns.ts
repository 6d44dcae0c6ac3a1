import { replay_turn, type SessionRecord, SessionState, TurnFeed } from "@downcity/host/session";
import type { Turn } from "@downcity/plugin-api";
import { parse_records } from "@downcity/records";
import { ignore } from "@downcity/support";
import { DowncityError } from "@downcity/workspace/protocol";
import type { OpenSession } from "../agents.ts";
import type { Limits } from "../options.ts";
import { type EventStream, frame, resume_position } from "./event-stream.ts";
import { ResumeCache } from "./resume-cache.ts";

/** A turn that is replayed from the log splits its text differently, so each Turn object has its own prefix for ids. */
const id_prefixes = new WeakMap<Turn, string>();

/** Finds the turns to stream. A Turn holds its own events, so nothing is buffered for a slow reader. */
export class Turns {
  readonly #finished: ResumeCache<Turn>;

  constructor(limits: Limits, closed: AbortSignal) {
    this.#finished = new ResumeCache(limits, closed);
  }

  /** Keeps the turn's events for a while after its end, and returns what a client is told of it. */
  track({ key, controller }: OpenSession, turn: Turn | undefined): { turn_id?: string } {
    if (!turn?.id) return {};
    if (!id_prefixes.has(turn)) {
      id_prefixes.set(turn, crypto.randomUUID().slice(-12));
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
    const turn = journal.feeds.get(turn_id) ?? this.#finished.get(open.key + turn_id) ?? (await replay(open, turn_id));
    this.track(open, turn);
    return turn;
  }
}

export async function send_turn(turn: Turn, stream: EventStream, request: Request): Promise<void> {
  const prefix = id_prefixes.get(turn) as string;
  const seen = resume_position(request, prefix) ?? 0;
  await stream.send(frame({}, { event: seen < 0 ? "reload" : "open", id: `${prefix}:${Math.max(seen, 0)}` }));
  let position = 0;
  for await (const event of turn)
    if (++position > seen) await stream.send(frame(event, { id: `${prefix}:${position}` }));
}

/** Rebuilds from the log a turn whose events this process does not have. */
async function replay({ controller, session, store }: OpenSession, turn_id: string): Promise<Turn> {
  const { journal } = controller;
  if (journal.state.unfinished_turns().includes(turn_id)) {
    // A wait for the user outlives a restart, so it must not be reported as an interruption.
    if (journal.state.has_open_requests && !(await session.active_turn())) await session.resume().catch(ignore);
    return controller.follow_turn(turn_id);
  }
  if (journal.state.last_turn?.id === turn_id) return journal.feed(turn_id);
  if (!journal.state.results.has(turn_id)) {
    const remedy = "Use the id of a prompt's turn.";
    throw new DowncityError("TURN_NOT_FOUND", `Session "${session.id}" has no turn ${turn_id}. ${remedy}`);
  }
  const state = new SessionState();
  for (const record of parse_records<SessionRecord>(await store.lines(session.id), `session "${session.id}"`)) {
    if (!state.results.has(turn_id)) state.apply(record);
  }
  const feed = new TurnFeed(turn_id, journal);
  for (const event of replay_turn(state, session.id, turn_id)) feed.push(event);
  return feed;
}

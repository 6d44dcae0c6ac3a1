import { EventDeduplicator } from "@downcity/host/events";
import type { SessionJournal } from "@downcity/host/session";
import type { SessionEvent, Turn } from "@downcity/plugin-api";
import { CatchUp, current_events } from "../catch-up.ts";
import type { GroupEventBody } from "../types.ts";

/** Passes members' events to a chat's listeners: each once, even if the work moves to this process or from it. */
export class MemberEvents {
  readonly #emit: (event: GroupEventBody) => void;
  /** By the ids of unfinished turns. Only the latest `source` of a turn is passed on. */
  readonly #told = new Map<string, { readonly deduplicator: EventDeduplicator; source: Turn }>();
  /** By Agent id, from the first `catch_up` on. */
  readonly #known = new Map<string, CatchUp>();

  constructor(emit: (event: GroupEventBody) => void) {
    this.#emit = emit;
  }

  /** Resolves when the turn has ended, or has a newer source. */
  async tell(agent_id: string, turn: Turn, signal?: AbortSignal): Promise<void> {
    const earlier = this.#told.get(turn.id);
    earlier?.deduplicator.reload();
    const told = earlier ?? { deduplicator: new EventDeduplicator(), source: turn };
    told.source = turn;
    this.#told.set(turn.id, told);
    for await (const each of turn) {
      if (told.source !== turn || signal?.aborted) return;
      for (const event of told.deduplicator.add(each)) this.#pass(agent_id, event);
    }
    this.#told.delete(turn.id);
  }

  /** Takes any event of a member's session, and passes on those that belong to no turn. */
  tell_between_turns(agent_id: string, event: SessionEvent): void {
    if (event.turn_id === "") this.#pass(agent_id, event);
  }

  /** Tells how a member's requests and displays changed while nothing here was listening to its session. */
  catch_up(agent_id: string, { state, id }: SessionJournal): void {
    const current = current_events(state, id);
    const known = this.#known.get(agent_id);
    for (const event of known?.since(current) ?? []) this.#emit({ type: "member", agent_id, event });
    if (known) return;
    const first = new CatchUp();
    for (const event of current) first.add(event);
    this.#known.set(agent_id, first);
  }

  /** Called when nobody listens, so that the next listener gets each turn from its start. */
  forget(): void {
    this.#told.clear();
    this.#known.clear();
  }

  #pass(agent_id: string, event: SessionEvent): void {
    if (this.#known.get(agent_id)?.add(event) !== false) this.#emit({ type: "member", agent_id, event });
  }
}

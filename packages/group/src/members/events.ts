import { EventDeduplicator } from "@downcity/host/events";
import type { Turn } from "@downcity/plugin-api";
import type { GroupEventBody } from "../types.ts";

/** Passes the events of members' turns to a chat's listeners: each once, even if the turn moves to this process or from it. */
export class MemberEvents {
  readonly #emit: (event: GroupEventBody) => void;
  /** By the ids of unfinished turns. Only the latest `source` of a turn is passed on. */
  readonly #told = new Map<string, { readonly deduplicator: EventDeduplicator; source: Turn }>();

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
      for (const event of told.deduplicator.add(each)) this.#emit({ type: "member", agent_id, event });
    }
    this.#told.delete(turn.id);
  }

  /** Called when nobody listens, so that the next listener gets each turn from its start. */
  forget(): void {
    this.#told.clear();
  }
}

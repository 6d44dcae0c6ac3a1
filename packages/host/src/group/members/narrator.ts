import type { Turn } from "@downcity/plugin-api";
import { Splice } from "../../client/splice.ts";
import type { GroupEventBody } from "../types.ts";

/** Tells members' turns to a chat's listeners: each event once, even if the turn moves to this process or from it. */
export class Narrator {
  readonly #emit: (event: GroupEventBody) => void;
  /** By the ids of unfinished turns. `source` is the latest telling, which silences those before it. */
  readonly #told = new Map<string, { readonly splice: Splice; source: Turn }>();

  constructor(emit: (event: GroupEventBody) => void) {
    this.#emit = emit;
  }

  /** Resolves when the turn has ended, or is told from elsewhere. */
  async tell(agent_id: string, turn: Turn, signal?: AbortSignal): Promise<void> {
    const earlier = this.#told.get(turn.id);
    earlier?.splice.reload();
    const told = earlier ?? { splice: new Splice(), source: turn };
    told.source = turn;
    this.#told.set(turn.id, told);
    for await (const each of turn) {
      if (told.source !== turn || signal?.aborted) return;
      for (const event of told.splice.add(each)) this.#emit({ type: "member", agent_id, event });
    }
    this.#told.delete(turn.id);
  }

  /** For when nobody listens: the next listener has heard nothing. */
  forget(): void {
    this.#told.clear();
  }
}

import type { CallContext } from "@downcity/plugin-api";
import type { Scope } from "./services/context.ts";

export interface HeldContext {
  readonly id: number;
  readonly context: CallContext;
  readonly scope: Scope;
  /** The calls and requests under way that use it. */
  users: number;
}

const MAX_UNUSED = 100;

/**
 * The host's contexts that an isolate can name by number. A plugin may go on using one after its hook has returned, and
 * the host cannot know for how long, so the latest unused ones are kept too.
 */
export class HeldContexts {
  readonly #by_id = new Map<number, HeldContext>();
  readonly #by_context = new WeakMap<object, HeldContext>();
  /** Oldest first. */
  readonly #unused = new Set<HeldContext>();
  #last_id = 0;

  /** Holds a context until `release`. */
  add(context: CallContext, scope: Scope): HeldContext {
    const held = this.#by_context.get(context) ?? { id: ++this.#last_id, context, scope, users: 0 };
    this.#by_context.set(context, held);
    this.#by_id.set(held.id, held);
    return this.take(held.id) as HeldContext;
  }

  /** Holds a context, if it is still known, until `release`. */
  take(id: number): HeldContext | undefined {
    const held = this.#by_id.get(id);
    if (!held) return undefined;
    held.users++;
    this.#unused.delete(held);
    return held;
  }

  release(held: HeldContext): void {
    if (--held.users > 0) return;
    this.#unused.add(held);
    for (const oldest of this.#unused) {
      if (this.#unused.size <= MAX_UNUSED) return;
      this.#unused.delete(oldest);
      this.#by_id.delete(oldest.id);
    }
  }
}

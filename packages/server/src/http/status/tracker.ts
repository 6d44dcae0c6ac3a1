import { within } from "@downcity/support";
import { is_downcity_error } from "@downcity/workspace/protocol";
import type { ConversationStatus } from "../../client/types.ts";

/** How long a conversation is still reported after its turn has ended. */
export const RECENT_MS = 60_000;
/** How long one conversation may hold up the report of the others, as when a member is entering its Workspace. */
const PATIENCE_MS = 2000;

interface Reading {
  status: ConversationStatus;
  /** Kept, so that the next reading takes only what is new in the log. */
  session: object;
}

/** One user's sessions with an Agent in a Workspace, or chats with a Group. */
export interface Source {
  /** The ids of those that may be running, waiting or just ended. Finding them reads nothing of the others. */
  candidates(): Promise<string[]>;
  /** Undefined for one that is not to be reported. */
  read(id: string): Promise<Reading | undefined>;
}

interface Tracked {
  last?: Reading | undefined;
  /** When it was last found running or waiting. */
  active_at: number;
  reading?: Promise<void> | undefined;
}

/** Follows each of a source's conversations from when it is a candidate until a while after its end. */
export class Tracker {
  readonly #source: Source;
  readonly #tracked = new Map<string, Tracked>();

  constructor(source: Source) {
    this.#source = source;
  }

  async read(): Promise<ConversationStatus[]> {
    // Storage that is out of reach may come back. Until then, the last readings stand.
    for (const id of await this.#source.candidates().catch(() => [])) {
      if (!this.#tracked.has(id)) this.#tracked.set(id, { active_at: 0 });
    }
    const readings = [...this.#tracked].map(([id, tracked]) => (tracked.reading ??= this.#update(id, tracked)));
    await within(PATIENCE_MS, Promise.all(readings), () => undefined);
    return [...this.#tracked.values()].flatMap(({ last }) => last?.status ?? []);
  }

  async #update(id: string, tracked: Tracked): Promise<void> {
    const is_gone = (error: unknown) => is_downcity_error(error) && /^(SESSION|WORKSPACE)_/.test(error.code);
    const now = await this.#source.read(id).catch((error) => (is_gone(error) ? undefined : tracked.last));
    tracked.last = now;
    tracked.reading = undefined;
    if (now && now.status.status !== "idle") tracked.active_at = Date.now();
    // A turn can fail long after its last message.
    const at = Math.max(now?.status.updated_at ?? 0, tracked.active_at);

    if (!now || at < Date.now() - RECENT_MS) this.#tracked.delete(id);
  }
}

import type { PluginStorage } from "@downcity/plugin-api";

export interface Note {
  id: string;
  text: string;
  /** ISO 8601. */
  saved_at: string;
}

/** Changes whenever its shard has, by shard. */
type Stamps = Record<string, string>;

/**
 * Notes in storage, spread over 256 shards by the start of their ids. A write rewrites one shard, and one read of the
 * stamps tells which shards any process has changed. One key for each note would make that read as long as the notes
 * are many, and one key for all would do the same to each write.
 */
export class NoteShards {
  readonly #storage: PluginStorage;
  readonly #seen = new Map<string, { stamp: string; notes: Note[] }>();

  constructor(storage: PluginStorage) {
    this.#storage = storage;
  }

  /** Changes the shard that holds, or would hold, this id. */
  async change(id: string, change: (notes: Note[]) => Note[]): Promise<void> {
    const shard = id.slice(0, 2);
    await this.#storage.update<Note[]>(`shelf-${shard}`, (notes = []) => change(notes));
    await this.#storage.update<Stamps>("stamps", (stamps) => ({ ...stamps, [shard]: crypto.randomUUID().slice(0, 8) }));
  }

  /** Tells the listener of each shard that has changed since the last call. Calls must not overlap. */
  async read_changes(listener: (before: Note[], after: Note[]) => void): Promise<void> {
    const stamps = (await this.#storage.get<Stamps>("stamps")) ?? {};
    for (const [shard, stamp] of Object.entries(stamps)) {
      const seen = this.#seen.get(shard);
      if (seen?.stamp === stamp) continue;
      const notes = (await this.#storage.get<Note[]>(`shelf-${shard}`)) ?? [];
      this.#seen.set(shard, { stamp, notes });
      listener(seen?.notes ?? [], notes);
    }
  }
}

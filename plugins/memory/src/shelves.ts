import type { PluginStorage } from "@downcity/plugin-api";

export interface Note {
  id: string;
  text: string;
  /** ISO 8601. */
  saved_at: string;
}

/** Changes whenever its shelf has, by shelf. */
type Stamps = Record<string, string>;

/**
 * Notes in storage, spread over 256 shelves by the start of their ids. A write rewrites one shelf, and one read of the
 * stamps tells which shelves any process has changed. One key for each note would make that read as long as the notes
 * are many, and one key for all would do the same to each write.
 */
export class Shelves {
  readonly #storage: PluginStorage;
  readonly #seen = new Map<string, { stamp: string; notes: Note[] }>();

  constructor(storage: PluginStorage) {
    this.#storage = storage;
  }

  /** Changes the shelf that holds, or would hold, this id. */
  async change(id: string, change: (notes: Note[]) => Note[]): Promise<void> {
    const shelf = id.slice(0, 2);
    await this.#storage.update<Note[]>(`shelf-${shelf}`, (notes = []) => change(notes));
    await this.#storage.update<Stamps>("stamps", (stamps) => ({ ...stamps, [shelf]: crypto.randomUUID().slice(0, 8) }));
  }

  /** Tells the listener of each shelf that has changed since the last call. Calls must not overlap. */
  async read_changes(listener: (before: Note[], after: Note[]) => void): Promise<void> {
    const stamps = (await this.#storage.get<Stamps>("stamps")) ?? {};
    for (const [shelf, stamp] of Object.entries(stamps)) {
      const seen = this.#seen.get(shelf);
      if (seen?.stamp === stamp) continue;
      const notes = (await this.#storage.get<Note[]>(`shelf-${shelf}`)) ?? [];
      this.#seen.set(shelf, { stamp, notes });
      listener(seen?.notes ?? [], notes);
    }
  }
}

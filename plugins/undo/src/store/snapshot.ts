import type { Entry, Version } from "../tree/entry.ts";
import { child_of, name_of, parent_of } from "../tree/paths.ts";
import type { Database } from "./database.ts";

/** A folder's entries by name. */
export type Listing = Map<string, Entry>;

/** The project as the last scan saw it. It is stored with a row for each folder, and held in memory too. */
export class Snapshot {
  /** How many entries it has. */
  size = 0;
  readonly #database: Database;
  readonly #listings = new Map<string, Listing>();
  #version: number | undefined;

  constructor(database: Database) {
    this.#database = database;
  }

  /** Reads it again if another process has written since. */
  load(): void {
    const version = this.#database.pragma("data_version");
    if (version === this.#version) return;
    this.#listings.clear();
    this.size = 0;
    for (const { path, entries } of this.#database.all<{ path: string; entries: string }>("SELECT * FROM folders"))
      this.#hold(path, new Map(JSON.parse(entries)));
    this.#version = version;
  }

  /** Call it when a transaction has failed. */
  forget(): void {
    this.#version = undefined;
  }

  listing(folder: string): Listing | undefined {
    return this.#listings.get(folder);
  }

  get(path: string): Version {
    return this.#listings.get(parent_of(path))?.get(name_of(path));
  }

  *below(folder: string): Generator<string> {
    for (const name of this.#listings.get(folder)?.keys() ?? []) {
      yield child_of(folder, name);
      yield* this.below(child_of(folder, name));
    }
  }

  *entries(): Generator<Entry> {
    for (const listing of this.#listings.values()) yield* listing.values();
  }

  set(folder: string, listing: Listing | undefined): void {
    this.#hold(folder, listing);
    if (listing) this.#database.run("REPLACE INTO folders VALUES (?, ?)", folder, JSON.stringify([...listing]));
    else this.#database.run("DELETE FROM folders WHERE path = ?", folder);
  }

  #hold(folder: string, listing: Listing | undefined): void {
    this.size += (listing?.size ?? 0) - (this.#listings.get(folder)?.size ?? 0);
    if (listing) this.#listings.set(folder, listing);
    else this.#listings.delete(folder);
  }
}

import { DowncityError, type PluginStorage } from "@downcity/plugin-api";
import MiniSearch from "minisearch";
import { type Note, NoteShards } from "./shards.ts";
import { note_terms, query_terms } from "./terms.ts";

/** The notes of one Agent in one Workspace. Every read first catches up with what any process has written. */
export class NoteStore {
  readonly #shards: NoteShards;
  readonly #notes = new Map<string, Note>();
  /** Notes that the index has yet to take. Only a search pays for that. */
  readonly #unindexed = new Set<Note>();
  readonly #index = new MiniSearch<Note>({
    fields: ["text"],
    tokenize: note_terms,
    searchOptions: {
      tokenize: query_terms,
      // "deploy" finds "deployment", and "deploys" finds "deploy". Numbers and short words must be exact.
      prefix: (term) => /^\p{L}{3,}$/u.test(term),
      fuzzy: (term) => /^\p{L}{5,}$/u.test(term) && 0.2,
    },
  });
  #caught_up: Promise<void> = Promise.resolve();

  constructor(storage: PluginStorage) {
    this.#shards = new NoteShards(storage);
  }

  async add(text: string): Promise<Note> {
    const note = { id: crypto.randomUUID().slice(-12), text, saved_at: new Date().toISOString() };
    await this.#shards.change(note.id, (notes) => [...notes, note]);
    return note;
  }

  async rewrite(id: string, text: string): Promise<Note> {
    const note = { id, text, saved_at: new Date().toISOString() };
    await this.#shards.change(id, (notes) => notes.with(position_of(id, notes), note));
    return note;
  }

  async remove(id: string): Promise<string> {
    await this.#shards.change(id, (notes) => notes.toSpliced(position_of(id, notes), 1));
    return id;
  }

  async count(): Promise<number> {
    await this.#catch_up();
    return this.#notes.size;
  }

  async newest_first(): Promise<Note[]> {
    await this.#catch_up();
    return [...this.#notes.values()].sort(by_age);
  }

  async search(query: string, limit: number): Promise<Note[]> {
    await this.#catch_up();
    for (const note of this.#unindexed) {
      this.#unindexed.delete(note);
      this.#index.add(note);
      // The first search indexes every note, and other sessions should not stand still for it.
      if (this.#unindexed.size % 500 === 499) await new Promise((resume) => setTimeout(resume));
    }
    return this.#index
      .search(query)
      .map(({ id, score }) => ({ score, note: this.#notes.get(id) as Note }))
      .sort((a, b) => b.score - a.score || by_age(a.note, b.note))
      .slice(0, limit)
      .map(({ note }) => note);
  }

  #catch_up(): Promise<void> {
    const read = () => this.#shards.read_changes((before, after) => this.#replace(before, after));
    this.#caught_up = this.#caught_up.then(read, read);
    return this.#caught_up;
  }

  #replace(before: Note[], after: Note[]): void {
    const current = new Map(after.map((note) => [note.id, note]));
    for (const { id } of before) {
      const known = this.#notes.get(id) as Note;
      if (current.get(id)?.text === known.text && current.get(id)?.saved_at === known.saved_at) continue;
      this.#notes.delete(id);
      if (!this.#unindexed.delete(known)) this.#index.remove(known);
    }
    for (const note of after.filter(({ id }) => !this.#notes.has(id))) {
      this.#notes.set(note.id, note);
      this.#unindexed.add(note);
    }
  }
}

function position_of(id: string, notes: Note[]): number {
  const position = notes.findIndex((note) => note.id === id);
  if (position >= 0) return position;
  throw new DowncityError("NOTE_NOT_FOUND", `There is no note with the id "${id}". Search for the note to get its id.`);
}

function by_age(a: Note, b: Note): number {
  return Date.parse(b.saved_at) - Date.parse(a.saved_at);
}

import { type Change, type Doubt, type Entry, is_same, type Version } from "../tree/entry.ts";
import type { Database } from "./database.ts";

/** A turn of a session that has no parent. It owns its children's changes too. */
export interface Owner {
  session_id: string;
  turn_id: string;
}

/** A turn that changed something. */
export interface Turn extends Owner {
  id: number;
  /** 0, or the number of the undo that took it back. The turns of one rewind share a number. */
  undone: number;
  /** That undo left changes that may not be the turn's. */
  has_doubts: number;
  /** Whether the model last heard that it is undone. */
  told_undone: number;
  /** An undo or a redo of it has begun and not ended. */
  is_restoring: number;
}

/** The turn's own changes, which an undo reverses, or those of its undo, which a redo reverses. */
export type MadeBy = "turn" | "undo";

interface Row {
  rowid: number;
  path: string;
  before: string | null;
  after: string | null;
  doubt: Doubt | null;
}

const TURNS_WITH_CHANGES = "SELECT * FROM turns WHERE EXISTS (SELECT 1 FROM changes WHERE turn = id)";

const to_json = (version: Version) => (version ? JSON.stringify(version) : null);
const from_json = (text: string | null): Version => (text ? JSON.parse(text) : undefined);

function to_change({ path, before, after, doubt }: Row): Change {
  return { path, before: from_json(before), after: from_json(after), doubt: doubt ?? undefined };
}

/** The turns, and what each changed. */
export class History {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  /** A session's turns, or all, the latest first. */
  turns(session_id?: string): Turn[] {
    if (session_id === undefined) return this.#database.all(`${TURNS_WITH_CHANGES} ORDER BY id DESC`);
    return this.#database.all(`${TURNS_WITH_CHANGES} AND session_id = ? ORDER BY id DESC`, session_id);
  }

  has_turns(session_id: string): boolean {
    return this.#database.get(`${TURNS_WITH_CHANGES} AND session_id = ? LIMIT 1`, session_id) !== undefined;
  }

  /** In the order in which they were made. */
  changes({ id }: Turn, made_by: MadeBy): Change[] {
    const sql = "SELECT * FROM changes WHERE turn = ? AND made_by = ? ORDER BY rowid";
    return this.#database.all<Row>(sql, id, made_by).map(to_change);
  }

  /** Where this owner's changes go. A turn that is resumed after it was undone counts as a new one. */
  turn_of({ session_id, turn_id }: Owner): Turn {
    const find = "SELECT * FROM turns WHERE session_id = ? AND turn_id = ? AND undone = 0 ORDER BY id DESC";
    const create = "INSERT INTO turns (session_id, turn_id, at) VALUES (?, ?, ?) RETURNING *";
    const found = this.#database.get<Turn>(find, session_id, turn_id);
    return found ?? (this.#database.get(create, session_id, turn_id, Date.now()) as Turn);
  }

  /** A change that follows on from the path's last one is joined with it. */
  add({ id }: Turn, made_by: MadeBy, change: Change): void {
    const database = this.#database;
    const { path, after, doubt } = change;
    const latest =
      "SELECT rowid, * FROM changes WHERE turn = ? AND made_by = ? AND path = ? ORDER BY rowid DESC LIMIT 1";
    const row = database.get<Row>(latest, id, made_by, path);
    const last = row && to_change(row);
    const follows = row && last && last.doubt === doubt && is_same(last.after, change.before);
    const { before } = follows ? last : change;
    if (follows) database.run("DELETE FROM changes WHERE rowid = ?", row.rowid);
    if (is_same(before, after)) return;
    const insert = "INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?)";
    database.run(insert, id, made_by, path, to_json(before), to_json(after), doubt ?? null);
  }

  mark_restoring({ id }: Turn): void {
    this.#database.run("UPDATE turns SET is_restoring = 1 WHERE id = ?", id);
  }

  mark_undone({ id }: Turn, number: number, has_doubts: boolean): void {
    const sql = "UPDATE turns SET undone = ?, has_doubts = ?, is_restoring = 0 WHERE id = ?";
    this.#database.run(sql, number, Number(has_doubts), id);
  }

  mark_redone(turn: Turn): void {
    this.mark_undone(turn, 0, false);
    this.#database.run("DELETE FROM changes WHERE turn = ? AND made_by = 'undo'", turn.id);
  }

  mark_told({ id, undone }: Turn): void {
    this.#database.run("UPDATE turns SET told_undone = ? WHERE id = ?", Number(undone > 0), id);
  }

  /** Every version that some change refers to. */
  versions(): Entry[] {
    const rows = this.#database.all<Row>("SELECT before, after FROM changes");
    return rows.flatMap(({ before, after }) => [from_json(before) ?? [], from_json(after) ?? []].flat());
  }

  drop_session(session_id: string): void {
    this.#database.run("DELETE FROM turns WHERE session_id = ?", session_id);
  }

  drop_older_than(time: number): void {
    this.#database.run("DELETE FROM turns WHERE at < ?", time);
  }

  /** Never the latest turn. Returns whether there was any to drop. */
  drop_older_half(): boolean {
    const turns = this.turns();
    const last_kept = turns[Math.ceil(turns.length / 2) - 1];
    if (last_kept) this.#database.run("DELETE FROM turns WHERE id < ?", last_kept.id);
    return turns.length > 1;
  }
}

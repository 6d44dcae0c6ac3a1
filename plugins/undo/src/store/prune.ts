import type { Options } from "../options.ts";
import type { Contents } from "./contents.ts";
import type { Database } from "./database.ts";
import type { History } from "./history.ts";
import type { Snapshot } from "./snapshot.ts";

const HOUR_MS = 3_600_000;
/** Past this share of `max_total_bytes`, old turns go to make room. */
const FULL = 0.85;

export interface Store {
  database: Database;
  contents: Contents;
  snapshot: Snapshot;
  history: History;
}

/** Drops old turns and the copies that only they need: once an hour, and whenever the store is nearly full. */
export function prune({ database, contents, snapshot, history }: Store, options: Options): void {
  const is_full = () => contents.bytes > FULL * options.max_total_bytes;
  const last = database.get<{ at: number }>("SELECT at FROM pruned")?.at ?? 0;
  if (!is_full() && Math.abs(Date.now() - last) < HOUR_MS) return;
  database.run("REPLACE INTO pruned VALUES (1, ?)", Date.now());
  history.drop_older_than(Date.now() - options.keep_days * 24 * HOUR_MS);
  do {
    const files = [...snapshot.entries(), ...history.versions()].filter(({ kind }) => kind === "file");
    contents.keep_only(files.map(({ content }) => content ?? ""));
  } while (is_full() && history.drop_older_half());
}

import { check_optional_text, invalid_option, number_option } from "@downcity/workspace/checks";
import type { Awaitable, StorageEntry, StorageKey, StorageScope } from "@downcity/workspace/protocol";
import { folder_key, SUFFIX } from "./keys.ts";
import { parse_records } from "./record-log.ts";

export interface ListOptions {
  /** 50 by default. */
  limit?: number | undefined;
  cursor?: string | undefined;
  /** Lists the archived sessions instead. */
  archived?: boolean | undefined;
  /** Lists this user's sessions. Left out, those that belong to nobody are listed. */
  user?: string | undefined;
  /** Lists only those whose title holds each of these words, whatever their case and accents. */
  search?: string | undefined;
}

const TITLE_LENGTH = 80;
/** The header, the first prompt, and room for one record between them. */
export const HEAD_RECORDS = 3;

const newest_first = (a: StorageEntry, b: StorageEntry) =>
  b.modified_at - a.modified_at || Number(a.name < b.name) - Number(a.name > b.name);

/** The start of a log. It has no `records` if they cannot be read. */
export interface LogHead<Entry> {
  id: string;
  updated_at: number;
  records?: Entry[];
}

/**
 * Reads only the first records of the logs on the page. A log that `describe` has nothing for is left out.
 * `only` limits it to the logs with these ids.
 */
export async function list_logs<Entry, Item extends object>(
  scope: StorageScope,
  folder: StorageKey,
  options: ListOptions,
  describe: (head: LogHead<Entry>) => Awaitable<Item | undefined>,
  only?: { has(id: string): boolean },
): Promise<{ items: Item[]; next_cursor?: string }> {
  const limit = number_option("limit", options.limit ?? 50);
  const after = options.cursor === undefined ? undefined : read_cursor(options.cursor);
  check_optional_text("search", options.search);
  const words = folded(options.search ?? "").match(/\S+/g) ?? [];
  const fits = (item: Item) => words.every((word) => "title" in item && folded(String(item.title)).includes(word));
  const entries = (await scope.list(folder))
    .filter((entry) => entry.name.endsWith(SUFFIX) && (!after || newest_first(after, entry) < 0))
    .filter((entry) => !only || only.has(entry.name.slice(0, -SUFFIX.length)))
    .sort(newest_first);

  const items: Item[] = [];
  let next = 0;
  while (items.length < limit && next < entries.length) {
    const batch = entries.slice(next, next + Math.min(Math.ceil(limit - items.length), 64));
    next += batch.length;
    const summaries = await Promise.all(
      batch.map((entry) => read_head<Entry>(scope, folder, entry).then((head) => head && describe(head))),
    );
    items.push(...summaries.filter((summary) => summary !== undefined).filter(fits));
  }
  const last = entries[next - 1];
  return last && next < entries.length ? { items, next_cursor: `${last.modified_at}:${last.name}` } : { items };
}

/** How many sessions the user with this mark has, archived or not. */
export async function count_logs(scope: StorageScope, mark: string | undefined): Promise<number> {
  const folders = await Promise.all([false, true].map((archived) => scope.list(folder_key(archived, mark))));
  return folders.flat().length;
}

/** Upper case, in which "ß" and "ss" are the same, and so are the two forms of sigma. */
const folded = (text: string) =>
  text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .toUpperCase();

function read_cursor(cursor: string): StorageEntry {
  const [, time, name] = /^(-?[\d.]+):(.+)$/s.exec(cursor) ?? [];
  if (name === undefined) throw invalid_option("cursor", "the `next_cursor` of an earlier page", cursor);
  return { modified_at: Number(time), name };
}

/** Undefined for a log that was never begun. */
async function read_head<Entry>(
  scope: StorageScope,
  folder: StorageKey,
  entry: StorageEntry,
): Promise<LogHead<Entry> | undefined> {
  const { records: lines = [] } = (await scope.read([...folder, entry.name], { limit: HEAD_RECORDS })) ?? {};
  if (lines.length === 0) return undefined;
  const head = { id: entry.name.slice(0, -SUFFIX.length), updated_at: Math.floor(entry.modified_at) };
  try {
    return { ...head, records: parse_records<Entry>(lines, `session "${head.id}"`) };
  } catch {
    // One log that cannot be read must not hide the others. Opening it says what is wrong.
    return head;
  }
}

export function title_of(text: string): string {
  const start = text.trimStart().slice(0, TITLE_LENGTH * 2);
  return [...start.replace(/\s+/g, " ")].slice(0, TITLE_LENGTH).join("").trim().toWellFormed();
}

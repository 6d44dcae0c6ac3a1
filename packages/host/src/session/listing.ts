import type { SessionPage, SessionSummary } from "@downcity/plugin-api";
import type { StorageEntry, StorageScope } from "@downcity/workspace/protocol";
import type { Project } from "../agent/project.ts";
import { parse_records } from "../storage/record-log.ts";
import { invalid_option, number_option } from "../support/options.ts";
import { folder_key, SUFFIX } from "./keys.ts";
import type { SessionRecord } from "./records.ts";

export interface ListOptions {
  /** 50 by default. */
  limit?: number | undefined;
  cursor?: string | undefined;
  /** Lists the archived sessions instead. */
  archived?: boolean | undefined;
}

const TITLE_LENGTH = 80;
/** The header, the first prompt, and room for one record between them. */
const HEAD_RECORDS = 3;

const newest_first = (a: StorageEntry, b: StorageEntry) =>
  b.modified_at - a.modified_at || Number(a.name < b.name) - Number(a.name > b.name);

/** Reads only the first records of the sessions on the page. */
export async function list_sessions(scope: StorageScope, project: Project, options: ListOptions): Promise<SessionPage> {
  const limit = number_option("limit", options.limit ?? 50);
  const after = options.cursor === undefined ? undefined : read_cursor(options.cursor);
  const folder = folder_key(options.archived);
  const entries = (await scope.list(folder))
    .filter((entry) => entry.name.endsWith(SUFFIX) && (!after || newest_first(after, entry) < 0))
    .sort(newest_first);

  const items: SessionSummary[] = [];
  let next = 0;
  while (items.length < limit && next < entries.length) {
    const batch = entries.slice(next, next + Math.min(Math.ceil(limit - items.length), 64));
    next += batch.length;
    const summaries = await Promise.all(batch.map((entry) => summarise(scope, folder, entry, project)));
    items.push(...summaries.filter((summary) => summary !== undefined));
  }
  const last = entries[next - 1];
  return last && next < entries.length ? { items, next_cursor: `${last.modified_at}:${last.name}` } : { items };
}

function read_cursor(cursor: string): StorageEntry {
  const [, time, name] = /^(-?[\d.]+):(.+)$/s.exec(cursor) ?? [];
  if (name === undefined) throw invalid_option("cursor", "the `next_cursor` of an earlier page", cursor);
  return { modified_at: Number(time), name };
}

/** Undefined for a session that was never begun, or that belongs to another project. */
async function summarise(scope: StorageScope, folder: readonly string[], entry: StorageEntry, project: Project) {
  const { records: lines = [] } = (await scope.read([...folder, entry.name], { limit: HEAD_RECORDS })) ?? {};
  const id = entry.name.slice(0, -SUFFIX.length);
  const updated_at = Math.floor(entry.modified_at);
  let records: SessionRecord[];
  try {
    records = parse_records(lines, `session "${id}"`);
  } catch {
    // One log that cannot be read must not hide the others. Opening it says what is wrong.
    return { id, title: "(unreadable)", created_at: updated_at, updated_at };
  }
  const [header] = records;
  if (header?.type !== "session") return undefined;
  if (!(await project.owns(header.place))) return undefined;
  const parts = records.find((record) => record.type === "input")?.message.content ?? [];
  const text = parts.find((part) => part.type === "text")?.text ?? "";
  const title = [
    ...text
      .trimStart()
      .slice(0, TITLE_LENGTH * 2)
      .replace(/\s+/g, " "),
  ]
    .slice(0, TITLE_LENGTH)
    .join("");
  return { id, title: title.trim().toWellFormed(), created_at: header.created_at, updated_at };
}

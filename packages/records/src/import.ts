import { ignore } from "@downcity/support";
import { invalid_option, parse_json } from "@downcity/workspace/checks";
import { DowncityError, is_downcity_error, message_of, type StorageScope } from "@downcity/workspace/protocol";
import { Blobs } from "./blobs/blobs.ts";
import { has_blobs } from "./blobs/places.ts";
import { check_format } from "./record-log.ts";

/** A kind of log that can be exported. */
export interface ExportKind {
  /** The type of its first record. */
  kind: string;
  /** Whose sessions these are, such as "an Agent". */
  owner: string;
  /** Throws if a record lacks a field, or has a wrong one. */
  check(record: unknown, path: string): void;
}

/** A record holds a tool's whole result, so it may be larger and deeper than a request. */
const RECORD_LIMITS = { max_depth: 1000, max_values: 2_000_000 };

export type ExportLines = readonly string[] | AsyncIterable<string>;

/** The records of an export, each checked against its type. `what` names them in errors. */
export async function* read_import(
  lines: ExportLines,
  { kind, owner, check }: ExportKind,
  what = "the import",
): AsyncGenerator<unknown> {
  const no_export = () => invalid_option("records", `what ${owner}'s sessions.export() returns`, lines);
  if (!Array.isArray(lines) && !(Symbol.asyncIterator in Object(lines))) throw no_export();
  let count = 0;
  for await (const given of lines) {
    const line = String(given).trim();
    if (!line) continue;
    const name = `Record ${++count} of ${what}`;
    let record: Record<string, unknown> = {};
    try {
      record = Object(parse_json(line, name, RECORD_LIMITS));
      if (count === 1 && record.type !== undefined && record.type !== kind) throw no_export();
      // A newer format is refused as that, whatever its fields are.
      if (typeof record.format === "number") check_format(record.format, what);
      if (count > 1 && record.type === kind) throw new Error("it begins a second session");
      check(record, "");
      if ([record, record.messages ?? []].flat().some((each) => has_blobs(Object(each))))
        throw new Error("it is a line of a stored log, without the attachment or result that lies beside that");
    } catch (cause) {
      if (is_downcity_error(cause)) throw cause;
      const named = typeof record.type === "string" ? `${name} (${record.type.slice(0, 40)})` : name;
      const message = `${named} is damaged: ${message_of(cause)}. Nothing of it was stored. Export the session again.`;
      throw new DowncityError("STORAGE_CORRUPT", message, { cause });
    }
    yield record;
  }
  if (count === 0) throw no_export();
}

/**
 * Stores the large values of an import as its records come, and then has `create` store the log. `check_new` throws if
 * the id is taken. An import that fails leaves nothing behind.
 */
export async function import_log<Header extends { id: string }, Entry extends object, Result>(
  scope: StorageScope,
  records: AsyncIterable<unknown>,
  check_new: (id: string) => Promise<void>,
  create: (header: Header, rest: Entry[]) => Promise<Result>,
): Promise<Result> {
  let header: Header | undefined;
  /** Set if the id is free. If it is taken, the remaining records are still validated before `check_new` throws. */
  let blobs: Blobs | undefined;
  const is_free = (id: string) => check_new(id).then(() => true, ignore);
  const rest: Entry[] = [];
  try {
    for await (const record of records) {
      if (blobs) rest.push(await blobs.store(record as Entry));
      if (header) continue;
      header = record as Header;
      if (await is_free(header.id)) blobs = new Blobs(scope, header.id);
    }
    await check_new((header as Header).id);
    if (!blobs)
      throw new DowncityError("SESSION_EXISTS", "The session existed when the import began. Import it again.");
    return await create(header as Header, rest);
  } catch (error) {
    // If the id has been taken meanwhile, the values may be that session's.
    if (header && (await is_free(header.id))) await blobs?.remove().catch(ignore);
    throw error;
  }
}

/** Records for an import: the header names `home` as the project, and earlier moves are dropped. */
export function rehomed<Header extends object, Entry extends { type: string }>(
  header: Header,
  rest: readonly Entry[],
  home: object,
): [Header, ...Entry[]] {
  return [{ ...header, ...home }, ...rest.filter(({ type }) => type !== "moved")];
}

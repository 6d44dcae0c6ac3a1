import { invalid_option, parse_json } from "@downcity/workspace/checks";
import { DowncityError, is_downcity_error, message_of } from "@downcity/workspace/protocol";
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

/** The records of an export, each checked against its type. `what` names them in errors. */
export function read_import(
  lines: readonly string[],
  { kind, owner, check }: ExportKind,
  what = "the import",
): unknown[] {
  const given = Array.isArray(lines) ? lines.map((line) => String(line).trim()).filter(Boolean) : [];
  const no_export = () => invalid_option("records", `what ${owner}'s sessions.export() returns`, lines);
  if (given.length === 0) throw no_export();
  return given.map((line, index) => {
    const name = `Record ${index + 1} of ${what}`;
    let type: unknown;
    try {
      const record = Object(parse_json(line, name, RECORD_LIMITS));
      type = record.type;
      if (index === 0 && type !== undefined && type !== kind) throw no_export();
      // A newer format is refused as that, whatever its fields are.
      if (typeof record.format === "number") check_format(record.format, what);
      if (index > 0 && type === kind) throw new Error("it begins a second session");
      check(record, "");
      return record;
    } catch (cause) {
      if (is_downcity_error(cause)) throw cause;
      const named = typeof type === "string" ? `${name} (${type.slice(0, 40)})` : name;
      const message = `${named} is damaged: ${message_of(cause)}. Nothing of it was stored. Export the session again.`;
      throw new DowncityError("STORAGE_CORRUPT", message, { cause });
    }
  });
}

/** Records for an import: the header names `home` as the project, and earlier moves are dropped. */
export function rehomed<Header extends object, Entry extends { type: string }>(
  header: Header,
  rest: readonly Entry[],
  home: object,
): [Header, ...Entry[]] {
  return [{ ...header, ...home }, ...rest.filter(({ type }) => type !== "moved")];
}

import { DowncityError, is_downcity_error, message_of } from "@downcity/workspace/protocol";
import type { ChatHeader, ChatRecord } from "../group/chat/records.ts";
import type { HeaderRecord, SessionRecord } from "../session/records.ts";
import { parse_json } from "../support/json.ts";
import { invalid_option } from "../support/options.ts";
import { check_format } from "./record-log.ts";

/** In a chat's export, its records are followed by one of these for each member that has a session. */
export interface MemberLog {
  type: "member";
  agent_id: string;
  records: string[];
}

/** By the type of the first record. */
interface Exports {
  session: [HeaderRecord, ...SessionRecord[]];
  group_session: [ChatHeader, ...(ChatRecord | MemberLog)[]];
}

/** A record holds a tool's whole result, so it may be larger and deeper than a request. */
const RECORD_LIMITS = { max_depth: 1000, max_values: 2_000_000 };

/** The records of an export, each checked against its type. `what` names them in errors. */
export async function read_import<Kind extends keyof Exports>(
  lines: readonly string[],
  kind: Kind,
  what = "the import",
): Promise<Exports[Kind]> {
  const check = (await import("./record-shapes.ts"))[kind];
  const given = Array.isArray(lines) ? lines.map((line) => String(line).trim()).filter(Boolean) : [];
  const no_export = () => {
    const owner = kind === "session" ? "an Agent" : "a Group";
    return invalid_option("records", `what ${owner}'s sessions.export() returns`, lines);
  };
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
  }) as Exports[Kind];
}

export function fold<Entry>(state: { apply(record: Entry): void }, records: readonly Entry[]): void {
  for (const record of records) state.apply(record);
}

/** To import a session is to say that it belongs to `home`, wherever it has been before. */
export function rehomed<Header extends object, Entry extends { type: string }>(
  header: Header,
  rest: readonly Entry[],
  home: object,
): [Header, ...Entry[]] {
  return [{ ...header, ...home }, ...rest.filter(({ type }) => type !== "moved")];
}

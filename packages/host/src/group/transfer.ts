import type { ProjectPlace } from "@downcity/workspace/protocol";
import type { SessionRecord } from "../session/records.ts";
import { SessionState } from "../session/state.ts";
import { fold, rehomed, unless_damaged } from "../storage/import.ts";
import { session_key } from "../storage/keys.ts";
import { parse_records } from "../storage/record-log.ts";
import { invalid_option, text_option } from "../support/options.ts";
import { session_exists, session_not_found } from "./chat/errors.ts";
import type { ChatRecord } from "./chat/records.ts";
import { ChatState } from "./chat/state.ts";
import { type GroupContext, member_scope } from "./context.ts";

/** In an export, the chat's records are followed by one of these for each member that has a session. */
interface MemberLog {
  type: "member";
  agent_id: string;
  records: string[];
}

/** The members that a chat's log has ever dispatched to, and which may therefore have a session of it. */
export function members_chosen(lines: readonly string[], id: string): string[] {
  const records = parse_records<ChatRecord>(lines, `group session "${id}"`);
  return [...new Set(records.flatMap((record) => (record.type === "dispatch" ? record.dispatch.member_ids : [])))];
}

export async function export_chat(group: GroupContext, id: string): Promise<string[]> {
  const lines = (await group.scope.read(session_key(id)))?.records ?? [];
  if (lines.length === 0) throw session_not_found(id);
  // Read after the chat, so that they hold every turn that it has a reply from.
  const members = members_chosen(lines, id).map(async (agent_id) => {
    const { records = [] } = (await member_scope(group, agent_id).read(session_key(id))) ?? {};
    return records.length > 0 ? JSON.stringify({ type: "member", agent_id, records } satisfies MemberLog) : [];
  });
  return [...lines, ...(await Promise.all(members)).flat()];
}

/** Returns the session's id. */
export async function import_chat(
  group: GroupContext,
  lines: readonly string[],
  home: { workspace_id: string; place: ProjectPlace },
): Promise<string> {
  const { id, chat, members } = read_export(lines);
  const lease = await group.scope.lease(session_key(id));
  try {
    if (lease?.offset !== 0) throw session_exists(id);
    // The chat comes last, so that an import which was cut short can be run again.
    for (const { agent_id, records } of members) {
      await member_scope(group, agent_id).replace(session_key(id), lines_at(records, { place: home.place }));
    }
    await lease.append(lines_at(chat, home));
    await lease.sync();
  } finally {
    await lease?.release();
  }
  return id;
}

function read_export(lines: readonly string[]) {
  const given = Array.isArray(lines) ? lines.map((line) => String(line).trim()).filter(Boolean) : [];
  const all = parse_records<ChatRecord | MemberLog>(given, "the import");
  const [header] = all;
  if (header?.type !== "group_session") {
    throw invalid_option("records", "what a Group's sessions.export() returns", lines);
  }
  const id = text_option("id", header.id);
  const chat = all.filter((record) => record.type !== "member");
  return unless_damaged(() => {
    fold(new ChatState(), chat);
    const members = all
      .filter((record) => record.type === "member")
      .map((log) => {
        const records = parse_records<SessionRecord>(log.records, `the session of member "${log.agent_id}"`);
        fold(new SessionState(), records);
        return { agent_id: text_option("agent_id", log.agent_id), records };
      });
    return { id, chat, members };
  });
}

function lines_at([header, ...rest]: readonly { type: string }[], home: object): string[] {
  return rehomed({ ...header }, rest, home).map((record) => JSON.stringify(record));
}

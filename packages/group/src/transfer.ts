import { read_session_export } from "@downcity/host/session";
import { parse_records, read_import, rehomed, session_key } from "@downcity/records";
import { text_option } from "@downcity/workspace/checks";
import type { ProjectPlace } from "@downcity/workspace/protocol";
import { session_exists, session_not_found } from "./chat/errors.ts";
import type { ChatHeader, ChatRecord, MemberLog } from "./chat/records.ts";
import { type GroupContext, member_scope } from "./context.ts";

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
  const { id, chat, members } = await read_export(lines);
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

async function read_export(lines: readonly string[]) {
  const { CHAT_RECORD: check } = await import("./chat/shapes.ts");
  const all = read_import(lines, { kind: "group_session", owner: "a Group", check }) as [
    ChatHeader,
    ...(ChatRecord | MemberLog)[],
  ];
  const members: { agent_id: string; records: { type: string }[] }[] = [];
  for (const { agent_id, records } of all.filter((record) => record.type === "member")) {
    const what = `the session of member "${text_option("agent_id", agent_id).slice(0, 200)}"`;
    members.push({ agent_id, records: await read_session_export(records, what) });
  }
  return { id: text_option("id", all[0].id), chat: all.filter((record) => record.type !== "member"), members };
}

function lines_at([header, ...rest]: readonly { type: string }[], home: object): string[] {
  return rehomed({ ...header }, rest, home).map((record) => JSON.stringify(record));
}

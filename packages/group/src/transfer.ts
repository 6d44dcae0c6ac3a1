import { children_in, read_session_export, type SessionRecord } from "@downcity/host/session";
import { Blobs, check_owner, parse_records, read_import, rehomed, session_key, whole_lines } from "@downcity/records";
import { text_option } from "@downcity/workspace/checks";
import { DowncityError, type ProjectPlace, type StorageScope } from "@downcity/workspace/protocol";
import { has_archived, session_archived, session_exists, session_not_found } from "./chat/errors.ts";
import type { ChatHeader, ChatRecord, MemberLog } from "./chat/records.ts";
import { type GroupContext, member_scope } from "./context.ts";

/** The members that a chat's log has ever dispatched to or given a command, and which may therefore have a session of it. */
export function members_chosen(lines: readonly string[], id: string): string[] {
  const records = parse_records<ChatRecord>(lines, `group session "${id}"`);
  const named = (record: ChatRecord) =>
    record.type === "dispatch" ? record.dispatch.member_ids : record.type === "command" ? record.agent_id : [];
  return [...new Set(records.flatMap(named))];
}

/** The logs of a member's session and of its descendants, each parent before its children. */
export async function family_logs(scope: StorageScope, id: string): Promise<Map<string, string[]>> {
  const logs = new Map<string, string[]>();
  const add = async (own_id: string, parent?: string) => {
    const { records = [] } = (await scope.read(session_key(own_id))) ?? {};
    // The id of a child that was removed may have been given to another session since.
    if (records.length === 0 || logs.has(own_id) || (parent !== undefined && parent_in(records) !== parent)) return;
    logs.set(own_id, records);
    for (const child of children_in(records)) await add(child, own_id);
  };
  await add(id);
  return logs;
}

function parent_in(lines: readonly string[]): string | undefined {
  return parse_records<{ parent?: string }>(lines.slice(0, 1), "a member's session")[0]?.parent;
}

export async function export_chat(group: GroupContext, id: string): Promise<string[]> {
  const lines = (await group.scope.read(session_key(id)))?.records ?? [];
  if (lines.length === 0) throw session_not_found(id);
  // Read after the chat, so that they hold every turn that it has a reply from.
  const members = members_chosen(lines, id).map(async (agent_id) => {
    const scope = member_scope(group, agent_id);
    return Array.fromAsync(await family_logs(scope, id), async ([own_id, stored]) =>
      JSON.stringify({ type: "member", agent_id, records: await whole(scope, own_id, stored) } satisfies MemberLog),
    );
  });
  const [own, ...others] = await Promise.all([whole(group.scope, id, lines), ...members]);
  return [...own, ...others.flat()];
}

function whole(scope: StorageScope, id: string, lines: readonly string[]): Promise<string[]> {
  return Array.fromAsync(whole_lines(new Blobs(scope, id), lines));
}

/** Returns the session's id. */
export async function import_chat(
  group: GroupContext,
  lines: readonly string[],
  home: { workspace_id: string; place: ProjectPlace },
): Promise<string> {
  const { id, chat, members } = await read_export(lines);
  await check_owner(chat[0] as ChatHeader);
  if (await has_archived(group, id)) throw session_archived(id, "SESSION_EXISTS");
  const lease = await group.scope.lease(session_key(id));
  try {
    if (lease?.offset !== 0) throw session_exists(id);
    const logs = members.map(({ agent_id, records }) => {
      const [{ id: own_id, parent }] = records;
      return { scope: member_scope(group, agent_id), own_id: parent === undefined ? id : own_id, parent, records };
    });
    for (const { scope, own_id, parent } of logs) {
      const { records = [] } = (await scope.read(session_key(own_id), { limit: 1 })) ?? {};
      if (records.length === 0 || parent_in(records) === parent) continue;
      const message = `A member has a session "${own_id}" in another chat already. Import into another Group.`;
      throw new DowncityError("SESSION_EXISTS", message);
    }
    // The chat comes last, so that an import which was cut short can be run again.
    for (const { scope, own_id, records } of logs) {
      await scope.replace(
        session_key(own_id),
        await lines_at(new Blobs(scope, own_id), records, { place: home.place }),
      );
    }
    await lease.append(await lines_at(new Blobs(group.scope, id), chat, home));
    await lease.sync();
  } finally {
    await lease?.release();
  }
  return id;
}

type MemberRecords = [{ type: string; id: string; parent?: string }, ...SessionRecord[]];

async function read_export(lines: readonly string[]) {
  const { CHAT_RECORD: check } = await import("./chat/shapes.ts");
  const all = (await Array.fromAsync(read_import(lines, { kind: "group_session", owner: "a Group", check }))) as [
    ChatHeader,
    ...(ChatRecord | MemberLog)[],
  ];
  const members: { agent_id: string; records: MemberRecords }[] = [];
  for (const { agent_id, records } of all.filter((record) => record.type === "member")) {
    const what = `the session of member "${text_option("agent_id", agent_id).slice(0, 200)}"`;
    members.push({ agent_id, records: (await Array.fromAsync(read_session_export(records, what))) as MemberRecords });
  }
  return { id: text_option("id", all[0].id), chat: all.filter((record) => record.type !== "member"), members };
}

/** Stores the records' large values, and returns the lines of their log. */
function lines_at(blobs: Blobs, [header, ...rest]: readonly { type: string }[], home: object): Promise<string[]> {
  return Array.fromAsync(rehomed({ ...header }, rest, home), async (record) =>
    JSON.stringify(await blobs.store(record)),
  );
}

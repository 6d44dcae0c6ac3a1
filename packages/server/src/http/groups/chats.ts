import { type ChatRecord, group_folder, members_chosen } from "@downcity/group";
import { folder_key, inbox_key, type LogHead, list_logs, running_key, session_key } from "@downcity/records";
import type { StorageScope } from "@downcity/workspace/protocol";
import type { EditableGroups } from "../options.ts";

async function chats_of(scope: StorageScope): Promise<LogHead<ChatRecord>[]> {
  const as_it_is = async (head: LogHead<ChatRecord>) => head;
  return (await list_logs(scope, folder_key(), { limit: Infinity }, as_it_is)).items;
}

/** An empty chat does not count: a host that has yet to hear of a deletion may make the Group's own again. */
export async function has_history({ storage, workspaces }: EditableGroups, group_id: string): Promise<boolean> {
  return (await chats_of(group_folder(storage, group_id, workspaces).scope())).some(
    ({ records }) => records?.length !== 1,
  );
}

/** Deletes a Group's own session and its chats in these Workspaces, with what its members kept of them. */
export async function remove_chats({ storage, workspaces }: EditableGroups, group_id: string): Promise<void> {
  const folder = group_folder(storage, group_id, workspaces);
  const scope = folder.scope();
  for (const { id, records: [header] = [] } of await chats_of(scope)) {
    if (header?.type !== "group_session") continue;
    if (id !== group_id && !workspaces.some((workspace) => workspace.id === header.workspace_id)) continue;
    const lines = (await scope.read(session_key(id)))?.records ?? [];
    const members = members_chosen(lines, id).map((agent_id) => folder.scope(["members", agent_id]));
    // The chat goes last, since only it names the members.
    for (const each of [...members, scope]) {
      for (const key of [running_key(id), inbox_key(id), session_key(id)]) await each.remove(key);
    }
  }
}

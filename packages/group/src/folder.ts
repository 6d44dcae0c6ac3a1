import {
  Blobs,
  folder_key,
  inbox_key,
  type LogHead,
  list_logs,
  type MixedItem,
  move_session,
  type ProjectFolder,
  placed_logs,
  project_folder,
  running_key,
  session_key,
  title_key,
  waiting_key,
} from "@downcity/records";
import type { StorageKey, StorageScope, WorkspaceLike, WorkspaceStorageProvider } from "@downcity/workspace/protocol";
import type { ChatRecord } from "./chat/records.ts";
import { family_logs, members_chosen } from "./transfer.ts";

/** Where a Group's chats are stored. One that belongs to no project uses `groups/<id>/` itself. */
export function group_folder(
  storage: WorkspaceStorageProvider,
  id: string,
  workspaces: readonly WorkspaceLike[],
): ProjectFolder {
  const key = ["groups", id];
  if (workspaces.length === 0)
    return { number: async () => 1, scope: (below = []) => storage.scope([...key, ...below]) };
  return project_folder({ storage, key, workspaces, items: (from) => chat_items(storage, id, from) });
}

/** The project chats that format 1 left under a key. The Group's own chat names no project, so it never moves. */
export async function chat_items(
  storage: WorkspaceStorageProvider,
  group_id: string,
  from: StorageKey = ["groups", group_id],
): Promise<MixedItem[]> {
  const chats = (await placed_logs(storage, from)).filter(({ id }) => id !== group_id);
  return chats.map(({ id, ...about }) => ({
    ...about,
    async move(to) {
      for (const below of await scopes_of_chat(storage.scope(from), id)) {
        await move_session(storage, [...from, ...below], [...to, ...below], id);
      }
    },
  }));
}

async function chats_in(folder: ProjectFolder): Promise<(LogHead<ChatRecord> & { archived: boolean })[]> {
  const list = (archived: boolean) =>
    list_logs(folder.scope(), folder_key(archived), { limit: Infinity }, (head: LogHead<ChatRecord>) => ({
      ...head,
      archived,
    }));
  return (await Promise.all([false, true].map(list))).flatMap(({ items }) => items);
}

/** An empty chat does not count: a host that has yet to hear of a Group's deletion may create its own session again. */
export async function has_history(folder: ProjectFolder): Promise<boolean> {
  return (await chats_in(folder)).some(({ records }) => records?.length !== 1);
}

/** Deletes a Group's own session and its chats in these Workspaces. */
export async function remove_chats(
  folder: ProjectFolder,
  group_id: string,
  workspaces: readonly WorkspaceLike[],
): Promise<void> {
  for (const { id, archived, records: [header] = [] } of await chats_in(folder)) {
    if (header?.type !== "group_session") continue;
    if (id !== group_id && !workspaces.some((workspace) => workspace.id === header.workspace_id)) continue;
    await remove_chat(folder, id, archived);
  }
}

/** Deletes a chat, with its members' sessions for it and their children. */
export async function remove_chat(folder: ProjectFolder, id: string, archived: boolean): Promise<void> {
  for (const below of await scopes_of_chat(folder.scope(), id, archived)) {
    const scope = folder.scope(below);
    // Children go first, since only their parents name them.
    for (const each of new Set([id, ...(await family_logs(scope, id)).keys()].reverse())) {
      for (const key of [running_key, inbox_key, title_key, waiting_key, session_key]) await scope.remove(key(each));
      await new Blobs(scope, each).remove();
    }
  }
  if (archived) await folder.scope().remove(session_key(id, true));
}

/** The keys, below a Group's, that hold logs of a chat. The chat's own comes last, since only it names the members. */
async function scopes_of_chat(scope: StorageScope, id: string, archived = false): Promise<StorageKey[]> {
  const lines = (await scope.read(session_key(id, archived)))?.records ?? [];
  return [...members_chosen(lines, id).map((agent_id) => ["members", agent_id]), []];
}

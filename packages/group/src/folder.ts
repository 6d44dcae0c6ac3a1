import {
  type MixedItem,
  move_session,
  type ProjectFolder,
  placed_logs,
  project_folder,
  session_key,
} from "@downcity/records";
import type { StorageKey, WorkspaceLike, WorkspaceStorageProvider } from "@downcity/workspace/protocol";
import { members_chosen } from "./transfer.ts";

/** A Group that belongs to no project has `groups/<id>/` as it is. */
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
      const lines = (await storage.scope(from).read(session_key(id)))?.records ?? [];
      // The chat goes last, since only it names the members.
      for (const below of [...members_chosen(lines, id).map((agent_id) => ["members", agent_id]), []]) {
        await move_session(storage, [...from, ...below], [...to, ...below], id);
      }
    },
  }));
}

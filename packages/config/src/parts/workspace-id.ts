import { hash } from "node:crypto";
import { readdir } from "node:fs/promises";
import { basename } from "node:path";
import { cannot_write, folder_key, type Project, register_project, UNCLAIMED } from "@downcity/records";
import type { ProjectPlace, WorkspaceLike, WorkspaceStorageProvider } from "@downcity/workspace/protocol";

/** Readable, and different for two projects of one name. */
export function id_from_path(path: string): string {
  const name = basename(path)
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .replace(/^-|-$/g, "");
  return `${name.slice(0, 40) || "project"}-${hash("sha256", path).slice(0, 10)}`;
}

/** The id of a project whose config names none. It is made from the path on first use, and kept after a move. */
export async function default_id(
  storage: WorkspaceStorageProvider,
  workspace: WorkspaceLike,
  agent_ids: readonly string[],
): Promise<string> {
  const from_path = id_from_path(workspace.path);
  async function choose_id(project: Project, taken: readonly (string | undefined)[]) {
    // The id is taken if a project that was at this path has moved on with it.
    const unused = taken.includes(from_path) ? `${from_path}-${taken.length + 1}` : from_path;
    return (await id_in_format_1(storage, project, agent_ids)) ?? unused;
  }
  try {
    const folder = { storage, key: ["workspace-ids"], workspaces: [workspace], items: async () => [], choose_id };
    return (await register_project(folder)).workspace_id ?? from_path;
  } catch (error) {
    if (cannot_write(error)) return from_path;
    throw error;
  }
}

/** Format 1 kept no list of ids, so a project that has moved since is looked for among the folders of sessions. */
async function id_in_format_1(storage: WorkspaceStorageProvider, project: Project, agent_ids: readonly string[]) {
  const found: { id: string; place: ProjectPlace }[] = [];
  for (const agent_id of agent_ids) {
    const scope = storage.scope(["agents", agent_id, "workspaces"]);
    const path = await scope.local_folder?.([]);
    for (const id of path ? await readdir(path) : []) {
      if (!/^[a-z0-9-]+-[0-9a-f]{10}$/.test(id)) continue;
      for (const folder of [folder_key(), folder_key(true), [...UNCLAIMED, ...folder_key()]]) {
        const logs = (await scope.list([id, ...folder])).sort((a, b) => a.modified_at - b.modified_at);
        // Of another path's sessions, the oldest and the latest stand for all.
        const sample =
          id === id_from_path(project.place.path) ? logs : [...logs.slice(0, 1), ...logs.slice(1).slice(-1)];
        for (const { name } of sample) {
          const [line = ""] = (await scope.read([id, ...folder, name], { limit: 1 }))?.records ?? [];
          const header = await Promise.try(JSON.parse, line).catch(() => undefined);
          if (header?.format !== 1 || typeof header.place?.path !== "string") continue;
          if (id === id_from_path(header.place.path)) found.push({ id, place: header.place });
        }
      }
    }
  }
  return (await project.find(found))?.id;
}

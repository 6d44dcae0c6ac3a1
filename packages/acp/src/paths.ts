import { realpath } from "node:fs/promises";
import { isAbsolute, relative, resolve, sep } from "node:path";
import { invalid_option } from "@downcity/workspace/checks";
import { DowncityError, type WorkspaceLike } from "@downcity/workspace/protocol";

export interface WorkspaceMatch {
  readonly workspace: WorkspaceLike;
  /** The Workspace's folder as the client spells it, which may be through a symlink. */
  readonly root: string;
}

/** The path from `folder` to `path`, unless it leads out. */
export function path_within(folder: string, path: string): string | undefined {
  const below = relative(folder, path);
  return below.split(sep)[0] === ".." || isAbsolute(below) ? undefined : below;
}

/** The innermost of the supplied Workspaces that holds `cwd`. */
export async function find_workspace(
  workspaces: readonly WorkspaceLike[],
  cwd: string,
): Promise<WorkspaceMatch | undefined> {
  if (!isAbsolute(cwd)) throw invalid_option("cwd", "an absolute path", cwd);
  // A Workspace's folder need not be on this machine.
  const real = await realpath(cwd).catch(() => resolve(cwd));
  const [workspace] = workspaces
    .filter(({ path }) => path_within(path, real) !== undefined)
    .sort((a, b) => b.path.length - a.path.length);
  return workspace && { workspace, root: real === workspace.path ? resolve(cwd) : workspace.path };
}

export async function require_workspace(workspaces: readonly WorkspaceLike[], cwd: string): Promise<WorkspaceMatch> {
  const match = await find_workspace(workspaces, cwd);
  if (match) return match;
  const folders = workspaces.map(({ path }) => path).join(", ");
  const remedy = "Open that folder in the editor, or start the agent in this one.";
  throw new DowncityError("WORKSPACE_NOT_FOUND", `This agent works in ${folders}, not in ${cwd}. ${remedy}`);
}

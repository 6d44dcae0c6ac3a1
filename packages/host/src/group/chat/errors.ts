import { DowncityError } from "@downcity/workspace/protocol";
import type { ChatContext } from "../context.ts";
import type { ChatState } from "./state.ts";

/** A session never runs in a Workspace other than its own, nor in a second project that reuses the id. */
export async function check_place({ header, place }: ChatState, { id, workspace, project }: ChatContext) {
  if (place && header?.workspace_id === workspace.id && (await project.owns(place))) return;
  const own = `Workspace "${header?.workspace_id}" at ${place?.path}`;
  const message = `Group session "${id}" belongs to ${own}, not to "${workspace.id}" at ${project.place.path}.`;
  throw new DowncityError("WORKSPACE_MISMATCH", `${message} Open it with that one, or create another session.`);
}

export function group_session_locked(id: string): DowncityError {
  const remedy = "It can be read meanwhile. Close it there, or wait for that process to finish.";
  return new DowncityError("SESSION_LOCKED", `Another process is writing group session "${id}". ${remedy}`);
}

export const session_exists = (id: string) =>
  new DowncityError("SESSION_EXISTS", `Group session "${id}" exists already. Use get(), or another id.`);

export const session_not_found = (id: string) =>
  new DowncityError("SESSION_NOT_FOUND", `This Group has no session "${id}". List them to see the ids.`);

export const session_closed = (id: string) =>
  new DowncityError(
    "SESSION_CLOSED",
    `Group session "${id}" was closed before its writer answered. The command may still take effect, and is safe to repeat.`,
  );

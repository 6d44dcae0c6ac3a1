import { session_key } from "@downcity/records";
import { DowncityError, type ProjectPlace } from "@downcity/workspace/protocol";
import type { ChatContext } from "../context.ts";
import type { ChatHeader } from "./records.ts";
import type { ChatState } from "./state.ts";

/** A chat, and the Workspace that it is asked for in. */
export type Located = Pick<ChatContext, "id" | "workspace" | "project" | "settings" | "scope">;

/** A session never runs in a Workspace other than its own, nor in a second project that reuses the id. */
export async function belongs_in(
  { workspace, project, settings }: Pick<ChatContext, "workspace" | "project" | "settings">,
  header: ChatHeader,
  place: ProjectPlace = header.place,
): Promise<boolean> {
  if (header.workspace_id !== workspace.id) return false;
  // The folder of a project's Group holds no other project's chats, wherever the project has been since.
  const [own] = settings.project;
  return (own?.id === workspace.id && own.path === workspace.path) || project.owns(place);
}

export async function check_place({ header, place }: Pick<ChatState, "header" | "place">, context: Located) {
  if (header && (await belongs_in(context, header, place))) return;
  const { id, workspace, project } = context;
  const own = `Workspace "${header?.workspace_id}" at ${place?.path}`;
  const message = `Group session "${id}" belongs to ${own}, not to "${workspace.id}" at ${project.place.path}.`;
  throw new DowncityError("WORKSPACE_MISMATCH", `${message} Open it with that one, or create another session.`);
}

export const session_exists = (id: string) =>
  new DowncityError("SESSION_EXISTS", `Group session "${id}" exists already. Use get(), or another id.`);

export async function has_archived({ scope }: Pick<ChatContext, "scope">, id: string): Promise<boolean> {
  return (await scope.read(session_key(id, true), { limit: 1 })) !== undefined;
}

export const session_archived = (id: string, code = "SESSION_ARCHIVED") =>
  new DowncityError(code, `Group session "${id}" is archived. Restore it first.`);

export const session_not_found = (id: string) =>
  new DowncityError("SESSION_NOT_FOUND", `This Group has no session "${id}". List them to see the ids.`);

export const session_closed = (id: string) =>
  new DowncityError(
    "SESSION_CLOSED",
    `Group session "${id}" was closed before its writer answered. The command may still take effect, and is safe to repeat.`,
  );

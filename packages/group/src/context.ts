import type { Project, ProjectFolder, WorkspaceLog } from "@downcity/records";
import type { Redactor } from "@downcity/support/secrets";
import type { StorageScope, WorkspaceLike } from "@downcity/workspace/protocol";
import type { MemberWorkspaces } from "./members/workspaces.ts";
import type { GroupSettings } from "./options.ts";

/** What sessions need of their Group. */
export interface GroupContext {
  readonly settings: GroupSettings;
  readonly scope: StorageScope;
  readonly folder: ProjectFolder;
  readonly workspaces: MemberWorkspaces;
  /** Aborts when the Group is disposed. */
  readonly signal: AbortSignal;
}

/** What the parts of one session need of its Group and its Workspace. */
export interface ChatContext extends GroupContext {
  readonly id: string;
  readonly workspace: WorkspaceLike;
  readonly project: Project;
  readonly redactor: Redactor;
  readonly log: WorkspaceLog;
}

/** Where a member's own sessions for the Group's chats are kept. */
export function member_scope({ folder }: Pick<GroupContext, "folder">, agent_id: string): StorageScope {
  return folder.scope(["members", agent_id]);
}

import type { Handled } from "@downcity/records";
import type { ProjectPlace } from "@downcity/workspace/protocol";
import type { Dispatch, GroupMessage } from "../types.ts";

// The stored format of a group session, as docs/groups.md describes it. A change here needs a new FORMAT.
// Each record is a whole step of the loop, so a torn write never leaves half of one.

export interface ChatHeader {
  type: "group_session";
  format: number;
  id: string;
  created_at: number;
  workspace_id: string;
  user?: string | undefined;
  place: ProjectPlace;
}

export type ChatRecord =
  | ChatHeader
  | { type: "moved"; place: ProjectPlace }
  /** A user's message, which is pending from here on. */
  | { type: "input"; message: GroupMessage }
  /** `messages` say why it failed, or why the relay ends. */
  | { type: "dispatch"; dispatch: Dispatch; messages: GroupMessage[] }
  /** All the replies and failures of the open round. The replies take the place of what it was decided on. */
  | { type: "round"; messages: GroupMessage[] }
  /** A member was given a command, and so has a session whether or not it is ever chosen. */
  | { type: "command"; agent_id: string }
  /** Nothing is pending after it. `dispatch` covers the messages that no decision had. */
  | { type: "stop"; dispatch?: Dispatch | undefined; messages: GroupMessage[] }
  | Handled;

/** In a chat's export, its records are followed by one of these for each member's session, and each of its descendants. */
export interface MemberLog {
  type: "member";
  agent_id: string;
  records: string[];
}

import type { Handled } from "@downcity/records";
import type { ProjectPlace } from "@downcity/workspace/protocol";
import type { Dispatch, GroupMessage } from "../types.ts";

// The stored format of a group session. A change here needs a new FORMAT.
// Each record is a whole step of the loop, so a torn write never leaves half of one. A message is pending until a round has
// dealt with it, and which are pending follows from the records alone.
// Each prompt in a member's session has the id of the dispatch that caused it. That is how a restart knows what the member
// has been sent and has answered.

/** The first record. A newer `format` is refused. */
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
  /** The project's folder has moved. */
  | { type: "moved"; place: ProjectPlace }
  /** A user's message, which is pending from here on. */
  | { type: "input"; message: GroupMessage }
  /**
   * A superseded dispatch changes nothing. Any other opens a round if it has members, or carries an interrupted one on.
   * With no round, nothing stays pending. `messages` are the system's: why it failed, or why the rounds end.
   */
  | { type: "dispatch"; dispatch: Dispatch; messages: GroupMessage[] }
  /** All the replies and failures of the open round. The replies take the place of what it was decided on. */
  | { type: "round"; messages: GroupMessage[] }
  /** A member was given a command, and so has a session whether or not it is ever chosen. */
  | { type: "command"; agent_id: string }
  /** Nothing is pending after it. `dispatch` covers the messages that no decision had. */
  | { type: "stop"; dispatch?: Dispatch | undefined; messages: GroupMessage[] }
  /** Answers a command that another host left in `inbox/<session_id>.jsonl`, with an `error` if it failed. */
  | Handled;

/** In a chat's export, its records are followed by one of these for each member's session, and each of its descendants. */
export interface MemberLog {
  type: "member";
  agent_id: string;
  records: string[];
}

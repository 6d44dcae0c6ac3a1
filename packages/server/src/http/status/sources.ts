import { type ChatSession, controls_of, requests_of } from "@downcity/group";
import type { SessionStore } from "@downcity/host/session";
import { mark_in, RUNNING, waiting_folder } from "@downcity/records";
import {
  is_downcity_error,
  type StorageKey,
  type StorageScope,
  type WorkspaceLike,
} from "@downcity/workspace/protocol";
import type { GroupEntry } from "../groups/entry.ts";
import { RECENT_MS, type Source } from "./tracker.ts";

type Messages = readonly { at: number }[];

const last_at = (messages: Messages) => messages.at(-1)?.at ?? 0;
const is_recent = (messages: Messages) => last_at(messages) > Date.now() - RECENT_MS;
const names_in = async (scope: StorageScope, folder: StorageKey) => (await scope.list(folder)).map(({ name }) => name);

function status_of(is_running: boolean, requests: Record<"approvals" | "questions", unknown[]>, messages: Messages) {
  const [approvals, questions] = [requests.approvals.length, requests.questions.length];
  const status = approvals + questions > 0 ? "waiting" : is_running ? "running" : "idle";
  return { status, approvals, questions, updated_at: last_at(messages) } as const;
}

/** `mark` is the user's. A child's requests are its parent's too, so children are left out. */
export function session_source(owner_id: string, workspace_id: string, store: SessionStore, mark?: string): Source {
  return {
    async candidates() {
      const stored = [waiting_folder(mark), ...(store.shared ? [RUNNING] : [])].map((key) =>
        names_in(store.scope, key),
      );
      const here = store.open.flatMap(({ journal: { id, state } }) =>
        state.turn || state.requests.open.size > 0 || is_recent(state.messages) ? id : [],
      );
      return [...(await Promise.all(stored)).flat(), ...here].filter((id) => mark_in(id) === mark);
    },
    async read(id) {
      const session = await store.get(id);
      const { state, feeds } = store.controller(id).journal;
      const [turn_id] = state.unfinished_turns();
      const requests = { approvals: state.requests.approvals(), questions: state.requests.questions() };
      const now = status_of(turn_id !== undefined, requests, state.messages);
      // On local storage, a turn that this process neither runs nor follows is another's, or was cut off.
      const is_unknown = now.status === "running" && !store.shared && !feeds.has(turn_id ?? "");
      if (state.header?.parent !== undefined || is_unknown) return undefined;
      return { session, status: { kind: "agent", owner_id, workspace_id, session_id: id, title: state.title, ...now } };
    },
  };
}

/** A chat waits when the session of one of its members does, and those have the chat's id. */
export function chat_source(entry: GroupEntry, workspaces: readonly WorkspaceLike[], mark?: string): Source {
  async function open(id: string): Promise<ChatSession | undefined> {
    if (id === entry.info.id) return entry.own_session();
    for (const workspace of workspaces) {
      try {
        // Looking at a chat starts nothing.
        return (await entry.group.sessions.get(id, { workspace, resume: false })) as ChatSession;
      } catch (error) {
        if (!is_downcity_error(error, "WORKSPACE_MISMATCH")) throw error;
      }
    }
  }
  return {
    async candidates() {
      const { scope, member_scopes, open_chats } = controls_of(entry.group);
      const stored = [names_in(scope, RUNNING), ...member_scopes().map((each) => names_in(each, waiting_folder(mark)))];
      const here = open_chats().flatMap(({ id, state }) =>
        state.pending.length > 0 || is_recent(state.messages) ? id : [],
      );
      return [...(await Promise.all(stored)).flat(), ...here].filter((id) => mark_in(id) === mark);
    },
    async read(id) {
      const session = await open(id);
      if (!session) return undefined;
      const requests = requests_of(await session.member_states());
      const { header, pending, messages } = session.controller.journal.state;
      const place = { owner_id: entry.info.id, workspace_id: header?.workspace_id ?? "", session_id: id };
      const now = status_of(pending.length > 0, requests, messages);
      return { session, status: { kind: "group", ...place, title: session.title, ...now } };
    },
  };
}

import { type ChatSession, requests_of } from "@downcity/group";
import { head_of } from "@downcity/support";
import type { Activity } from "../../client/types.ts";
import type { Access } from "../users/access.ts";
import type { GroupEntry } from "./entry.ts";

const CHATS_PER_WORKSPACE = 20;
const PREVIEW_BYTES = 200;
/** Storage's timestamps are coarse, so a chat that was written more recently may change again with the same one. */
const SETTLED_MS = 1000;

interface Cache {
  /** The Group's own session, held open so that each request reads only what is new in its log. */
  own?: ChatSession | undefined;
  /** The project chats that were idle, by their id and the time of their last write. */
  settled: Map<string, Activity>;
}

const caches = new WeakMap<GroupEntry, Cache>();

/** Leaves out a session that cannot be opened. A client that opens it gets the error. */
export async function activity_of(entry: GroupEntry, access: Access): Promise<Activity[]> {
  const before = caches.get(entry);
  const cache: Cache = { settled: new Map() };
  const found: Activity[] = [];
  const read = async (id: string, workspace_id?: string) => {
    const session = await entry.open(access, id, workspace_id);
    if (session.kind === "self") cache.own = session;
    return summarise(entry.info.id, session);
  };
  await read(entry.info.id).then((activity) => found.push(activity), nothing);
  for (const workspace of await access.workspaces(entry)) {
    const options = { user: access.user, kind: "project", limit: CHATS_PER_WORKSPACE } as const;
    const list = async () =>
      entry.group.sessions.list({ ...options, workspace: await access.workspace(entry, workspace.id) });
    for (const { id, updated_at } of (await list().catch(nothing))?.items ?? []) {
      const key = `${updated_at} ${id}`;
      const is_settled = Date.now() - updated_at > SETTLED_MS;
      const activity = before?.settled.get(key) ?? (await read(id, workspace.id).catch(nothing));
      if (activity) found.push(activity);
      const is_quiet = activity?.status === "idle" && activity.approvals + activity.questions === 0;
      if (is_quiet && is_settled) cache.settled.set(key, activity);
    }
  }
  caches.set(entry, cache);
  return found;
}

const nothing = () => undefined;

async function summarise(group_id: string, session: ChatSession): Promise<Activity> {
  const { approvals, questions } = requests_of(await session.member_states());
  const { messages, status, header } = session.controller.journal.state;
  const last = messages.at(-1);
  return {
    group_id,
    session_id: session.id,
    kind: session.kind,
    workspace_id: header?.workspace_id ?? "",
    replies: messages.reduce((count, message) => count + Number(message.sender_type !== "user"), 0),
    last_message: last && {
      sender_type: last.sender_type,
      sender_id: last.sender_id,
      at: last.at,
      text: head_of(last.text, PREVIEW_BYTES),
    },
    status: status.status,
    approvals: approvals.length,
    questions: questions.length,
  };
}

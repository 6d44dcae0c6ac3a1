import { host_of } from "@downcity/host";
import { ignore } from "@downcity/support";
import type { WorkspaceLike } from "@downcity/workspace/protocol";
import type { HostStatus } from "../../client/types.ts";
import type { GroupEntry } from "../groups/entry.ts";
import type { Workspaces } from "../options.ts";
import { type Route, root } from "../route.ts";
import type { Server } from "../server.ts";
import * as shapes from "../shapes.ts";
import { chat_source, session_source } from "../status/sources.ts";
import { Tracker } from "../status/tracker.ts";
import { edit_sender } from "../streams/views.ts";
import type { Access } from "../users/access.ts";

const POLL_MS = 500;

export function status_routes(server: Server): Route[] {
  /** All who watch the same user's conversations share their readings, so that more tabs cost no more. */
  const shared = new Map<string, { read(): Promise<HostStatus>; watchers: number }>();
  return [
    root.get("/status/view", "stream_status", {
      summary:
        "The `conversations` that are running, wait for an answer, or have ended a turn in the last minute, and then edits to that.",
      events: shapes.edits,
      async run({ access }) {
        const { key, read, signals } = await status_reader(server, access);
        return access.stream(AbortSignal.any(signals), async (stream) => {
          const reader = shared.get(key) ?? { read: at_most_every(POLL_MS, read), watchers: 0 };
          shared.set(key, reader);
          reader.watchers++;
          try {
            const send = edit_sender(stream, reader.read);
            for (const ticks = stream.poll(POLL_MS); !stream.signal.aborted; await ticks.wait()) await send();
          } finally {
            if (--reader.watchers === 0) shared.delete(key);
          }
        });
      },
    }),
  ];
}

/** The user's Workspaces are settled here, while the request lasts. Saved Groups come and go later too. */
async function status_reader({ settings, groups }: Server, access: Access) {
  const workspaces_of = async (served: { workspaces: Workspaces }) =>
    Promise.all((await access.workspaces(served)).map(({ id }) => access.workspace(served, id)));
  const of_agents: Tracker[] = [];
  const ids: string[][] = [];
  /** When an Agent leaves a Workspace the stream ends, and the client's next one finds the new instance. */
  const signals: AbortSignal[] = [];
  for (const served of settings.agents) {
    for (const workspace of await workspaces_of(served)) {
      // One that cannot be entered says why when its sessions are asked for.
      const entered = await host_of(served.agent).enter(workspace).catch(ignore);
      if (!entered) continue;
      of_agents.push(new Tracker(session_source(served.agent.id, workspace.id, entered.sessions, access.mark)));
      signals.push(entered.signal);
      ids.push([served.agent.id, workspace.id]);
    }
  }
  const of_groups = new WeakMap<GroupEntry, Tracker>();
  const track = (entry: GroupEntry, workspaces: readonly WorkspaceLike[]) => {
    const tracker = of_groups.get(entry) ?? new Tracker(chat_source(entry, workspaces, access.mark));
    of_groups.set(entry, tracker);
    return tracker;
  };
  for (const entry of await groups.all()) {
    if (!entry.info.read_only) continue;
    const workspaces = await workspaces_of(entry);
    track(entry, workspaces);
    ids.push([entry.info.id, ...workspaces.map(({ id }) => id)]);
  }
  async function read(): Promise<HostStatus> {
    const chats = (await groups.all()).map((entry) => track(entry, settings.editable_groups?.workspaces ?? []));
    return { conversations: (await Promise.all([...of_agents, ...chats].map((tracker) => tracker.read()))).flat() };
  }
  return { key: JSON.stringify([access.user, ids]), read, signals };
}

function at_most_every<Result>(ms: number, read: () => Promise<Result>): () => Promise<Result> {
  let last: { at: number; result: Promise<Result> } | undefined;
  return () => {
    // A timer can fire a little early.
    if (!last || Date.now() - last.at > ms * 0.9) last = { at: Date.now(), result: read() };
    return last.result;
  };
}

import type { GroupView, SessionView } from "@downcity/agent/client";
import { useEffect } from "react";
import { link_to, type Place } from "./address.ts";
import { entry_at, type Listing, useServer } from "./directory.ts";
import { kept, put, Store, useStore } from "./store.ts";

/** For a Group's session the number of replies that were seen, and for an Agent's the `updated_at`. */
const seen = kept<Record<string, number>>("localStorage", "seen", {});
const hidden = new Store(document.hidden);
document.addEventListener("visibilitychange", () => hidden.set(document.hidden));

/** Servers for different projects take turns on one port, and so share the browser's storage. */
function seen_key({ info }: Listing, key: string): string {
  return `${info.agents[0]?.workspaces[0]?.id}${key}`;
}

/** What is unread in each conversation that has any, by `link_to`. An Agent's session counts as one. */
export function useUnread(open: Place | undefined): Record<string, number> {
  const server = useServer();
  const marks = useStore(seen);
  const unread: Record<string, number> = {};
  for (const [key, { replies = 0 }] of Object.entries(server.activity)) {
    const count = replies - (marks[seen_key(server, key)] ?? 0);
    if (count > 0) unread[key] = count;
  }
  for (const { place, updated_at } of server.entries) {
    const key = link_to(place);
    // A session that was never opened here, such as one made by the CLI, is not news.
    if (place.kind === "agent" && updated_at > (marks[seen_key(server, key)] ?? Infinity)) unread[key] = 1;
  }
  if (!useStore(hidden) && open) delete unread[link_to(open)];
  return unread;
}

function raise_seen(key: string, mark: number | undefined): void {
  if (mark !== undefined && mark > (seen.get()[key] ?? -1)) put(seen, key, mark);
}

/** Tabs that write at once can undo each other's marks, so each keeps its own in place. */
function useSeen(key: string, mark: number | undefined): void {
  const is_behind = (useStore(seen)[key] ?? -1) < (mark ?? -1);
  useEffect(() => (is_behind ? raise_seen(key, mark) : undefined), [key, mark, is_behind]);
}

export function useGroupSeen(place: Place, view: GroupView | undefined): void {
  const server = useServer();
  const { replies = 0, last_message } = server.activity[link_to(place)] ?? {};
  const messages = !useStore(hidden) && view?.connection === "open" ? view.messages : undefined;
  // The open chat is ahead of the listed count by whatever came since that was read.
  const newer = messages?.filter(({ sender_type, at }) => sender_type !== "user" && at > (last_message?.at ?? 0));
  useSeen(seen_key(server, link_to(place)), newer && replies + newer.length);
}

export function useSessionSeen(place: Place, view: SessionView | undefined): void {
  const server = useServer();
  const { directory } = server;
  const key = seen_key(server, link_to(place));
  const status = !useStore(hidden) && view?.connection === "open" ? view.status : undefined;
  useSeen(key, status && entry_at(server, place)?.updated_at);
  useEffect(() => {
    if (status !== "idle") return;
    // The end of a turn that was watched counts as seen, even if the user leaves before the list knows of it.
    void directory.reload().then(() => {
      const listing = directory.listing.get();
      raise_seen(key, listing && entry_at(listing, place)?.updated_at);
    });
  }, [directory, key, place, status]);
}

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
  for (const [key, { replies }] of Object.entries(server.activity)) {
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

export function useGroupSeen(place: Place, view: GroupView | undefined): void {
  const server = useServer();
  const key = seen_key(server, link_to(place));
  const activity = server.activity[link_to(place)];
  const messages = !useStore(hidden) && view?.connection === "open" ? view.messages : undefined;
  useEffect(() => {
    if (!messages) return;
    // The open chat is ahead of the polled count by whatever came since the last poll.
    const since = activity?.last_message?.at ?? 0;
    const newer = messages.filter((message) => message.sender_type !== "user" && message.at > since);
    put(seen, key, (activity?.replies ?? 0) + newer.length);
  }, [key, activity, messages]);
}

export function useSessionSeen(place: Place, view: SessionView | undefined): void {
  const server = useServer();
  const { directory } = server;
  const key = seen_key(server, link_to(place));
  const status = !useStore(hidden) && view?.connection === "open" ? view.status : undefined;
  const updated_at = entry_at(server, place)?.updated_at;
  useEffect(() => {
    if (status && updated_at) put(seen, key, updated_at);
  }, [key, status, updated_at]);
  useEffect(() => {
    if (!status) return;
    // The end of a turn that was watched counts as seen, even if the user leaves before the list knows of it.
    void directory.refresh().then(() => {
      const listing = directory.listing.get();
      if (status === "idle" && listing) put(seen, key, entry_at(listing, place)?.updated_at);
    });
  }, [directory, key, place, status]);
}

import {
  type Activity,
  type ConversationStatus,
  type ErrorInfo,
  type HostInfo,
  type HostStatus,
  type LiveView,
  RemoteHost,
  type SessionPage,
  type SessionSummary,
} from "@downcity/agent/client";
import { createContext, use } from "react";
import { chat_with, link_to, type Place } from "./address.ts";
import { error_of } from "./errors.ts";
import { shared_fetch } from "./shared-fetch.ts";
import { Store } from "./store.ts";

/** For changes that the server does not announce, such as a session that the CLI made. */
const POLL_MS = 15_000;
const PAGE = 50;

export interface Entry extends SessionSummary {
  place: Place;
}

export interface Listing {
  info: HostInfo;
  /** Agents' sessions and Groups' project chats, latest first. */
  entries: Entry[];
  has_more: boolean;
  /** By `link_to` of the conversation. */
  activity: Record<
    string,
    Partial<Pick<Activity, "replies" | "last_message"> & Pick<ConversationStatus, "status" | "approvals" | "questions">>
  >;
  /** Why the sessions of some Agent or Group are not among the entries. */
  gap?: ErrorInfo | undefined;
}

/** What the server holds. The server says what runs and what waits, and the lists are read again when that changes. */
export class Directory {
  readonly host: RemoteHost;
  readonly status: LiveView<HostStatus>;
  readonly listing = new Store<Listing | undefined>(undefined);
  /** Set while the last refresh has failed. */
  readonly failure = new Store<ErrorInfo | undefined>(undefined);
  /** Fails at once where `host` would keep trying, so that a lost server is noticed. */
  readonly #impatient: RemoteHost;
  readonly #other_tabs = new BroadcastChannel("downcity.directory");
  #loaded: Listing | undefined;
  #pages = 1;
  #running: Promise<void> = Promise.resolve();
  #next: Promise<void> | undefined;

  constructor(token: string) {
    const server = { url: new URL("./", location.href).href, token };
    this.#impatient = new RemoteHost({ ...server, reconnect_ms: 0 });
    this.host = new RemoteHost({ ...server, reconnect_ms: 10_000, fetch: shared_fetch(server) });
    this.status = this.host.watch();
  }

  /** Returns the function that stops following. */
  follow(): () => void {
    const life = new AbortController();
    const { signal } = life;
    const reload_if_seen = () => document.hidden || void this.reload();
    const timer = setInterval(() => {
      reload_if_seen();
      // A further subscriber opens a view again that the server has refused.
      this.status.subscribe(() => {})();
    }, POLL_MS);
    document.addEventListener("visibilitychange", reload_if_seen, { signal });
    this.#other_tabs.addEventListener("message", reload_if_seen, { signal });
    let last: string | undefined;
    const unsubscribe = this.status.subscribe(({ connection, conversations }) => {
      this.#publish();
      // A turn's steps change nothing in the lists. A hidden tab reads them only to count what is unread.
      const news = conversations.flatMap(({ session_id, title, status, updated_at }) =>
        status === "idle" ? [session_id, updated_at] : document.hidden ? [] : [session_id, title],
      );
      const now = connection === "open" ? JSON.stringify(news) : undefined;
      if (now === undefined || now !== last) void this.reload();
      last = now;
    });
    void this.reload();
    return () => {
      life.abort();
      clearInterval(timer);
      unsubscribe();
    };
  }

  /** For after a change: reloads, here and in the other tabs. */
  refresh(): Promise<void> {
    this.#other_tabs.postMessage("changed");
    return this.reload();
  }

  show_more(): Promise<void> {
    this.#pages++;
    return this.reload();
  }

  /** Resolves once the listing is at least as new as this call. Never rejects. */
  reload(): Promise<void> {
    this.#next ??= this.#running.then(() => {
      this.#next = undefined;
      this.#running = this.#load();
      return this.#running;
    });
    return this.#next;
  }

  async #load(): Promise<void> {
    if (this.failure.get()?.code === "UNAUTHORIZED") return;
    try {
      const [info, chats] = await Promise.all([this.#impatient.info(), this.#impatient.activity()]);
      const activity = chats.map(({ group_id, replies, last_message, ...chat }) => [
        link_to(place_of(info, { ...chat, kind: "group", owner_id: group_id })),
        { replies, last_message },
      ]);
      const lists = await list_entries(this.#impatient, info, { pages: this.#pages });
      this.#loaded = { info, ...lists, activity: Object.fromEntries(activity) };
      this.#publish();
      this.failure.set(undefined);
    } catch (thrown) {
      this.failure.set(error_of(thrown));
    }
  }

  #publish(): void {
    const listing = this.#loaded && with_status(this.#loaded, this.status.get_view());
    if (JSON.stringify(listing) !== JSON.stringify(this.listing.get())) this.listing.set(listing);
  }
}

/** What waits comes first in the lists, however long ago it was written. */
function with_status(listing: Listing, { conversations }: HostStatus): Listing {
  const activity = { ...listing.activity };
  const waiting = new Map<string, Entry>();
  for (const conversation of conversations) {
    const { session_id: id, title, status, approvals, questions, updated_at } = conversation;
    const place = place_of(listing.info, conversation);
    const key = link_to(place);
    activity[key] = { ...activity[key], status, approvals, questions };
    if (status === "waiting")
      waiting.set(key, entry_at(listing, place) ?? { id, title, created_at: updated_at, updated_at, place });
  }
  const others = listing.entries.filter(({ place }) => !waiting.has(link_to(place)));
  return { ...listing, activity, entries: [...waiting.values(), ...others] };
}

type Located = Pick<ConversationStatus, "kind" | "owner_id" | "workspace_id" | "session_id">;

export function place_of({ agents }: HostInfo, { kind, owner_id: owner, workspace_id, session_id }: Located): Place {
  const chat = chat_with(kind, owner);
  const is_first = kind === "group" || agents.find(({ id }) => id === owner)?.workspaces[0]?.id === workspace_id;
  if (is_first && session_id === chat.session) return chat;
  return { section: "work", kind, owner, workspace: workspace_id, session: session_id };
}

/** The first `pages` pages of the sessions of each Agent and Group in each of its Workspaces. */
export async function list_entries(host: RemoteHost, info: HostInfo, { pages = 1, archived = false, search = "" }) {
  const result: Pick<Listing, "entries" | "has_more" | "gap"> = { entries: [], has_more: false };
  async function list(kind: Place["kind"], owner: string, workspace: string): Promise<void> {
    let cursor: string | undefined;
    for (let count = 0; count < pages; count++) {
      const range = { workspace, limit: PAGE, cursor, search: search || undefined };
      const page: SessionPage = await host[kind](owner).sessions.list({ ...range, archived });
      for (const item of page.items) {
        const place = place_of(info, { kind, owner_id: owner, workspace_id: workspace, session_id: item.id });
        result.entries.push({ ...item, place });
      }
      cursor = page.next_cursor;
      if (cursor === undefined) return;
    }
    result.has_more = true;
  }
  const of = (kind: Place["kind"], owners: HostInfo["agents" | "groups"]) =>
    owners.flatMap(({ id, workspaces }) => workspaces.map((workspace) => list(kind, id, workspace.id)));
  for (const outcome of await Promise.allSettled([...of("agent", info.agents), ...of("group", info.groups)])) {
    if (outcome.status === "fulfilled") continue;
    result.gap = error_of(outcome.reason);
    if (result.gap.code === "CONNECTION_FAILED") throw outcome.reason;
  }
  result.entries.sort((a, b) => b.updated_at - a.updated_at || a.id.localeCompare(b.id));
  return result;
}

export const ServerContext = createContext<(Listing & { directory: Directory; host: RemoteHost }) | undefined>(
  undefined,
);

export function useServer() {
  const server = use(ServerContext);
  if (!server) throw new Error("useServer needs a ServerContext around it.");
  return server;
}

/** The Agent's or Group's name, or its id if it is gone. */
export function name_of(info: HostInfo, kind: Place["kind"], id: string): string {
  return (kind === "agent" ? info.agents : info.groups).find((owner) => owner.id === id)?.name ?? id;
}

/** Why a model cannot be called, such as that its key is missing. */
export function model_problem({ models: { problems } }: HostInfo, name = ""): ErrorInfo | undefined {
  return Object.hasOwn(problems, name) ? problems[name] : undefined;
}

export function entry_at({ entries }: Pick<Listing, "entries">, place: Place): Entry | undefined {
  const key = link_to(place);
  return entries.find((entry) => link_to(entry.place) === key);
}

import {
  type Activity,
  type ErrorInfo,
  type HostInfo,
  RemoteHost,
  type SessionPage,
  type SessionSummary,
} from "@downcity/agent/client";
import { createContext, use } from "react";
import { CHAT_ID, chat_with, link_to, type Place } from "./address.ts";
import { error_of } from "./errors.ts";
import { Store } from "./store.ts";

const POLL_MS = 3000;
/** A hidden tab still counts unread messages for its title. */
const HIDDEN_POLL_MS = 15_000;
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
  activity: Record<string, Activity>;
  /** Why the sessions of some Agent or Group are not among the entries. */
  gap?: ErrorInfo | undefined;
}

/** What the server holds, kept fresh by asking: a browser has too few connections to watch every conversation. */
export class Directory {
  readonly host: RemoteHost;
  readonly listing = new Store<Listing | undefined>(undefined);
  /** Set while the last refresh has failed. */
  readonly failure = new Store<ErrorInfo | undefined>(undefined);
  /** Fails at once where `host` would keep trying, so that a lost server is noticed. */
  readonly #impatient: RemoteHost;
  #pages = 1;
  #running: Promise<void> = Promise.resolve();
  #next: Promise<void> | undefined;

  constructor(token: string) {
    this.host = new RemoteHost({ url: "./", token, reconnect_ms: 10_000 });
    this.#impatient = new RemoteHost({ url: "./", token, reconnect_ms: 0 });
  }

  /** Returns the function that ends the polling. */
  poll(): () => void {
    let last = 0;
    const tick = () => {
      if (this.failure.get()?.code === "UNAUTHORIZED") return;
      if (document.hidden && Date.now() - last < HIDDEN_POLL_MS) return;
      last = Date.now();
      void this.refresh();
    };
    const timer = setInterval(tick, POLL_MS);
    document.addEventListener("visibilitychange", tick);
    tick();
    return () => {
      clearInterval(timer);
      document.removeEventListener("visibilitychange", tick);
    };
  }

  /** Resolves once the listing is at least as new as this call. Never rejects. */
  refresh(): Promise<void> {
    this.#next ??= this.#running.then(() => {
      this.#next = undefined;
      this.#running = this.#load();
      return this.#running;
    });
    return this.#next;
  }

  show_more(): Promise<void> {
    this.#pages++;
    return this.refresh();
  }

  async #load(): Promise<void> {
    try {
      const [info, activity] = await Promise.all([this.#impatient.info(), this.#impatient.activity()]);
      const listing = {
        info,
        ...(await list_entries(this.#impatient, info, { pages: this.#pages })),
        activity: Object.fromEntries(activity.map((item) => [link_to(place_of(item)), item])),
      };
      if (JSON.stringify(listing) !== JSON.stringify(this.listing.get())) this.listing.set(listing);
      this.failure.set(undefined);
    } catch (thrown) {
      this.failure.set(error_of(thrown));
    }
  }
}

function place_of({ kind, group_id, workspace_id, session_id }: Activity): Place {
  if (kind === "self") return chat_with("group", group_id);
  return { section: "work", kind: "group", owner: group_id, workspace: workspace_id, session: session_id };
}

/** The first `pages` pages of the sessions of each Agent and Group in each of its Workspaces. */
export async function list_entries(host: RemoteHost, info: HostInfo, { pages = 1, archived = false }) {
  const result: Pick<Listing, "entries" | "has_more" | "gap"> = { entries: [], has_more: false };
  async function list(kind: Place["kind"], owner: string, workspace: string, is_default: boolean): Promise<void> {
    let cursor: string | undefined;
    for (let count = 0; count < pages; count++) {
      const range = { workspace, limit: PAGE, cursor };
      const page: SessionPage = await (kind === "agent"
        ? host.agent(owner).sessions.list({ ...range, archived })
        : host.group(owner).sessions.list(range));
      for (const item of page.items) {
        const is_chat = kind === "agent" && is_default && item.id === CHAT_ID;
        const place: Place = { section: "work", kind, owner, workspace, session: item.id };
        result.entries.push({ ...item, place: is_chat ? chat_with(kind, owner) : place });
      }
      cursor = page.next_cursor;
      if (cursor === undefined) return;
    }
    result.has_more = true;
  }
  const of = (kind: Place["kind"], owners: HostInfo["agents" | "groups"]) =>
    owners.flatMap(({ id, workspaces }) => workspaces.map((workspace, at) => list(kind, id, workspace.id, at === 0)));
  for (const outcome of await Promise.allSettled([
    ...of("agent", info.agents),
    ...of("group", archived ? [] : info.groups),
  ])) {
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

export function entry_at({ entries }: Pick<Listing, "entries">, place: Place): Entry | undefined {
  const key = link_to(place);
  return entries.find((entry) => link_to(entry.place) === key);
}

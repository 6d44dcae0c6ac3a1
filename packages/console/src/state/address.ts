import { sign_in, token_in } from "./sign-in.ts";
import { Store } from "./store.ts";

/** One conversation. Under Chat, an Agent's has the id `CHAT_ID` and a Group's has the Group's id. */
export interface Place {
  section: "chat" | "work";
  kind: "agent" | "group";
  /** The id of the Agent or the Group. */
  owner: string;
  /** Left out under Chat, where there is no choice. */
  workspace?: string | undefined;
  session: string;
}

const CHAT_ID = "chat";

/** The parts of the address after `#/`. */
export const route = new Store<string[]>([]);

export function follow_address(): void {
  const read = () => {
    const given = token_in(location.hash);
    if (given !== undefined) {
      void sign_in(given);
      history.replaceState(null, "", link("chat"));
    }
    try {
      route.set(location.hash.split("/").slice(1).map(decodeURIComponent));
    } catch {
      route.set([]);
    }
  };
  addEventListener("hashchange", read);
  read();
}

export function link(...parts: string[]): string {
  return `#/${parts.map((part) => encodeURIComponent(part.toWellFormed())).join("/")}`;
}

export function go(address: string): void {
  location.hash = address;
}

export function chat_with(kind: Place["kind"], owner: string): Place {
  return { section: "chat", kind, owner, session: kind === "agent" ? CHAT_ID : owner };
}

/** Also the key under which the browser remembers things about the conversation. */
export function link_to({ section, kind, owner, workspace = "", session }: Place): string {
  return section === "chat" ? link(section, kind, owner) : link(section, kind, owner, workspace, session);
}

export function place_at([section, kind, owner, workspace, session]: string[]): Place | undefined {
  if ((kind !== "agent" && kind !== "group") || !owner) return undefined;
  if (section === "chat") return chat_with(kind, owner);
  return section === "work" && session ? { section, kind, owner, workspace, session } : undefined;
}

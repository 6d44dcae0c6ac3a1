import type { ConversationStatus, HostInfo } from "@downcity/agent/client";
import { useEffect } from "react";
import logo from "../ui/logo.svg";
import { go, link_to, type Place } from "./address.ts";
import { type Directory, name_of, place_of } from "./directory.ts";
import { kept, Store, useStore } from "./store.ts";

/** Browsers withhold notifications and locks from a page that came from another machine over plain HTTP. */
export const CAN_NOTIFY = isSecureContext && "Notification" in window;

const wanted = kept("localStorage", "notifications", true);
/** What the tab that speaks for all has seen. The next one to do so may not have heard of it yet. */
const seen = kept<string[]>("localStorage", "notified", []);
const permission = new Store(CAN_NOTIFY ? Notification.permission : "denied");
const focused = new Store(document.hasFocus());
for (const type of ["focus", "blur"]) addEventListener(type, () => focused.set(type === "focus"));

export function useNotificationSwitch() {
  const [is_wanted, is_allowed] = [useStore(wanted), useStore(permission) === "granted"];
  const is_on = is_wanted && is_allowed;
  async function toggle(): Promise<void> {
    wanted.set(!is_on);
    if (is_on) return;
    permission.set(await Notification.requestPermission());
    if (permission.get() === "denied")
      throw new Error("The browser blocks notifications. Allow them in this site's settings.");
  }
  return { is_on, toggle };
}

/** Tells of each conversation whose turn ends or waits, unless some tab has it in front of the user. */
export function useNotifications(directory: Directory, open: Place | undefined): void {
  const watched = useStore(focused) && open && link_to(open);
  useEffect(() => (watched ? hold_lock(`watched ${watched}`, "shared") : undefined), [watched]);
  // The tab that has this lock speaks for all.
  useEffect(() => hold_lock("notifications", "exclusive", () => notify_of_changes(directory)), [directory]);
}

/** Holds the lock, once it is free, until the returned function is called. `start` returns what ends its work. */
function hold_lock(name: string, mode: LockMode, start = () => () => {}): () => void {
  if (!CAN_NOTIFY) return () => {};
  const life = new AbortController();
  const { signal } = life;
  const ended = new Promise((resolve) => signal.addEventListener("abort", resolve));
  navigator.locks.request(`downcity ${name}`, { mode, signal }, () => ended.then(start())).catch(() => {});
  return () => life.abort();
}

function notify_of_changes({ status, listing }: Directory): () => void {
  const seen_before = new Set(seen.get());
  let known: Set<string> | undefined;
  const compare = () => {
    const { connection, conversations } = status.get_view();
    const info = listing.get()?.info;
    if (connection !== "open" || !info) return;
    for (const each of conversations) {
      const is_new = known && !known.has(news_in(each)) && !seen_before.has(news_in(each));
      if (is_new && each.status !== "running") void notify(info, each);
    }
    known = new Set(conversations.map(news_in));
    seen.set([...known]);
  };
  compare();
  return status.subscribe(compare);
}

/** Differs whenever there is something new to tell. */
function news_in({ title: _title, approvals: _approvals, questions: _questions, ...rest }: ConversationStatus): string {
  return JSON.stringify(rest);
}

async function notify(info: HostInfo, conversation: ConversationStatus): Promise<void> {
  if (!wanted.get() || Notification.permission !== "granted") return;
  const { kind, owner_id, title, approvals, questions } = conversation;
  const place = place_of(info, conversation);
  const address = link_to(place);
  const { held = [] } = await navigator.locks.query();
  if (held.some(({ name }) => name === `downcity watched ${address}`)) return;
  const what = approvals > 0 ? "needs approval" : questions > 0 ? "needs an answer" : "has ended its turn";
  const body = place.section === "work" ? title : "";
  const notification = new Notification(`${name_of(info, kind, owner_id)} ${what}`, { body, icon: logo });
  notification.onclick = () => {
    window.focus();
    go(address);
    notification.close();
  };
}

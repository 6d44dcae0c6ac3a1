import { useEffect } from "react";
import { link, type Place } from "../state/address.ts";
import { useServer } from "../state/directory.ts";
import { useUnread } from "../state/unread.ts";

/** The conversations that wait for the user, by `link_to`. */
export function useWaiting(): string[] {
  return Object.entries(useServer().activity).flatMap(([key, { status }]) => (status === "waiting" ? key : []));
}

/** What is unread and what waits for the user, under Chat and under Work. The page's title gives the totals. */
export function useMarks(open: Place | undefined) {
  const unread = useUnread(open);
  const waiting = useWaiting();
  const under = (section: Place["section"]) => {
    const is_there = (key: string) => key.startsWith(link(section));
    return {
      unread: Object.entries(unread).reduce((sum, [key, count]) => (is_there(key) ? sum + count : sum), 0),
      waiting: waiting.filter(is_there).length,
    };
  };
  const [chat, work] = [under("chat"), under("work")];
  const news = chat.unread + work.unread;
  useEffect(() => {
    const counts = waiting.length > 0 ? `${waiting.length} waiting${news > 0 ? `, ${news} unread` : ""}` : news;
    document.title = counts ? `(${counts}) Downcity` : "Downcity";
    // On the icon of the installed application.
    navigator.setAppBadge?.(waiting.length + news).catch(() => {});
  }, [waiting.length, news]);
  return { unread, chat, work };
}

export function WaitingBadge({ count }: { count: number }) {
  if (count === 0) return null;
  return (
    <span className="badge" data-waiting title="Waiting for you">
      {count > 99 ? "99+" : count}
      <span className="unseen"> waiting</span>
    </span>
  );
}

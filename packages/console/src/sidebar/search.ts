import { useCallback, useEffect, useState } from "react";
import { list_entries, useServer } from "../state/directory.ts";
import { useLoaded } from "../state/loading.ts";

const PAUSE_MS = 200;

/** The sessions, archived ones included, whose titles hold these words. The server searches, a page at a time. */
export function useSearch(typed: string) {
  const { host, info, entries } = useServer();
  const [asked, set_asked] = useState({ search: "", pages: 1 });
  useEffect(() => {
    const timer = setTimeout(() => set_asked({ search: typed.trim(), pages: 1 }), PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  // A rename, an archiving or a deletion changes what is found. A session that is only at work does not.
  const titles = JSON.stringify(entries.map(({ id, title }) => id + title).sort());
  const { value, error } = useLoaded(
    useCallback(async () => {
      if (!asked.search) return undefined;
      const list = (archived: boolean) => list_entries(host, info, { ...asked, archived });
      const [open, archived] = await Promise.all([list(false), list(true)]);
      return { ...open, archived: archived.entries, has_more: open.has_more || archived.has_more };
    }, [host, info, asked, titles]),
  );
  return { found: value, error, show_more: () => set_asked({ ...asked, pages: asked.pages + 1 }) };
}

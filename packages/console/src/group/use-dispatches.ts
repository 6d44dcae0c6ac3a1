import type { Dispatch, GroupView, RemoteGroupSession } from "@downcity/agent/client";
import { useMemo, useRef, useState } from "react";

/** The view has the decisions of its latest messages only. This keeps those that leave it, and can fetch the rest. */
export function useDispatches(session: RemoteGroupSession | undefined, view: GroupView | undefined) {
  const known = useRef(new Map<string, Dispatch>());
  const [fetched, set_fetched] = useState<{ all: Dispatch[]; up_to: number }>();
  const recent = view?.dispatches;
  const dispatches = useMemo(() => {
    for (const dispatch of [...(fetched?.all ?? []), ...(recent ?? [])]) {
      if (!known.current.has(dispatch.id)) known.current.set(dispatch.id, dispatch);
    }
    return [...known.current.values()];
  }, [fetched, recent]);

  async function load_earlier(): Promise<void> {
    if (!session || !view || (fetched && view.start <= fetched.up_to)) return;
    set_fetched({ all: await session.dispatches(), up_to: view.start });
  }
  return { dispatches, load_earlier };
}

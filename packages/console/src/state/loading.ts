import type { ErrorInfo, Watch } from "@downcity/agent/client";
import { useCallback, useEffect, useState, useSyncExternalStore } from "react";
import { error_of } from "./errors.ts";

/** The result of `load`, which must keep its identity between renders. The last result stays while it loads again. */
export function useLoaded<Value>(load: () => Promise<Value>) {
  const [state, set_state] = useState<{ value?: Value; error?: ErrorInfo }>({});
  const reload = useCallback(() => {
    let is_wanted = true;
    load().then(
      (value) => is_wanted && set_state({ value }),
      (thrown) => is_wanted && set_state({ error: error_of(thrown) }),
    );
    return () => {
      is_wanted = false;
    };
  }, [load]);
  useEffect(reload, [reload]);
  return { ...state, reload, set: (value: Value) => set_state({ value }) };
}

const never = () => () => {};
const nothing = () => undefined;

/** The watch's view, from when the server has first answered. */
export function useView<State extends { start: number; messages: unknown[] }>(watch: Watch<State> | undefined) {
  const view = useSyncExternalStore(watch?.subscribe ?? never, watch?.get_view ?? nothing);
  const [answered, set_answered] = useState<Watch<State>>();
  const has_answer = view !== undefined && view.connection !== "connecting";
  if (has_answer && answered !== watch) set_answered(watch);
  return has_answer || answered === watch ? view : undefined;
}

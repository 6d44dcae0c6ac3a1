import type { ErrorInfo } from "@downcity/agent/client";
import { useState } from "react";
import { route } from "./address.ts";
import { Store } from "./store.ts";

export function error_of(thrown: unknown): ErrorInfo {
  const { code, message } = (thrown ?? {}) as Partial<ErrorInfo>;
  return { code: String(code ?? ""), message: message ?? String(thrown) };
}

/** The last failure of an action that has no place of its own to show one. */
export const toast = new Store<ErrorInfo | undefined>(undefined);

// It is about the page on which it came.
route.subscribe(() => toast.set(undefined));

export function report(thrown: unknown): void {
  toast.set(error_of(thrown));
}

/** Runs one request at a time for a form or a button, and keeps its failure for showing. */
export function useAction() {
  const [busy, set_busy] = useState(false);
  const [error, set_error] = useState<ErrorInfo>();
  async function run(work: () => Promise<unknown>): Promise<void> {
    if (busy) return;
    set_busy(true);
    set_error(undefined);
    try {
      await work();
    } catch (thrown) {
      set_error(error_of(thrown));
    }
    set_busy(false);
  }
  return { busy, error, run };
}

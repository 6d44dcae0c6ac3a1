import type { ErrorInfo, View } from "@downcity/agent/client";
import { type ReactNode, useState } from "react";
import { Button, Notice } from "../ui/parts.tsx";

interface DockProps {
  view: View<{ status: string; approvals: unknown[] }> | undefined;
  /** Why the conversation could not be opened. */
  error: ErrorInfo | undefined;
  reopen(): void;
  /** The cards of the approvals that wait. */
  approvals: ReactNode;
  children: ReactNode;
}

/** What stays below a conversation, and the one line of it that a screen reader is told as it changes. */
export function Dock({ view, error, reopen, approvals, children }: DockProps) {
  const is_busy = view !== undefined && view.status !== "idle";
  const [has_worked, set_worked] = useState(false);
  if (is_busy && !has_worked) set_worked(true);
  const news = view?.approvals.length ? "An approval is waiting." : is_busy ? "Working." : has_worked && "Finished.";
  return (
    <div className="dock">
      <p className="unseen" role="status">
        {news}
      </p>
      <Notice error={error ?? view?.error} actions={<Button onClick={reopen}>Try again</Button>} />
      {view?.connection === "connecting" && <Notice>Reconnecting to this conversation…</Notice>}
      <div className="approvals">{approvals}</div>
      {children}
    </div>
  );
}

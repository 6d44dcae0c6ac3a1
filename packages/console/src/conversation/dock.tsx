import type { ErrorInfo, Shown, View } from "@downcity/agent/client";
import { type ReactNode, useLayoutEffect, useRef, useState } from "react";
import { Button, Notice } from "../ui/parts.tsx";
import { TOUCH } from "./keys.ts";
import { StatusLine } from "./shown.tsx";

interface DockProps {
  view: View<{ status: string; approvals: unknown[]; questions: unknown[] }> | undefined;
  /** Why the conversation could not be opened. */
  error: ErrorInfo | undefined;
  reopen(): void;
  /** The cards of the approvals and questions that wait. */
  requests: ReactNode;
  shown: readonly Shown[];
  children: ReactNode;
}

/** What stays below a conversation, and the one line of it that a screen reader is told as it changes. */
export function Dock({ view, error, reopen, requests, shown, children }: DockProps) {
  const is_busy = view !== undefined && view.status !== "idle";
  const [has_worked, set_worked] = useState(false);
  if (is_busy && !has_worked) set_worked(true);
  const [approvals, questions] = [view?.approvals.length ?? 0, view?.questions.length ?? 0];
  const waiting = approvals > 0 ? "An approval is waiting." : questions > 0 && "A question is waiting.";
  const news = waiting || (is_busy ? "Working." : has_worked && "Finished.");

  // A card that goes away while it has the focus hands it to the message box.
  const dock = useRef<HTMLDivElement>(null);
  const focused = useRef<Element>(undefined);
  useLayoutEffect(() => {
    if (focused.current?.isConnected !== false) return;
    focused.current = undefined;
    if (document.activeElement === document.body && !TOUCH.matches)
      dock.current?.querySelector<HTMLElement>(".composer textarea")?.focus();
  });
  return (
    <div ref={dock} className="dock">
      <p className="unseen" role="status">
        {news}
      </p>
      <Notice error={error ?? view?.error} actions={<Button onClick={reopen}>Try again</Button>} />
      {view?.connection === "connecting" && <Notice>Reconnecting to this conversation…</Notice>}
      <div
        className="requests"
        onFocusCapture={(event) => {
          focused.current = event.target;
        }}
      >
        {requests}
      </div>
      <StatusLine shown={shown} />
      {children}
    </div>
  );
}

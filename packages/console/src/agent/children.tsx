// A session's children, as rows inside its conversation.
import type { SessionView } from "@downcity/agent/client";
import { ChevronRight, CornerDownRight } from "lucide-react";
import { useCallback, useMemo, useState } from "react";
import type { Row } from "../conversation/pages.tsx";
import { Markdown } from "../markdown/markdown.tsx";
import { link_to, type Place } from "../state/address.ts";
import { useServer } from "../state/directory.ts";
import { useLoaded, useView } from "../state/loading.ts";
import { LiveContext } from "../tools/call.tsx";
import { Notice, Spinner } from "../ui/parts.tsx";
import { History } from "./history.tsx";

/** How many of a child's latest messages its row shows. */
const LATEST = 6;

interface Child {
  place: Place;
  title: string;
  created_at: number;
  busy: boolean;
}

const NO_CHILDREN: Child[] = [];

/** The children of the session at `parent`, oldest first. */
export function useChildren(parent: Place, view: SessionView | undefined): Child[] {
  const { host } = useServer();
  const { owner, workspace, session } = parent;
  // A list that could not be read is asked for again when the connection is back.
  const is_open = view?.connection === "open";
  const states = JSON.stringify(view?.children ?? []);
  const { value } = useLoaded(
    useCallback(async () => {
      const children: SessionView["children"] = JSON.parse(states);
      if (children.length === 0) return [];
      const { items } = await host.agent(owner).sessions.list({ workspace, parent: session, limit: 1000 });
      const listed = new Map(items.map((item) => [item.id, item]));
      return children.flatMap(({ id, busy }) => {
        const item = listed.get(id);
        const place: Place = { section: "work", kind: "agent", owner, workspace, session: id };
        return item ? { place, title: item.title || id, created_at: item.created_at, busy } : [];
      });
    }, [host, owner, workspace, session, states, is_open]),
  );
  return value ?? NO_CHILDREN;
}

/** A row for each child. It stands where the child was made, or at the end while it works, so that it is seen. */
export function child_rows(children: Child[], start: number, messages: SessionView["messages"]): Row[] {
  return children.flatMap((child) => {
    const at = child.busy ? messages.length : messages.findLastIndex(({ at }) => at <= child.created_at) + 1;
    if (at === 0 && start > 0) return [];
    const draw = () => <ChildRow {...child} />;
    return { index: start + at - 0.5, key: `child ${child.place.session}`, facts: [child], draw };
  });
}

function ChildRow({ place, title, busy }: Child) {
  const [chosen, set_chosen] = useState<boolean>();
  const is_open = chosen ?? busy;
  return (
    <section className="child" aria-label={`Child session ${title}`}>
      <button type="button" className="fold" aria-expanded={is_open} onClick={() => set_chosen(!is_open)}>
        <CornerDownRight /> <b>{title}</b> {busy && <Spinner />}
        <span className="unseen">{busy ? "At work" : "Ended"}</span>
        <ChevronRight className="chevron" />
      </button>
      {is_open && <Activity place={place} title={title} />}
    </section>
  );
}

function Activity({ place, title }: Pick<Child, "place" | "title">) {
  const { view, error } = useChildView(place);
  const children = useChildren(place, view);
  if (!view) return <Notice error={error} />;
  const { start, messages, outputs, running, endings, approvals, questions, status, text, result } = view;
  const live = { outputs, running, approvals, is_running: status === "running", is_asking: questions.length > 0 };
  // The parent's call already shows the task.
  const work = messages.filter(({ role }) => role !== "user");
  const skipped = Math.max(work.length - LATEST, 0);
  return (
    <div className="child-body">
      <LiveContext value={live}>
        <History
          id={place.session}
          name={title}
          start={start + skipped}
          messages={work.slice(skipped)}
          endings={endings}
        />
      </LiveContext>
      {children.map((child) => (
        <ChildRow key={child.place.session} {...child} />
      ))}
      {text && <Markdown text={text} />}
      <Notice error={error ?? (result?.stop_reason === "stopped" ? undefined : result?.error)} />
      <a href={link_to(place)}>Open this session</a>
    </div>
  );
}

function useChildView({ owner, workspace, session: id }: Place) {
  const { host } = useServer();
  const { value: session, error } = useLoaded(
    useCallback(() => host.agent(owner).sessions.get(id, { workspace }), [host, owner, workspace, id]),
  );
  const view = useView(useMemo(() => session?.watch({ limit: LATEST }), [session]));
  return { view, error: error ?? view?.error };
}

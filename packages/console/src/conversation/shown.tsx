// What plugins display with `context.show`, in each of its three places.
import type { Shown } from "@downcity/agent/client";
import { ChevronRight } from "lucide-react";
import { Markdown } from "../markdown/markdown.tsx";
import type { Row } from "./pages.tsx";
import { Source } from "./speech.tsx";

const in_place = (shown: readonly Shown[], place: Shown["place"]) => shown.filter((item) => item.place === place);

/** The rows that stand among the messages from index `start` on. */
export function shown_rows(shown: readonly Shown[], start: number): Row[] {
  return in_place(shown, "message")
    .filter(({ position }) => position >= start)
    .map(({ id, plugin, markdown, position }) => {
      const draw = () => (
        <article className="shown" aria-label={plugin ? `Shown by ${plugin}` : "Shown"}>
          {plugin && <Source>{plugin}</Source>}
          <Markdown text={markdown} />
        </article>
      );
      return { index: position - 0.5, key: id, facts: [id, markdown], draw };
    });
}

export function Panels({ shown }: { shown: readonly Shown[] }) {
  const panels = in_place(shown, "panel");
  if (panels.length === 0) return null;
  return (
    <section className="panels" aria-label="Panels">
      {panels.map(({ id, plugin, markdown }) => (
        <details key={id} open>
          <summary className="fold">
            <Source>{plugin ?? "Panel"}</Source> <ChevronRight className="chevron" />
          </summary>
          <Markdown text={markdown} />
        </details>
      ))}
    </section>
  );
}

export function StatusLine({ shown }: { shown: readonly Shown[] }) {
  return (
    <div className="status-line" role="status" aria-label="Status">
      {in_place(shown, "status").map(({ id, plugin, markdown }) => (
        <div key={id} title={markdown}>
          {plugin && <Source>{plugin}</Source>}
          <Markdown text={markdown.trim().replace(/\s+/g, " ")} />
        </div>
      ))}
    </div>
  );
}

// What plugins display with `context.show`, in each of its places.
import type { Shown } from "@downcity/agent/client";
import { ChevronRight, X } from "lucide-react";
import { useState } from "react";
import { Markdown } from "../markdown/markdown.tsx";
import { useAction } from "../state/errors.ts";
import { each } from "../ui/keyed.tsx";
import { Button, bring_into_view, IconButton, Notice, single_click } from "../ui/parts.tsx";
import type { Row } from "./pages.tsx";
import { Source } from "./speech.tsx";
import type { Displayed } from "./use-commands.ts";

const in_place = (shown: readonly Shown[], place: Shown["place"]) => shown.filter((item) => item.place === place);

/** The rows that stand among the messages from index `start` on. */
export function shown_rows(shown: readonly Displayed[], start: number): Row[] {
  return shown
    .filter(({ place, position }) => (place === "message" || place === "card") && position >= start)
    .map((item) => {
      const { id, markdown, actions, position } = item;
      const facts = [id, markdown, JSON.stringify(actions)];
      return { index: position - 0.5, key: id, facts, draw: () => <Card {...item} /> };
    });
}

/** A message, or a card with its buttons and the text of the last one that was pressed. */
function Card({ plugin, place, markdown, actions = [], act }: Displayed) {
  const { busy, error, run } = useAction();
  const [text, set_text] = useState<string>();
  return (
    <article className="shown" data-place={place} aria-label={plugin ? `Shown by ${plugin}` : "Shown"}>
      {plugin && <Source>{plugin}</Source>}
      <Markdown text={markdown} />
      {act && (
        <div className="actions">
          {each(actions, (action) => (
            <Button aria-busy={busy} onClick={single_click(() => run(() => act(action).then(set_text)))}>
              {action.label}
            </Button>
          ))}
        </div>
      )}
      <Notice error={error} />
      {text && (
        <div key={text} className="outcome" ref={bring_into_view}>
          <IconButton icon={X} label="Hide" onClick={() => set_text(undefined)} />
          <Markdown text={text} />
        </div>
      )}
    </article>
  );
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

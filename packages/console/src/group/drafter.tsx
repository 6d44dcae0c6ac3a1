import type { GroupDraft } from "@downcity/agent/client";
import { ChevronRight, Sparkles } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { useServer } from "../state/directory.ts";
import { useAction } from "../state/errors.ts";
import { Field } from "../ui/dialog.tsx";
import { Button, Notice, Spinner } from "../ui/parts.tsx";

/** Has a text model propose a team. It fills in the form, and saves nothing. */
export function Drafter({ on_draft }: { on_draft(draft: GroupDraft): void }) {
  const { host, info } = useServer();
  const [goal, set_goal] = useState("");
  const [model, set_model] = useState(info.models.text[0]);
  const { busy, error, run } = useAction();
  const request = useRef<AbortController>(undefined);
  useEffect(() => () => request.current?.abort(), []);
  if (model === undefined) return null;

  async function draft() {
    request.current = new AbortController();
    on_draft(await host.draft_group({ goal, model, signal: request.current.signal }));
  }

  return (
    <details className="drafter">
      <summary className="fold">
        <Sparkles /> <b>Draft a team with AI</b> <ChevronRight className="chevron" />
      </summary>
      <div className="stack">
        <Field label="What should the team do?">
          {(control) => (
            <textarea {...control} rows={2} value={goal} onChange={(event) => set_goal(event.target.value)} />
          )}
        </Field>
        <div className="inline">
          <Field label="Text model for the draft">
            {(control) => (
              <select {...control} value={model} onChange={(event) => set_model(event.target.value)}>
                {info.models.text.map((name) => (
                  <option key={name}>{name}</option>
                ))}
              </select>
            )}
          </Field>
          <Button disabled={!goal.trim()} aria-busy={busy} onClick={() => run(draft)}>
            {busy && <Spinner />} Draft
          </Button>
        </div>
        <Notice error={error} />
      </div>
    </details>
  );
}

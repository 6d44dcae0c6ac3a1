import type { Question, QuestionAnswer } from "@downcity/agent/client";
import { ChevronRight, MessageCircleQuestionMark } from "lucide-react";
import { type KeyboardEvent, useId, useMemo } from "react";
import { useAction } from "../state/errors.ts";
import { text_of } from "../tools/describe.ts";
import { Text } from "../tools/panels.tsx";
import { Field } from "../ui/dialog.tsx";
import { each } from "../ui/keyed.tsx";
import { Button, Notice, single_click } from "../ui/parts.tsx";
import { answer_form, type FormField } from "./answer-form.ts";
import { is_send_key } from "./keys.ts";

interface QuestionProps {
  question: Question;
  /** The name of the Agent or the child session that asks. */
  asker: string;
  answer(answer: QuestionAnswer): Promise<unknown>;
}

/** It never takes the focus, so a key meant for the message box cannot answer anything. */
export function QuestionCard({ question, asker, answer }: QuestionProps) {
  const { question_id, message, choices, schema, plugin } = question;
  const { busy, error, run } = useAction();
  const id = useId();
  const form = useMemo(() => (choices ? undefined : answer_form(schema ?? { type: "string" })), [choices, schema]);

  async function submit(element: HTMLFormElement) {
    const value = form?.read(form.fields.map((_, at) => String(new FormData(element).get(String(at)) ?? "")));
    if (value === undefined) throw new Error("Give an answer, or decline.");
    await answer({ question_id, value });
  }

  return (
    <section className="request" aria-labelledby={id}>
      <p className="request-head">
        <MessageCircleQuestionMark />
        <span>
          <b>{asker}</b> asks {plugin && <small>through the plugin {plugin}</small>}
        </span>
      </p>
      <p id={id} className="asked" dir="auto">
        {message}
      </p>
      <form
        noValidate
        onSubmit={(event) => {
          event.preventDefault();
          void run(() => submit(event.currentTarget));
        }}
      >
        <div className="answer-fields">
          {each(form?.fields ?? [], (field, at) => (
            <Control field={field} name={String(at)} />
          ))}
          {form?.fields.some(({ control }) => control === "json") && (
            <details>
              <summary className="fold">
                JSON Schema <ChevronRight className="chevron" />
              </summary>
              <Text text={text_of(schema)} />
            </details>
          )}
        </div>
        <Notice error={error} />
        <div className="actions">
          {choices && (
            <div className="options">
              {each(choices, (value) => (
                <Button aria-busy={busy} onClick={single_click(() => run(() => answer({ question_id, value })))}>
                  {value}
                </Button>
              ))}
            </div>
          )}
          <Button
            look="quiet"
            aria-busy={busy}
            onClick={single_click(() => run(() => answer({ question_id, declined: true })))}
          >
            Decline
          </Button>
          {form && (
            <Button
              type="submit"
              look="primary"
              aria-busy={busy}
              onClick={(click) => click.detail > 1 && click.preventDefault()}
            >
              Answer
            </Button>
          )}
        </div>
      </form>
    </section>
  );
}

function submit_on_enter(event: KeyboardEvent<HTMLTextAreaElement>): void {
  if (!is_send_key(event)) return;
  event.preventDefault();
  if (event.currentTarget.value) event.currentTarget.form?.requestSubmit();
}

function Control({ field, name }: { field: FormField; name: string }) {
  const { label, hint, control, is_required, options, initial } = field;
  if (control === "checkbox") {
    return (
      <label className="tick">
        <input type="checkbox" name={name} defaultChecked={initial !== ""} /> {label} {hint && <small>{hint}</small>}
      </label>
    );
  }
  const notes = [control === "json" && "JSON", !is_required && "optional"].filter(Boolean).join(", ");
  return (
    <Field label={notes ? `${label} (${notes})` : label} hint={hint}>
      {(labelled) => {
        const shared = { ...labelled, name, defaultValue: initial, "aria-required": is_required };
        if (control === "number") return <input {...shared} placeholder="A number" autoComplete="off" />;
        if (control === "json") return <textarea {...shared} data-json spellCheck={false} />;
        if (control === "text") return <textarea {...shared} dir="auto" rows={1} onKeyDown={submit_on_enter} />;
        return (
          <select {...shared}>
            <option value="">{is_required ? "Choose one" : "No answer"}</option>
            {each(options, (option, at) => (
              <option value={at}>{option.label}</option>
            ))}
          </select>
        );
      }}
    </Field>
  );
}

import { type ComponentProps, useLayoutEffect, useRef, useState } from "react";
import { counted, revealed } from "../ui/format.ts";
import { each } from "../ui/keyed.tsx";
import { Button } from "../ui/parts.tsx";
import { fields_of, type ToolDisplay, text_of } from "./describe.ts";
import { type DiffLine, file_diffs, proposed_lines } from "./diff-lines.ts";

/** How much is drawn at first, and with each press of "Show more". */
const CHARACTERS = 20_000;
const LINES = 300;
const SIGNS = { added: "+", removed: "−", same: "", note: "" };

/** A box that scrolls, which the keyboard must therefore be able to reach. */
function Panel(props: ComponentProps<"div">) {
  // biome-ignore lint/a11y/noNoninteractiveTabindex: see above.
  return <div className="panel" tabIndex={0} {...props} />;
}

/** With `tail`, the end of the text is what is shown, and it is followed as it grows. */
export function Text({ text, tail = false, tone }: { text: string; tail?: boolean; tone?: "danger" }) {
  const [room, set_room] = useState(CHARACTERS);
  const ref = useRef<HTMLDivElement>(null);
  const is_following = useRef(true);
  useLayoutEffect(() => {
    if (tail && text && is_following.current) ref.current?.scrollTo(0, ref.current.scrollHeight);
  }, [tail, text]);
  const more = text.length > room && (
    <Button look="quiet" onClick={() => set_room(room * 2)}>
      Show more ({counted(text.length - room, "character")} hidden)
    </Button>
  );
  return (
    <Panel
      ref={ref}
      data-tone={tone}
      onScroll={({ currentTarget: box }) => {
        is_following.current = box.scrollHeight - box.scrollTop - box.clientHeight < 8;
      }}
    >
      {tail && more}
      <pre>{(tail ? text.slice(-room) : text.slice(0, room)).toWellFormed()}</pre>
      {!tail && more}
    </Panel>
  );
}

export function Diff({ lines }: { lines: DiffLine[] }) {
  const [room, set_room] = useState(LINES);
  const is_numbered = lines.some((line) => line.old_number ?? line.new_number);
  return (
    <Panel data-diff>
      {each(lines.slice(0, room), ({ kind, text, old_number, new_number }) => {
        const Content = kind === "added" ? "ins" : kind === "removed" ? "del" : "span";
        return (
          <div className="diff-line" data-kind={kind}>
            {is_numbered && <span className="gutter">{new_number ?? old_number}</span>}
            <span className="sign">{SIGNS[kind]}</span>
            <Content>{revealed(text)}</Content>
          </div>
        );
      })}
      {lines.length > room && (
        <Button look="quiet" onClick={() => set_room(room * 2)}>
          Show more ({counted(lines.length - room, "line")} hidden)
        </Button>
      )}
    </Panel>
  );
}

export function FileDiffs({ diff }: { diff: string }) {
  return each(file_diffs(diff), ({ name, notes, lines }) => (
    <div className="code file-diff">
      <div className="code-head">
        <b>{revealed(name)}</b> <span>{revealed(notes.join(". "))}</span>
      </div>
      {lines.length > 0 && <Diff lines={lines} />}
    </div>
  ));
}

/** Every argument of a call. Approvals rely on it, so nothing is left out and nothing is invisible. */
export function Input({ input, display }: { input: unknown; display?: ToolDisplay | undefined }) {
  const fields = Object.entries(fields_of(input));
  if (fields.length === 0) return null;
  return (
    <dl className="arguments">
      {fields.map(([name, value]) => (
        <div key={name}>
          <dt>{revealed(name)}</dt>
          <dd data-holds={display?.fields?.[name]}>
            <Argument value={value} holds={display?.fields?.[name]} />
          </dd>
        </div>
      ))}
    </dl>
  );
}

function Argument({ value, holds }: { value: unknown; holds: NonNullable<ToolDisplay["fields"]>[string] | undefined }) {
  if (holds === "edits" && Array.isArray(value)) return each(value, (edit) => <Edit edit={edit} />);
  if (holds === "content" && typeof value === "string") return <Diff lines={proposed_lines("", value)} />;
  return <Text text={revealed(text_of(value))} />;
}

function Edit({ edit }: { edit: unknown }) {
  const { old_text, new_text, ...others } = fields_of(edit);
  if (typeof old_text !== "string" || typeof new_text !== "string") return <Text text={revealed(text_of(edit))} />;
  return (
    <>
      <Diff lines={proposed_lines(old_text, new_text)} />
      <Input input={others} />
    </>
  );
}

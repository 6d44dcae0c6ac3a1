import { type KeyboardEvent, useEffect, useId, useState } from "react";
import type { Offered } from "./use-commands.ts";

/** The commands that fit what is typed, for as long as that is a slash and part of a name. */
export function useCommandMenu(text: string, load: () => Promise<Offered[]>, write: (text: string) => void) {
  const id = useId();
  const [commands, set_commands] = useState<Offered[]>([]);
  const [state, set_state] = useState({ text, at: 0, is_closed: false });
  if (state.text !== text) set_state({ text, at: 0, is_closed: false });
  const [has_focus, set_focus] = useState(false);
  const part = /^\/(\S*)$/.exec(text)?.[1]?.toLowerCase();
  const is_wanted = part !== undefined && has_focus;
  useEffect(() => {
    // Sending lists them again, and shows the failure.
    if (is_wanted) load().then(set_commands, console.warn);
  }, [is_wanted, load]);

  const matches = is_wanted && !state.is_closed ? matching(commands, part) : [];
  const current = matches[state.at];
  const active = current && `${id}${state.at}`;
  useEffect(() => {
    if (active) document.getElementById(active)?.scrollIntoView({ block: "nearest" });
  }, [active]);

  /** Whether the menu took the key. Enter on a name that is typed in full is left to send it. */
  function on_key(event: KeyboardEvent): boolean {
    if (!current || event.shiftKey) return false;
    const step = { ArrowDown: 1, ArrowUp: matches.length - 1 }[event.key];
    if (step !== undefined) set_state({ ...state, at: (state.at + step) % matches.length });
    else if (event.key === "Escape") set_state({ ...state, is_closed: true });
    else if (event.key === "Tab" || (event.key === "Enter" && text !== `/${current.name}`)) write(`/${current.name} `);
    else return false;
    event.preventDefault();
    return true;
  }

  return {
    on_key,
    /** Properties for the message box, which keeps the focus while the list is used. */
    box: {
      "aria-autocomplete": "list" as const,
      "aria-controls": current && id,
      "aria-activedescendant": active,
      onFocus: () => set_focus(true),
      onBlur: () => set_focus(false),
    },
    list: current && (
      <div id={id} className="commands" role="listbox" aria-label="Commands" onMouseDown={(e) => e.preventDefault()}>
        {matches.map(({ name, argument_hint, description }, at) => (
          // biome-ignore lint/a11y/useKeyWithClickEvents: the message box handles the keys.
          <div
            key={name}
            id={`${id}${at}`}
            role="option"
            tabIndex={-1}
            aria-selected={at === state.at}
            onClick={() => write(`/${name} `)}
          >
            <b>/{name}</b> {argument_hint && <code>{argument_hint}</code>} <small>{description}</small>
          </div>
        ))}
      </div>
    ),
  };
}

/** The names that start so, and then those whose part after a member's id does. One that is typed in full is first. */
function matching(commands: Offered[], start: string): Offered[] {
  const starts = ({ name }: Offered) => name.toLowerCase().startsWith(start);
  return commands
    .filter((command) => !command.is_unlisted && (starts(command) || command.name.toLowerCase().includes(`:${start}`)))
    .sort((a, b) => Number(starts(b)) - Number(starts(a)) || a.name.localeCompare(b.name));
}

import { type KeyboardEvent, type SyntheticEvent, useEffect, useId, useState } from "react";
import { revealed } from "../ui/format.ts";
import type { Offered } from "./use-commands.ts";

/** How long typing must pause before the server is asked for files. */
const PAUSE_MS = 100;

interface Option {
  /** What takes the place of the word being typed. */
  value: string;
  hint?: string | undefined;
  description?: string;
}

interface CompletionOptions {
  text: string;
  write(text: string, caret: number): void;
  /** Both must keep their identity between renders. */
  list_commands(): Promise<Offered[]>;
  find_files?: ((search: string) => Promise<string[]>) | undefined;
}

/** The commands that fit a slash and part of a name, or the files that fit an `@` and part of a path before the caret. */
export function useCompletion({ text, write, list_commands, find_files }: CompletionOptions) {
  const id = useId();
  const [state, set_state] = useState({ text, at: 0, is_closed: false });
  if (state.text !== text) set_state({ text, at: 0, is_closed: false });
  const [has_focus, set_focus] = useState(false);
  const [caret, set_caret] = useState(0);
  const is_open = has_focus && !state.is_closed;
  const name = is_open ? /^\/(\S*)$/.exec(text)?.[1] : undefined;
  const path = is_open ? /(?:^|\s)@(\S*)$/.exec(text.slice(Math.max(caret - 300, 0), caret))?.[1] : undefined;
  const options = [...useCommandOptions(name, list_commands), ...useFileOptions(path, find_files)];

  const current = options[Math.min(state.at, options.length - 1)];
  const at = current ? options.indexOf(current) : 0;
  const active = current && `${id}${at}`;
  useEffect(() => {
    if (active) document.getElementById(active)?.scrollIntoView({ block: "nearest" });
  }, [active]);

  function complete({ value }: Option) {
    const before = `${path === undefined ? "" : text.slice(0, caret - path.length - 1)}${value} `;
    write(before + (path === undefined ? "" : text.slice(caret).replace(/^ /, "")), before.length);
    set_caret(before.length);
  }

  /** Whether the list took the key. Enter on a word that is typed in full is left to send it. */
  function on_key(event: KeyboardEvent): boolean {
    if (!current || event.shiftKey) return false;
    const step = { ArrowDown: 1, ArrowUp: options.length - 1 }[event.key];
    const typed = path === undefined ? text : `@${path}`;
    if (step !== undefined) set_state({ ...state, at: (at + step) % options.length });
    else if (event.key === "Escape") set_state({ ...state, is_closed: true });
    else if (event.key === "Tab" || (event.key === "Enter" && typed !== current.value)) complete(current);
    else return false;
    event.preventDefault();
    return true;
  }

  const follow_caret = (event: SyntheticEvent<HTMLTextAreaElement>) => set_caret(event.currentTarget.selectionEnd);
  return {
    on_key,
    /** Properties for the message box, which keeps the focus while the list is used. */
    box: {
      "aria-autocomplete": "list" as const,
      "aria-controls": current && id,
      "aria-activedescendant": active,
      onFocus: () => set_focus(true),
      onBlur: () => set_focus(false),
      onInput: follow_caret,
      onSelect: follow_caret,
    },
    list: current && (
      <div
        id={id}
        className="commands"
        role="listbox"
        aria-label={path === undefined ? "Commands" : "Files"}
        onMouseDown={(event) => event.preventDefault()}
      >
        {options.map((option, index) => (
          // biome-ignore lint/a11y/useKeyWithClickEvents: the message box handles the keys.
          <div
            key={option.value}
            id={`${id}${index}`}
            role="option"
            tabIndex={-1}
            aria-selected={index === at}
            onClick={() => complete(option)}
          >
            <b>{revealed(option.value)}</b> {option.hint && <code>{option.hint}</code>}{" "}
            {option.description && <small>{option.description}</small>}
          </div>
        ))}
      </div>
    ),
  };
}

/** Commands that start with the typed text, then those that do after a member's id. An exact match is first. */
function useCommandOptions(typed: string | undefined, list: CompletionOptions["list_commands"]): Option[] {
  const [commands, set_commands] = useState<Offered[]>([]);
  const is_wanted = typed !== undefined;
  useEffect(() => {
    // A failure is ignored here. Sending lists the commands again, and shows it.
    if (is_wanted) list().then(set_commands, console.warn);
  }, [is_wanted, list]);
  if (!is_wanted) return [];
  const start = typed.toLowerCase();
  const starts = ({ name }: Offered) => name.toLowerCase().startsWith(start);
  return commands
    .filter((command) => !command.is_unlisted && (starts(command) || command.name.toLowerCase().includes(`:${start}`)))
    .sort((a, b) => Number(starts(b)) - Number(starts(a)) || a.name.localeCompare(b.name))
    .map(({ name, argument_hint, description }) => ({ value: `/${name}`, hint: argument_hint, description }));
}

/** Until the server answers, the files of its last answer that still fit are shown. */
function useFileOptions(typed: string | undefined, find: CompletionOptions["find_files"]): Option[] {
  const [found, set_found] = useState({ typed, paths: [] as string[] });
  useEffect(() => {
    if (typed === undefined || !find) return;
    let is_wanted = true;
    const ask = () => find(typed).then((paths) => is_wanted && set_found({ typed, paths }), console.warn);
    const timer = setTimeout(ask, PAUSE_MS);
    return () => {
      is_wanted = false;
      clearTimeout(timer);
    };
  }, [typed, find]);
  if (typed === undefined) return [];
  return found.paths
    .filter((path) => found.typed === typed || path.toLowerCase().includes(typed.toLowerCase()))
    .map((path) => ({ value: `@${/[\s"]/.test(path) ? JSON.stringify(path) : path}` }));
}

import { Ellipsis, type LucideIcon } from "lucide-react";
import { type KeyboardEvent, useEffect, useRef, useState } from "react";
import { report } from "../state/errors.ts";
import { IconButton } from "./parts.tsx";

export interface MenuItem {
  label: string;
  icon: LucideIcon;
  danger?: boolean;
  /** A failure is shown to the user. */
  run(): unknown;
}

export function Menu({ label, items }: { label: string; items: MenuItem[] }) {
  const [is_open, set_open] = useState(false);
  const opener = useRef<HTMLButtonElement>(null);
  const list = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (!is_open) return;
    list.current?.querySelector("button")?.focus();
    const outside = ({ target }: Event) => list.current?.parentElement?.contains(target as Node) || set_open(false);
    addEventListener("pointerdown", outside);
    return () => removeEventListener("pointerdown", outside);
  }, [is_open]);

  function close() {
    opener.current?.focus();
    set_open(false);
  }

  function move(event: KeyboardEvent) {
    if (event.key === "Escape" || event.key === "Tab") return close();
    const buttons = [...event.currentTarget.querySelectorAll("button")];
    const at = buttons.indexOf(event.target as HTMLButtonElement);
    const next = { ArrowDown: (at + 1) % buttons.length, ArrowUp: at - 1, Home: 0, End: -1 }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    buttons.at(next)?.focus();
  }

  function choose(item: MenuItem) {
    close();
    Promise.resolve(item.run()).catch(report);
  }

  return (
    <div className="menu">
      <IconButton
        ref={opener}
        icon={Ellipsis}
        label={label}
        aria-haspopup="menu"
        aria-expanded={is_open}
        onClick={() => set_open(!is_open)}
      />
      {is_open && (
        <div ref={list} role="menu" aria-label={label} onKeyDown={move}>
          {items.map((item) => (
            <button
              key={item.label}
              type="button"
              role="menuitem"
              tabIndex={-1}
              data-danger={item.danger}
              onClick={() => choose(item)}
            >
              <item.icon /> {item.label}
            </button>
          ))}
        </div>
      )}
    </div>
  );
}

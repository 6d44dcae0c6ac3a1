import type { ErrorInfo } from "@downcity/agent/client";
import { Check, ChevronLeft, CircleAlert, Copy, Info, LoaderCircle, type LucideIcon, Users } from "lucide-react";
import { type ComponentProps, type MouseEvent, type ReactNode, useState } from "react";
import { report } from "../state/errors.ts";

export function IconButton({
  icon: Icon,
  label,
  ...rest
}: { icon: LucideIcon; label: string } & ComponentProps<"button">) {
  return (
    <button type="button" className="icon-button" aria-label={label} title={label} {...rest}>
      <Icon />
    </button>
  );
}

export function Button({ look, ...rest }: { look?: "primary" | "danger" | "quiet" } & ComponentProps<"button">) {
  return <button type="button" className="button" data-look={look} {...rest} />;
}

/** Ignores the second half of a double click, by which time the next request's button can be under the pointer. */
export function single_click(act: () => unknown): (click: MouseEvent) => void {
  return (click) => click.detail < 2 && act();
}

/** A `ref` for an element that should be seen as it appears. */
export const bring_into_view = (element: Element | null) => void element?.scrollIntoView({ block: "nearest" });

export function CopyButton({ text, label }: { text: string; label: string }) {
  const [copied, set_copied] = useState(false);
  // Browsers withhold the clipboard from a page that came from another machine over plain HTTP.
  if (!navigator.clipboard) return null;
  const copy = () => navigator.clipboard.writeText(text).then(() => set_copied(true), report);
  return (
    <IconButton
      icon={copied ? Check : Copy}
      label={copied ? "Copied" : label}
      onClick={copy}
      onBlur={() => set_copied(false)}
    />
  );
}

const HUES = [175, 265, 55, 320, 225, 20, 135];

export function Avatar({ id, name, group }: { id: string; name: string; group?: boolean }) {
  const hue = HUES[[...id].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 9973, 0) % HUES.length];
  return (
    <span className="avatar" data-group={group || undefined} style={{ "--hue": hue } as object} aria-hidden>
      {group ? <Users /> : [...name.trim()][0]?.toUpperCase()}
    </span>
  );
}

export function Spinner() {
  return <LoaderCircle className="spinner" />;
}

export function Loading() {
  return (
    <div className="loading" role="status">
      <Spinner /> Loading…
    </div>
  );
}

interface NoticeProps {
  tone?: "plain" | "warning" | "danger";
  /** Shown after the children, and makes the tone `danger` unless one is given. */
  error?: ErrorInfo | undefined;
  actions?: ReactNode;
  children?: ReactNode;
}

export function Notice({ error, tone = error ? "danger" : "plain", actions, children }: NoticeProps) {
  if (!error && !children) return null;
  return (
    <div className="notice" data-tone={tone} role={tone === "danger" ? "alert" : "status"}>
      {tone === "plain" ? <Info /> : <CircleAlert />}
      <p>
        {children} {error?.message} {error?.code && <code>{error.code}</code>}
      </p>
      {actions}
    </div>
  );
}

export function Empty({ mark, title, children }: { mark: ReactNode; title: string; children?: ReactNode }) {
  return (
    <div className="empty">
      <div className="empty-mark">{mark}</div>
      <h2>{title}</h2>
      {children}
    </div>
  );
}

interface HeaderProps {
  title: string;
  subtitle?: string | undefined;
  /** Where a phone's back button leads. */
  back: string;
  mark?: ReactNode;
  children?: ReactNode;
}

export function Header({ title, subtitle, back, mark, children }: HeaderProps) {
  return (
    <header className="header">
      <a className="icon-button back" href={back} aria-label="Back to the list">
        <ChevronLeft />
      </a>
      {mark}
      <div className="titles">
        <h1>{title}</h1>
        {subtitle && <p>{subtitle}</p>}
      </div>
      {children}
    </header>
  );
}

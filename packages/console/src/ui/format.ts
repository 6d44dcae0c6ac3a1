import type { WorkspaceInfo } from "@downcity/agent/client";

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });
const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const LIST = new Intl.ListFormat("en");

/** The time for today, and the date for any other day. */
export function when(at: number): string {
  const [then, now] = [new Date(at), new Date()];
  if (then.toDateString() === now.toDateString()) return CLOCK.format(at);
  return (then.getFullYear() === now.getFullYear() ? DAY : DATE).format(at);
}

export function listed(names: readonly string[]): string {
  return LIST.format(names);
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

export function project_name(workspaces: readonly WorkspaceInfo[], id: string | undefined): string {
  const workspace = id === undefined ? workspaces[0] : workspaces.find((each) => each.id === id);
  return workspace?.path.split(/[/\\]/).findLast(Boolean) ?? id ?? "";
}

/** Spells out the characters that could make a command or a file name read as something else. */
export function revealed(text: string): string {
  return text.replace(/(?![\t\n]|\r\n)[\p{Cc}\p{Bidi_Control}\u200b\ufeff]/gu, (character) => {
    return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  });
}

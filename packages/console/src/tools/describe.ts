import { type ToolInfo, title_of_call } from "@downcity/agent/client";
import { FilePen, FileText, Globe, type LucideIcon, Search, SquareTerminal, Wrench } from "lucide-react";

export type ToolDisplay = NonNullable<ToolInfo["display"]>;
export type Fields = Record<string, unknown>;

export function fields_of(value: unknown): Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value) ? (value as Fields) : {};
}

export function text_of(value: unknown): string {
  if (typeof value === "string") return value;
  const line = JSON.stringify(value) ?? "";
  return line.length > 40 ? JSON.stringify(value, null, 2) : line;
}

const ICONS: Record<NonNullable<ToolDisplay["kind"]>, LucideIcon> = {
  read: FileText,
  edit: FilePen,
  search: Search,
  execute: SquareTerminal,
  fetch: Globe,
  other: Wrench,
};

/** If the tool's `display` has no title, the call's first text argument stands in for one. */
export function describe_call(display: ToolDisplay | undefined, input: unknown): { icon: LucideIcon; subject: string } {
  const subject =
    title_of_call(display, input) ?? Object.values(fields_of(input)).find((value) => typeof value === "string");
  return { icon: ICONS[display?.kind ?? "other"], subject: text_of(subject).slice(0, 200) };
}

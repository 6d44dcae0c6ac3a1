import {
  FilePen,
  FilePlus,
  FileText,
  FolderSearch,
  type LucideIcon,
  Search,
  SquareTerminal,
  Wrench,
} from "lucide-react";

export type Fields = Record<string, unknown>;

export function fields_of(value: unknown): Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value) ? (value as Fields) : {};
}

export function text_of(value: unknown): string {
  return typeof value === "string" ? value : (JSON.stringify(value, null, 2) ?? "");
}

/** The Workspace's own tools, with the argument that says most about a call. */
const KNOWN = new Map<string, [LucideIcon, string]>([
  ["read", [FileText, "file_path"]],
  ["write", [FilePlus, "file_path"]],
  ["edit", [FilePen, "file_path"]],
  ["grep", [Search, "query"]],
  ["find", [FolderSearch, "pattern"]],
  ["shell_exec", [SquareTerminal, "cmd"]],
  ["shell_session", [SquareTerminal, "cmd"]],
]);

export function describe_call(name: string, input: unknown): { icon: LucideIcon; subject: string } {
  const [icon, key] = KNOWN.get(name) ?? [Wrench, ""];
  const fields = fields_of(input);
  const subject = fields[key] ?? Object.values(fields).find((value) => typeof value === "string");
  return { icon, subject: text_of(subject).slice(0, 200) };
}

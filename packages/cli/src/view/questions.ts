import type { FormField } from "@downcity/agent/rpc";
import type { Question } from "@downcity/plugin-api";
import { style } from "../terminal/output.ts";
import { one_line, plain } from "../terminal/text.ts";
import { asked_for } from "./tools.ts";

const HINTS: Record<FormField["kind"], string> = {
  string: "",
  number: "a number",
  integer: "a whole number",
  boolean: "y or n",
  choice: "",
  choices: "any, with commas between",
  json: "JSON",
};

/** The heading is ours and the message is indented, so that a question cannot pass for an approval. */
export function describe_question(question: Question, member?: string, decline?: string): string[] {
  const asker = style("bold", one_line(question.plugin ?? "A tool", 64));
  const hint = decline ? style("dim", ` · ${decline} declines`) : "";
  const lines = plain(question.message).trimEnd().split("\n");
  return [
    `${style("yellow", "?")} ${asker} asks${asked_for(question, member)}${hint}`,
    ...lines.map((line) => `  ${line}`),
  ];
}

export function describe_field({ label, description, kind, choices, required }: FormField, fault: string | undefined) {
  // A typed number that is a choice means that choice, so such choices get no numbers of their own.
  const is_numbered = !choices.some((choice) => /^\d+$/.test(choice));
  const lines = [
    ...(description ? [style("dim", one_line(description, 1000))] : []),
    ...choices.map((choice, at) => `${is_numbered ? `${at + 1}.` : "-"} ${one_line(choice, 1000)}`),
  ];
  const hints = [HINTS[kind], required ? "" : "Enter skips"].filter(Boolean).join(", ");
  const numbers = kind === "choice" && is_numbered && choices.length < 10 ? choices.map((_, at) => String(at + 1)) : [];
  return {
    /** The keys that answer the field by themselves. */
    keys: kind === "boolean" ? ["y", "n"] : numbers,
    lines: [...(fault ? [style("red", one_line(fault, 1000))] : []), ...lines].map((line) => `  ${line}`),
    prompt: `  ${one_line(label ?? "Answer", 64)}${hints && ` (${hints})`}:`,
  };
}

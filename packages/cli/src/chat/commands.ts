import { usage_of } from "../talk/commands.ts";
import { style } from "../terminal/output.ts";
import { one_line } from "../terminal/text.ts";
import { cut, rows_of } from "./screen/lines.ts";

export interface Described {
  name: string;
  description: string;
  argument_hint?: string;
}

/** The chat's own commands. They keep their names whatever plugins there are. */
export const BUILT_IN: Described[] = [
  { name: "help", description: "List the commands and keys" },
  { name: "new", description: "Start another session" },
  { name: "resume", argument_hint: "[id]", description: "Carry on an earlier session" },
  { name: "model", argument_hint: "[provider/id]", description: "Switch this session's model" },
  { name: "compact", argument_hint: "[what to keep]", description: "Summarise the older history" },
  { name: "attach", argument_hint: "<file>", description: "Add an image, a PDF or a text file to your message" },
  { name: "tools", description: "List the tools" },
  { name: "panels", description: "Print plugins' panels in full" },
  { name: "decline", description: "Refuse the question or the approval that is asked" },
  { name: "exit", description: "Leave" },
  { name: "quit", description: "Leave" },
];

const KEYS = [
  ["@file", "Send a file of the project"],
  ["!command", "Run it in the sandbox. With !! the model is not told"],
  ["Ctrl-J, \\ Enter", "Start a new line"],
  ["Up, Down", "Go through what you entered before"],
  ["Ctrl-G", "Write in your own editor"],
  ["Ctrl-V", "Paste an image"],
  ["Ctrl-O", "Show more output"],
  ["Shift-Tab", "Switch mode"],
  ["Esc", "Stop the turn"],
  ["Ctrl-C", "Clear the text, else stop the turn, else leave"],
];

export function help(of_plugins: Described[], width: number): string[] {
  const commands = [...BUILT_IN, ...of_plugins].map((each) => [usage_of(each), one_line(each.description, 200)]);
  return [...listing(commands, width), "", ...listing(KEYS, width)];
}

/** Names, each with its description wrapped beside it. */
export function listing(entries: string[][], width: number): string[] {
  const column = Math.min(Math.floor(width / 2), Math.max(0, ...entries.map(([name = ""]) => name.length)));
  return entries.flatMap(([name = "", description = ""]) =>
    rows_of(description, width - column - 4).map((row, at) => {
      const label = at === 0 ? cut(name, column) : "";
      return `  ${style("cyan", label.padEnd(column))}  ${row}`;
    }),
  );
}

import { usage_of } from "../talk/commands.ts";
import { one_line, table } from "../terminal/text.ts";

interface Described {
  name: string;
  description: string;
  argument_hint?: string;
}

/** The chat's own commands. They keep their names whatever plugins there are. */
export const BUILT_IN: Described[] = [
  { name: "new", description: "start another session" },
  { name: "model", argument_hint: "<provider/id>", description: "switch this session's model" },
  { name: "compact", description: "summarise the older history" },
  { name: "tools", description: "list the tools" },
  { name: "panels", description: "print plugins' panels in full" },
  { name: "decline", description: "refuse the question or the approval that is asked" },
  { name: "help", description: "list the commands" },
  { name: "exit", description: "leave (so do Ctrl-D, and Ctrl-C when idle)" },
  { name: "quit", description: "the same" },
];

const KEYS = [
  ["Tab", "complete a command"],
  ["Esc, Ctrl-C", "stop the turn"],
  ["\\ then Enter", "go on to another line"],
];

export function help(of_plugins: Described[]): string {
  const rows = [...of_plugins, ...BUILT_IN].map((command) => [usage_of(command), one_line(command.description, 70)]);
  return table([...rows, ...KEYS]);
}

/** The commands that start as the line does. Undefined unless the line is the start of a name. */
export function completions(line: string, of_plugins: Described[]): string[] | undefined {
  if (!/^\/\S*$/.test(line)) return undefined;
  return [...of_plugins, ...BUILT_IN].map(({ name }) => `/${name} `).filter((name) => name.startsWith(line));
}

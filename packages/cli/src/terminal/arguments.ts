import type { Command } from "commander";

/**
 * Keeps the flags of `exec`'s command from being read as ours, as those of `exec apt install -y x` would be. Ours come
 * before the command, or after one that is a single argument, as in `exec 'npm test' --json`.
 */
export function with_exec_separator(exec: Command, args: readonly string[]): readonly string[] {
  if (args[0] !== exec.name()) return args;
  const after_flags = (index: number): number => {
    const [name, value] = args[index]?.split("=") ?? [];
    const flag = name && exec.options.find(({ short, long }) => name === short || name === long);
    return flag ? after_flags(index + (flag.required && value === undefined ? 2 : 1)) : index;
  };
  const start = after_flags(1);
  const is_program = /^[^\s-]\S*$/.test(args[start] ?? "");
  return is_program && after_flags(start + 1) !== args.length ? args.toSpliced(start, 0, "--") : args;
}

/** With no command, or only flags, it chats. An unknown word stays an error, so that a typo is never sent to a model. */
export function with_default_command(args: readonly string[]): readonly string[] {
  const [first = "--"] = args;
  return first.startsWith("-") && !["-h", "--help", "-V", "--version"].includes(first) ? ["chat", ...args] : args;
}

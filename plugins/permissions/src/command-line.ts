// Finds each command in a command line, without running anything.
import { posix } from "node:path";
import { type Command, forEachChild, parse, type Redirect, type SyntaxNode, type Word } from "unbash";

export interface FoundCommand {
  /** As it was written. */
  readonly text: string;
  /** The program and its arguments, unquoted. Undefined for one that is known only when it runs. */
  readonly words: readonly (string | undefined)[];
  /** It does no more than its words say: it sets no variable, and redirects to no file. */
  readonly is_plain: boolean;
  /** Its arguments name another program to run, as those of `env` and `xargs` do. */
  readonly is_wrapper: boolean;
  /** What it runs cannot be told. */
  readonly is_unclear: boolean;
  /** It means the same in any line: it reads no pipe or variable, and follows no `cd`. */
  readonly stands_alone: boolean;
  /** The texts in it that may be paths, from the folder in which the line starts. */
  readonly names: readonly string[];
}

const MAX_LENGTH = 200_000;
const MAX_PATH_LENGTH = 4096;
const MAX_DEPTH = 8;
const MAX_FOLDERS = 8;

const set_of = (words: string) => new Set<string | undefined>(words.split(" "));
const SHELLS = set_of("sh bash dash zsh ksh ash");
const WRAPPERS = set_of(
  "env sudo doas xargs timeout nohup nice ionice time command builtin exec setsid stdbuf watch flock busybox npx",
);
const FIND_ACTIONS = set_of("-exec -execdir -ok -okdir");
/** These change what the commands after them mean. */
const STATEFUL = set_of("cd pushd popd export unset set shopt alias source . eval exec read declare local umask");
/** Syntax that only joins or quotes. Any other, such as a loop's variable or arithmetic, counts as a command itself. */
const INERT = set_of(
  "Script Statement CompoundList AndOr Pipeline Negation Subshell BraceGroup If Elif While Case CaseItem Word " +
    "Literal Glob SingleQuoted DoubleQuoted BraceExpansion SimpleExpansion CommandExpansion ProcessSubstitution " +
    "Assignment Redirect FileDescriptor HereDoc HereDocDelimiter HereDocBody HereString",
);

const program_of = (word: string | undefined) => word && posix.basename(word);

export function commands_in(line: string): FoundCommand[] {
  const found: FoundCommand[] = [];
  const folders = ["."];
  let is_changed = false;

  function add_syntax(text: string, is_unclear = false, names: string[] = []): void {
    found.push({ text, words: [], is_plain: false, is_wrapper: false, is_unclear, stands_alone: false, names });
    is_changed = true;
  }

  const in_folders = (names: string[]) =>
    folders.flatMap((folder) => names.map((name) => (posix.isAbsolute(name) ? name : posix.join(folder, name))));

  function add_command(node: Command, text: string, is_nested: boolean, depth: number): void {
    const words = (node.name ? [node.name, ...node.args] : []).map((it) =>
      it.type === "Word" ? literal(it) : it.text,
    );
    const program = program_of(words[0]);
    const redirects = node.redirects.filter((it) => it.type === "Redirect");
    const is_wrapper =
      program === "find" ? words.some((word) => FIND_ACTIONS.has(word)) : WRAPPERS.has(program) && words.length > 1;
    const script = script_of(words, is_wrapper);
    const assigned = node.prefix.filter((it) => it.type === "Assignment");
    const given = [...node.args, ...assigned.map((it) => it.value), ...redirects.map((it) => it.target)];
    const values = [node.name?.value.includes("/") ? node.name : undefined, ...given].flatMap((it) =>
      it?.type === "Word" ? [it.value, ...it.value.split(/[=:@]/).slice(1)] : [],
    );
    const is_fed = is_nested || node.redirects.length > redirects.length;
    const is_literal = given.every((it) => it?.type !== "Word" || literal(it, true) !== undefined);
    found.push({
      text,
      words,
      is_plain: assigned.length === 0 && !redirects.some(writes),
      is_wrapper,
      is_unclear: (is_wrapper ? words : words.slice(0, 1)).includes(undefined) || script === UNKNOWN,
      stands_alone: !is_changed && !is_fed && is_literal,
      names: in_folders(values.filter((value) => value && value.length <= MAX_PATH_LENGTH)),
    });
    if (typeof script === "string") read(script, depth + 1);
    is_changed ||= !node.name || STATEFUL.has(program);
    const folder = (program === "cd" || program === "pushd") && words.at(-1);
    if (folder && folders.length < MAX_FOLDERS) folders.push(...in_folders([folder]));
  }

  function read(source: string, depth: number): void {
    if (source.length > MAX_LENGTH || depth > MAX_DEPTH) add_syntax(source, true);
    else visit(parse(source), source, depth > 0, depth);
  }

  function visit(node: SyntaxNode, outer: string, is_nested: boolean, depth: number): void {
    const source = (node.type === "Script" && node.source) || outer;
    const text = source.slice(node.pos, node.end);
    if (node.type === "Command") add_command(node, text, is_nested, depth);
    else if (is_unreadable(node)) add_syntax(text, true);
    else if (node.type === "Redirected") {
      const redirects = node.redirects.filter((it) => it.type === "Redirect");
      const names = in_folders(redirects.flatMap((it) => it.target?.value ?? []));
      if (redirects.some((it) => it.operator === "<" || writes(it))) add_syntax(text, false, names);
    } else if (!is_inert(node)) add_syntax(text);
    const feeds = node.type === "Word" || node.type === "Redirected" || node.type === "HereDocBody";
    forEachChild(node, (child) => {
      const is_piped = node.type === "Pipeline" && child !== node.commands[0];
      visit(child, source, is_nested || feeds || is_piped, depth);
    });
  }

  try {
    read(line, 0);
  } catch {
    // The line is nested deeper than the stack.
    add_syntax(line, true);
  }
  return found;
}

const UNKNOWN = Symbol("unknown");

/** The text that `sh -c` or `eval` would run. */
function script_of(words: (string | undefined)[], is_wrapper: boolean): string | typeof UNKNOWN | undefined {
  const is_interpreter = (word: string | undefined) => word === "eval" || SHELLS.has(program_of(word));
  const start = is_wrapper ? words.findIndex(is_interpreter) : 0;
  if (!is_interpreter(words[start])) return undefined;
  const rest = words.slice(start + 1);
  if (words[start] === "eval") return rest.includes(undefined) ? UNKNOWN : rest.join(" ");
  const flag = rest.findIndex((word) => /^-[a-z]*c[a-z]*$/i.test(word ?? ""));
  const operand = rest.slice(flag + 1).find((word) => !word || !/^[-+]/.test(word));
  // With no operand, a shell runs whatever comes on its input.
  if (operand === undefined) return UNKNOWN;
  return flag === -1 ? undefined : operand;
}

/** A word's value, unless the shell would expand it. */
function literal(word: Word, with_globs = false): string | undefined {
  const is_fixed = (part: SyntaxNode): boolean =>
    part.type === "DoubleQuoted"
      ? part.parts.every(is_fixed)
      : part.type === "Literal" || part.type === "SingleQuoted" || (with_globs && part.type === "Glob");
  return (word.parts ?? []).every(is_fixed) ? word.value : undefined;
}

/** `&>` counts whatever its target, as a POSIX `sh` takes it for the end of one command and the start of another. */
function writes({ operator, target }: Redirect): boolean {
  const to = target && literal(target);
  if (operator === "<" || operator === "<&") return false;
  if (operator === ">&") return !/^(\d+|-)$/.test(to ?? "");
  return operator.startsWith("&") || to !== "/dev/null";
}

function is_inert(node: SyntaxNode): boolean {
  if (node.type === "ParameterExpansion") return !node.prefix && !node.index && !node.operation;
  return INERT.has(node.type);
}

function is_unreadable(node: SyntaxNode): boolean {
  if (node.type === "Script") return Boolean(node.errors?.length);
  // A POSIX `sh` ends the text at that quote, and Bash does not.
  if (node.type === "AnsiCQuoted") return node.text.includes("\\'");
  return "script" in node && !node.script;
}

import { posix } from "node:path";
import picomatch from "picomatch";
import type { FoundCommand } from "./command-line.ts";
import type { Options } from "./options.ts";

const DECISIONS = ["allow", "ask", "deny"] as const;

/** What is judged: one command of a call, or a call that runs none. */
export interface Subject {
  readonly tool: string;
  /** From the project's root. */
  readonly paths: readonly string[];
  readonly command?: FoundCommand;
}

export interface Rule {
  readonly decision: (typeof DECISIONS)[number];
  /** For people. */
  readonly text: string;
  readonly has_path: boolean;
  is_for(tool: string): boolean;
  matches(subject: Subject): boolean;
}

/** An `allow` matches only what is certain to fit it. An `ask` or `deny` also matches what is likely to. */
export function compile_rules(rules: Options["rules"]): Rule[] {
  return rules.flatMap((rule) =>
    DECISIONS.flatMap((decision): Rule[] => {
      if (!rule[decision]) return [];
      const { tool, path, command } = rule[decision];
      const is_allow = decision === "allow";
      const tools = tool?.map(wildcard);
      const is_for = (name: string) => tools?.some((fits) => fits(name)) ?? true;
      const fits_path = path && picomatch(path.flatMap(globs_of), { dot: true, nocase: !is_allow });
      const patterns = command?.map((text) =>
        text
          .replace(/(\s+\*)+$/, "")
          .split(/\s+/)
          .map(wildcard),
      );
      const fits_command = is_allow ? starts_with : holds;

      function matches({ tool, paths, command }: Subject): boolean {
        if (!is_for(tool)) return false;
        if (patterns && !(command && patterns.some((pattern) => fits_command(command, pattern)))) return false;
        if (!fits_path) return true;
        if (!is_allow) return paths.some((it) => fits_path(it));
        return !command && paths.length > 0 && paths.every((it) => fits_path(it));
      }
      const parts = Object.entries({ tool, command, path }).flatMap(([key, all]) =>
        all ? `${key} ${all.join(", ")}` : [],
      );
      return [{ decision, text: `${decision} ${parts.join("; ")}`, has_path: Boolean(path), is_for, matches }];
    }),
  );
}

export function rule_for(rules: readonly Rule[], subject: Subject): Rule | undefined {
  const matching = rules.filter((rule) => rule.matches(subject));
  return matching.find(({ decision }) => decision === "deny") ?? matching[0];
}

function globs_of(pattern: string): string[] {
  const bare = pattern.replace(/\/+$/, "");
  if (bare === "." || bare === "**") return [".", "**"];
  const glob = bare.includes("/") ? bare.replace(/^\.\//, "") : `**/${bare}`;
  return [glob, `${glob}/**`];
}

type Fits = (word: string | undefined) => boolean;

/** Matches text in which `*` stands for anything. Each piece takes its first fit, so the cost is linear. */
function wildcard(pattern: string): Fits {
  const [first = "", ...inner] = pattern.split("*");
  const last = inner.pop();
  return (word) => {
    if (word === undefined || last === undefined) return word === pattern;
    let at = first.length;
    for (const piece of inner) {
      const next = word.indexOf(piece, at);
      if (next === -1) return false;
      at = next + piece.length;
    }
    return word.startsWith(first) && word.endsWith(last) && at <= word.length - last.length;
  };
}

/** To allow `env` or `find` is not to allow whatever they can run. */
function starts_with({ words, is_plain, is_wrapper, is_unclear }: FoundCommand, pattern: Fits[]): boolean {
  if (!is_plain || is_unclear || (is_wrapper && pattern.length === 1)) return false;
  return pattern.every((fits, index) => fits(words[index]));
}

/** Whether it runs that program, with the other words in that order anywhere after it. */
function holds({ words, is_wrapper }: FoundCommand, [program, ...rest]: Fits[]): boolean {
  const start = (is_wrapper ? words : words.slice(0, 1)).findIndex(
    (it) => program?.(it) || program?.(it && posix.basename(it)),
  );
  if (start === -1) return false;
  return words.slice(start + 1).reduce((fitted, word) => fitted + Number(rest[fitted]?.(word) ?? 0), 0) === rest.length;
}

/** The tools that `ask` and `deny` rules name in full, and that are not among `known`. Such a rule guards nothing. */
export function unknown_tools(rules: Options["rules"], known: readonly string[]): string[] {
  const named = rules.flatMap(({ ask, deny }) => (ask ?? deny)?.tool ?? []);
  return [...new Set(named)].filter((name) => !name.includes("*") && !known.includes(name));
}

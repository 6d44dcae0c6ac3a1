import { dirname, join, resolve } from "node:path";
import { unless_failed } from "../checks/unless-failed.ts";
import { user_home } from "../files/home.ts";
import { canonical } from "../files/paths.ts";
import { read_settings } from "../files/text.ts";

/** A section header, or a key with a value that may go on after a backslash, or a comment. */
const ENTRY =
  /\[\s*([\w.-]+)(?:\s+"(?:\\.|[^"\\\n])*")?\s*\]|([a-z][\w-]*)[ \t]*(?:=((?:\\[\s\S]|"(?:\\[\s\S]|[^"\\\n])*"|[^\n\\"#;])*))?|[#;][^\n]*/gi;
const VALUE_PIECE = /"((?:\\[\s\S]|[^"\\])*)"|((?:\\[\s\S]|[^"\\])+)/g;
const ESCAPES: Record<string, string> = { n: "\n", t: "\t", b: "\b", "\n": "" };
const MAX_CONFIG_FILES = 100;

/** Empty if the file is missing or unreadable, which git also passes over or fails on. */
export function read_git_file(path: string): string {
  return unless_failed(() => read_settings(canonical(path))) ?? "";
}

/** Pairs of `section.key`, in lower case and without any subsection, and value. */
export function parse_git_config(text: string): [string, string][] {
  const entries: [string, string][] = [];
  filter_git_config(text, (key, value) => entries.push([key, value]) > 0);
  return entries;
}

/** The text without the settings that `keep` refuses. It is the same text if none is refused. */
export function filter_git_config(text: string, keep: (key: string, value: string) => boolean): string {
  let section = "";
  const lines = text.replaceAll("\r\n", "\n");
  const kept = lines.replace(ENTRY, (entry, header?: string, key?: string, value?: string) => {
    if (header) section = header;
    return !key || !value || keep(`${section}.${key}`.toLowerCase(), parse_value(value)) ? entry : "";
  });
  return kept === lines ? text : kept;
}

function parse_value(raw: string): string {
  const pieces = [...raw.trimStart().matchAll(VALUE_PIECE)];
  return pieces
    .map(([, quoted, bare = ""], index) => quoted ?? (index === pieces.length - 1 ? bare.trimEnd() : bare))
    .join("")
    .replace(/\\([\s\S])/g, (_, letter: string) => ESCAPES[letter] ?? letter);
}

/** The user's and the system's config, which apply to every repository. */
export function shared_configs(): string[] {
  const { GIT_CONFIG_GLOBAL, GIT_CONFIG_SYSTEM, XDG_CONFIG_HOME } = process.env;
  const own = [join(user_home(), ".gitconfig"), join(XDG_CONFIG_HOME || join(user_home(), ".config"), "git", "config")];
  return [GIT_CONFIG_SYSTEM || "/etc/gitconfig", ...(GIT_CONFIG_GLOBAL ? [GIT_CONFIG_GLOBAL] : own)];
}

/**
 * The entries of these files and all that they include. Conditions are not weighed: one that is false today may hold
 * after a change of branch. `visit` is told of each file before it is read.
 */
export function read_configs(paths: string[], visit: (path: string) => void): [string, string][] {
  const entries: [string, string][][] = [];
  const files = new Set(paths);
  for (const file of files) {
    visit(file);
    const own = parse_git_config(read_git_file(file));
    entries.push(own);
    for (const [key, value] of own) {
      const is_include = key === "include.path" || key === "includeif.path";
      if (is_include && files.size < MAX_CONFIG_FILES) files.add(config_path(dirname(file), value));
    }
  }
  return entries.flat();
}

export function config_path(base: string, value: string): string {
  return value.startsWith("~/") ? join(user_home(), value.slice(2)) : resolve(base, value);
}

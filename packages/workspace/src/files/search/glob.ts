import { DowncityError } from "../../protocol/errors.ts";

const MAX_ALTERNATIVES = 256;
const MAX_LENGTH = 1024;
const TOKEN = /\\.|\[[!^]?\]?[^\]]*\]|\*+|./gsu;

export interface Glob {
  /** Takes a path from the folder that is searched. */
  matches(path: string): boolean;
  /** Globs of which a matching file's name fits at least one, or none if any name might do. */
  names: string[];
}

/**
 * Ripgrep's own `--glob` overrides `.gitignore`, and the usual libraries build expressions that can backtrack for
 * minutes on the host's only thread, so globs are matched here.
 */
export function parse_glob(pattern: string): Glob {
  if (pattern.length > MAX_LENGTH) throw invalid_glob(`is over ${MAX_LENGTH} characters long`);
  const is_negated = pattern.startsWith("!");
  const alternatives = expand_braces(pattern.slice(is_negated ? 1 : 0).normalize()).map(segments_of);
  let group = 0;

  /** Joins fixed pieces with a wildcard. Each inner piece takes its first fit for good, which is always enough. */
  const join_pieces = (pieces: string[], wildcard: string) =>
    pieces.reduce((source, piece, index) => {
      if (index === pieces.length - 1) return source + wildcard + piece;
      group++;
      return `${source}(?=(?<g${group}>${wildcard}?${piece}))\\k<g${group}>`;
    });

  const segment_source = (segment: string) =>
    `${join_pieces(
      split_at(segment.match(TOKEN) ?? [], (token) => token[0] === "*").map((run) => run.map(token_source).join("")),
      "[^/]*",
    )}/`;

  const sources = alternatives.map((segments) =>
    join_pieces(
      split_at(segments, (it) => it === "**").map((run) => run.map(segment_source).join("")),
      "(?:[^/]*/)*",
    ),
  );
  const expression = new RegExp(`^(?:${sources.join("|")})$`, "u");
  const names = alternatives.map((segments) => segments.at(-1) ?? "*");
  const can_narrow = !is_negated && names.every((name) => /^[\w.*-]+$/.test(name) && !name.includes("**"));
  return { matches: (path) => expression.test(`${path.normalize()}/`) !== is_negated, names: can_narrow ? names : [] };
}

function segments_of(pattern: string): string[] {
  const segments = pattern.split("/").filter((segment) => segment !== "" && segment !== ".");
  if (segments.includes("..")) throw invalid_glob('holds "..". Name the folder in `path` instead');
  if (!pattern.slice(0, -1).includes("/")) segments.unshift("**");
  if (pattern.endsWith("/")) segments.push("**");
  return segments.at(-1) === "**" ? [...segments, "*"] : segments;
}

function split_at(items: string[], is_separator: (item: string) => boolean): string[][] {
  const runs: string[][] = [[]];
  for (const item of items) {
    if (is_separator(item)) runs.push([]);
    else runs.at(-1)?.push(item);
  }
  return runs;
}

function token_source(token: string): string {
  if (token === "?") return "[^/]";
  if (token[0] !== "[" || token.length < 3) return literal(token.replace(/^\\(?=.)/s, ""));
  const members = token.slice(1, -1).replace(/[\\[\]]/g, "\\$&");
  // Folders such as `[id]` are common in web projects, so the brackets also match themselves.
  const itself = literal(token);
  try {
    return new RegExp(`(?:${itself}|(?!/|${itself})[${members.replace(/^!/, "^")}])`, "u").source;
  } catch {
    // `[user-id]` is no valid range.
    return itself;
  }
}

function literal(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

function expand_braces(pattern: string): string[] {
  const done: string[] = [];
  const pending = [pattern];
  for (const next of pending) {
    const innermost = /(?<!\\)\{([^{}]*,[^{}]*)\}/.exec(next);
    if (!innermost) done.push(next);
    else {
      const [before, after] = [next.slice(0, innermost.index), next.slice(innermost.index + innermost[0].length)];
      for (const choice of innermost[1]?.split(",") ?? []) pending.push(before + choice + after);
    }
    if (pending.length > 2 * MAX_ALTERNATIVES) throw invalid_glob(`has over ${MAX_ALTERNATIVES} alternatives`);
  }
  return [...new Set(done)];
}

function invalid_glob(fault: string): DowncityError {
  return new DowncityError("INVALID_PATTERN", `The glob ${fault}.`);
}

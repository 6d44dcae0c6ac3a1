import { spawn } from "node:child_process";
import { lstatSync } from "node:fs";
import { join } from "node:path";
import { load_unbundled } from "../../checks/unbundled.ts";
import { DowncityError } from "../../protocol/errors.ts";
import { MAX_TIMER_MS } from "../../protocol/timers.ts";
import { file_error, not_a_file } from "../errors.ts";
import type { Guard } from "../guard.ts";
import { folders_from, is_within, peek } from "../paths.ts";
import { decoded } from "../text.ts";
import { parse_glob } from "./glob.ts";

const RIPGREP = { specifier: "@vscode/ripgrep", owner: "@downcity/workspace", purpose: "Searching files" };
let library: typeof import("@vscode/ripgrep") | undefined;

/** Where a search looks. */
export interface Scope {
  is_file: boolean;
  /** Ripgrep's arguments for it, which go last. Ripgrep then prints each path as `./` and the path from the root. */
  args: string[];
  /** Takes a path from the root. */
  includes(path: string): boolean;
  /** A further test of each file that is found. */
  is_visible?: ((path: string) => Promise<boolean>) | undefined;
}

/** Those that are in the scope. Their paths have one character for each byte. */
export async function in_scope<Found extends { path: string }>(scope: Scope, found: Found[]): Promise<Found[]> {
  const included = found.filter(({ path }) => scope.includes(decoded(path)));
  if (!scope.is_visible) return included;
  const files = Map.groupBy(included, ({ path }) => path);
  for (const path of files.keys()) if (!(await scope.is_visible(decoded(path)))) files.delete(path);
  return [...files.values()].flat();
}

export function search_scope(guard: Guard, path = ".", pattern?: string): Scope {
  const real = guard.readable(path);
  const is_file = is_regular_file(real, path);
  const start = guard.relative(real);
  const glob = pattern ? parse_glob(from_folder(guard, real, pattern)) : undefined;
  const args = [
    "--hidden",
    "--glob=!.git",
    ...guard.hidden().map((hidden) => `--glob=!/${guard.relative(hidden).replace(/[\\*?[\]{} ]/g, "\\$&")}`),
    ...ignore_args(guard, real),
    ...(glob?.names.flatMap((name) => [`--type-add=wanted:${name}`, "--type=wanted"]) ?? []),
    "--",
    `./${start}`,
  ];
  const prefix = is_file ? start.lastIndexOf("/") + 1 : start && start.length + 1;
  // A model often repeats the folder in the glob.
  const includes = (found: string) => {
    if (!glob) return true;
    const from_start = glob.matches(found.slice(prefix || 0));
    return from_start || (Boolean(prefix) && pattern?.startsWith(`${start}/`) === true && glob.matches(found));
  };
  return { is_file, args, includes };
}

function is_regular_file(real: string, path: string): boolean {
  try {
    const stats = lstatSync(real);
    if (!stats.isFile() && !stats.isDirectory()) throw not_a_file(path, false);
    return stats.isFile();
  } catch (error) {
    throw file_error(error, path);
  }
}

function from_folder(guard: Guard, folder: string, pattern: string): string {
  const base = [folder, guard.root].find((it) => pattern.startsWith(`${it}/`));
  return base ? pattern.slice(base.length + 1).replace(/^[^/]*$/, "./$&") : pattern;
}

/** Outside a repository `.gitignore` still counts, but not one in some folder above the project. */
function ignore_args(guard: Guard, start: string): string[] {
  if (guard.policy.repository()) return [];
  const has_rules = (folder: string) => peek(join(folder, ".gitignore"))?.isFile();
  if (![...folders_from(guard.root)].slice(1).some(has_rules)) return ["--no-require-git"];
  const own = [...folders_from(start)].slice(1).filter((folder) => is_within(guard.root, folder) && has_rules(folder));
  const files = own.reverse().map((folder) => `--ignore-file=${join(folder, ".gitignore")}`);
  return ["--no-require-git", "--no-ignore-parent", ...files];
}

/** Ripgrep's output in pieces that end at `separator`. Leaving the loop early ends the process. */
export async function* ripgrep(guard: Guard, args: string[], separator: string, signal?: AbortSignal) {
  signal?.throwIfAborted();
  const { search_timeout_ms } = guard.limits;
  const { HOME, USERPROFILE, XDG_CONFIG_HOME } = process.env;
  // --no-config keeps out a user's --pre and --follow. The messages could quote a file outside the root.
  const fixed = ["--no-config", "--no-messages", "--no-ignore-messages", "--null", "--path-separator=/"];
  library ??= load_unbundled<NonNullable<typeof library>>(RIPGREP, import.meta.url);
  const child = spawn(library.rgPath, [...fixed, ...args], {
    cwd: guard.root,
    env: { HOME, USERPROFILE, XDG_CONFIG_HOME },
    stdio: ["ignore", "pipe", "pipe"],
    windowsHide: true,
  });
  let complaint = "";
  child.stderr.on("data", (chunk) => {
    complaint = (complaint + chunk).slice(0, 2000);
  });
  const ended = new Promise<Error | number | null>((resolve) => child.on("error", resolve).on("close", resolve));
  const stop = () => child.kill("SIGKILL");
  const timer = setTimeout(stop, Math.min(search_timeout_ms, MAX_TIMER_MS));
  signal?.addEventListener("abort", stop);
  try {
    let rest: Buffer = Buffer.of();
    for await (const chunk of child.stdout) {
      const bytes: Buffer = rest.length > 0 ? Buffer.concat([rest, chunk]) : chunk;
      const end = bytes.lastIndexOf(separator) + 1;
      rest = bytes.subarray(end);
      if (end > 0) yield bytes.subarray(0, end);
    }
    const outcome = await ended;
    signal?.throwIfAborted();
    if (outcome instanceof Error) {
      throw new DowncityError("SEARCH_FAILED", `Cannot start ripgrep: ${outcome.message}`, { cause: outcome });
    }
    if (outcome === null) {
      const cause = child.killed ? `took over ${search_timeout_ms} ms` : `was ended by ${child.signalCode}`;
      throw new DowncityError("SEARCH_FAILED", `The search ${cause}. Narrow it with path or a glob.`);
    }
    // With no complaint, 2 only means that some file could not be read.
    if (outcome === 2 && complaint) {
      const reason = /^error: (.*)/m.exec(complaint)?.[1] ?? complaint.replace(/^rg: /, "").trim();
      throw new DowncityError(
        "INVALID_PATTERN",
        `The query is not a valid regular expression: ${reason}. Fix it, or set literal to search for plain text.`,
      );
    }
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", stop);
    stop();
  }
}

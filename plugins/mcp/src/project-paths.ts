// Finds the paths in a server's settings that lead to files which a model can write.
import { readdirSync, readlinkSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, join, parse, relative, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";

const MAX_LINKS = 40;

function is_within(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way.split(sep)[0] !== ".." && !isAbsolute(way);
}

/** The Workspace's folder, and any other project with a Downcity config, where its own Agents can write. */
export class Projects {
  readonly root: string;
  readonly #configured = new Map<string, boolean>();

  constructor(root: string) {
    this.root = root;
  }

  /** Whether `path` enters a project at any step, as through a link: from there on, a model decides where it leads. */
  holds(path: string): boolean {
    return this.#follow(path) === undefined;
  }

  /** Also true of a folder above the Workspace's, where a launcher can find it as one package of several. */
  reaches(path: string): boolean {
    const real = this.#follow(path);
    return real === undefined || (real !== dirname(real) && is_within(real, this.root));
  }

  /** The link in the Workspace's folder that `path` passes through, if any. */
  link_on(path: string): string | undefined {
    if (path === this.root || !is_within(this.root, path)) return undefined;
    return unless_failed(() => readlinkSync(path)) === undefined ? this.link_on(dirname(path)) : path;
  }

  /** The real path, which need not exist. Undefined once a step lies in a project. */
  #follow(path: string): string | undefined {
    let at = parse(path).root;
    const steps = path.slice(at.length).split(sep);
    for (let links = 0; steps.length > 0 && links < MAX_LINKS; ) {
      const next = join(at, steps.shift() ?? "");
      if (is_within(this.root, next)) return undefined;
      const target = unless_failed(() => readlinkSync(next));
      if (target === undefined) {
        if (this.#is_other_project(next)) return undefined;
        at = next;
        continue;
      }
      links++;
      at = parse(target).root || at;
      steps.unshift(...target.slice(parse(target).root.length).split(sep));
    }
    return at;
  }

  #is_other_project(folder: string): boolean {
    if (is_within(folder, this.root) || is_within(folder, homedir())) return false;
    const found =
      this.#configured.get(folder) ??
      (unless_failed(() => readdirSync(folder)) ?? []).some((name) => name.startsWith("downcity.config."));
    this.#configured.set(folder, found);
    return found;
  }
}

/** Splits `--flag=value` into its two parts. Any other word is all value. */
export function split_flag(word: string): [flag: string, value: string] {
  const flag = /^(--?[\w-]+=|-[A-Za-z](?=[./~]))/.exec(word)?.[0] ?? "";
  return [flag, word.slice(flag.length)];
}

/** All in `word` that a program or a shell could take for a path: its whole value, quoted text, and list items. */
export function paths_in(word: string, root: string): string[] {
  const text = word
    .replace(/\bfile:\/\/[^\s"']+/g, (url) => unless_failed(() => `"${fileURLToPath(url)}"`) ?? url)
    .replace(/\b[a-z][\w+]*:\/\/[^/\s"'][^\s"']*/g, " ");
  const quoted = [...text.matchAll(/(["'])(.*?)\1/g)].map((match) => match[2] ?? "");
  // The root is matched as a whole, as its name may hold spaces or punctuation.
  const literal_root = root.replace(/[^\w/]/g, "\\$&");
  const item = new RegExp(`(?:${literal_root}|\\\\ |[^\\s"'\`=:,;()|&<>])+`, "g");
  const items = (text.match(item) ?? []).map((found) => found.replaceAll("\\ ", " "));
  const paths = [text.trim(), ...quoted, ...items].map((found) => split_flag(found)[1]);
  return [...new Set(paths)].filter(Boolean);
}

/** Where `path` leads for a process in `cwd`, or for a shell there. */
export function locate(cwd: string, path: string): string {
  const expanded = path.replace(/^(~|\$HOME|\$\{HOME\})(?=\/|$)/, () => homedir());
  return resolve(cwd, expanded);
}

function unless_failed<Result>(action: () => Result): Result | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}

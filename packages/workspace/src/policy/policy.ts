import type { Stats } from "node:fs";
import { basename, join } from "node:path";
import { is_env_file } from "../env/env-file.ts";
import { type SecretFile, Secrets } from "../env/secrets.ts";
import { canonical, folders_from, is_within, peek } from "../files/paths.ts";
import type { PathPolicy } from "../protocol/files.ts";
import { entries_of, type Findings, folder_index } from "./folder-index.ts";
import { git_settings } from "./git-settings.ts";
import { enclosing_repository, outside_git_folders, type Repository, work_tree_pointers } from "./repository.ts";
import { tracked } from "./tracked.ts";

export interface PolicySources {
  root: string;
  /** Canonical. */
  private_folders: string[];
  read_only_paths: string[];
  env_file: string | undefined;
  secrets: Readonly<Record<string, string>>;
}

/** Knows what is hidden and what is read-only, as the project stands now. */
export class Policy {
  readonly secrets: Secrets;
  readonly repository: () => (Repository & { git_folders: string[]; pointers: string[] }) | undefined;
  readonly #root: string;
  readonly #private_folders: string[];
  readonly #index: () => Findings;
  #around: { top: string; index: () => Findings } | undefined;
  readonly #read_only_paths: Set<string>;
  #given: () => string[];
  readonly #settings = new Map<string, () => string[]>();
  readonly #other_names = new WeakMap<SecretFile, string[]>();
  #last: { inputs: unknown[]; policy: PathPolicy } | undefined;

  constructor({ root, private_folders, read_only_paths, env_file, secrets }: PolicySources) {
    this.#root = root;
    this.#private_folders = private_folders;
    this.#index = folder_index(root, private_folders);
    this.repository = tracked((watch) => {
      const repository = enclosing_repository(root, private_folders, watch);
      if (!repository) return undefined;
      const pointers = work_tree_pointers(repository, watch).filter((path) => !is_within(root, path));
      return { ...repository, git_folders: outside_git_folders(root, repository), pointers };
    });
    this.#read_only_paths = new Set(read_only_paths);
    this.#given = with_links(read_only_paths);
    this.secrets = new Secrets(secrets, [env_file ?? [], join(root, ".env")].flat());
  }

  protect(path: string): void {
    if (!this.#read_only_paths.has(path)) this.#given = with_links([...this.#read_only_paths.add(path)]);
  }

  /** Call it before `hidden` or `is_secret` is asked about a path. It spares the file tools a walk of the project. */
  notice(path: string): void {
    if (is_env_file(basename(path))) this.secrets.consider(path);
  }

  hidden(): string[] {
    return [...this.#private_folders, ...this.secrets.files().flatMap((file) => this.#names_of(file))];
  }

  /** Whether an open file is, or was, a hidden `.env` under any name. */
  is_secret(stats: Stats): boolean {
    return this.secrets.was_held_by(stats);
  }

  /** The protected paths that can bear on `path`. It needs no walk of the project. */
  protected_near(path: string): string[] {
    const tops = [...folders_from(path)].filter((it) => is_within(this.#root, it) && peek(join(it, ".git")));
    return this.#protected(tops).flat();
  }

  /** `protected_near`, plus the protected paths of the repositories under `path`, from a fresh walk of it. */
  protected_around(path: string): string[] {
    const nested = peek(path)?.isDirectory() ? folder_index(path, this.#private_folders)().repositories : [];
    return [...this.protected_near(path), ...this.#protected(nested).flat()];
  }

  /** The same object until something in it changes. */
  current(): PathPolicy {
    const repository = this.repository();
    const git_folders = repository?.git_folders ?? [];
    const work_tree = repository?.top !== this.#root && git_folders.length > 0 ? repository?.top : undefined;
    const { repositories, env_files } = this.#index();
    for (const path of [...env_files, ...this.#env_files_around(work_tree)]) this.secrets.consider(path);
    const hidden = this.hidden();
    const lists = this.#protected(repositories);
    const inputs = [repository, ...hidden, ...lists];
    const last = this.#last;
    if (last?.inputs.length === inputs.length && inputs.every((it, index) => it === last.inputs[index])) {
      return last.policy;
    }
    const policy: PathPolicy = {
      hidden,
      read_only: reachable_paths(lists.flat(), [this.#root, ...git_folders], hidden),
      git_folders,
      ...(work_tree && { work_tree }),
      ...(repository?.pointers.length && { work_tree_pointers: repository.pointers }),
    };
    const is_same = last && JSON.stringify(last.policy) === JSON.stringify(policy);
    this.#last = { inputs, policy: is_same ? last.policy : policy };
    return this.#last.policy;
  }

  /** A sandbox may show git the whole work tree, and with it the files of other packages. */
  #env_files_around(top: string | undefined): string[] {
    if (top === undefined) return [];
    if (this.#around?.top !== top)
      this.#around = { top, index: folder_index(top, [this.#root, ...this.#private_folders]) };
    return this.#around.index().env_files;
  }

  #protected(tops: string[]): string[][] {
    const own = this.repository()?.top;
    return [this.#given(), ...[...new Set(own ? [own, ...tops] : tops)].map((top) => this.#settings_of(top))];
  }

  #settings_of(top: string): string[] {
    const settings = this.#settings.get(top) ?? tracked((watch) => git_settings(top, watch));
    this.#settings.set(top, settings);
    return settings();
  }

  #names_of(file: SecretFile): string[] {
    if (file.stats.nlink === 1) return [file.path];
    const names = this.#other_names.get(file) ?? [...new Set([file.path, ...hard_links(this.#root, file.stats)])];
    this.#other_names.set(file, names);
    return names;
  }
}

/** Where these paths lead, and the links on the way there. */
function with_links(given: string[]): () => string[] {
  return tracked((watch) =>
    given.flatMap((path) => {
      const links: string[] = [];
      const paths = [canonical(path, links), ...links];
      for (const each of paths) watch(each, "identity");
      return paths;
    }),
  );
}

/**
 * What a sandbox has to protect. A command decides where a link or a new repository's config points, so a path
 * that it could not reach anyway is left out: mounting that would reveal it.
 */
function reachable_paths(paths: string[], reachable: string[], hidden: string[]): string[] {
  const kept = [...new Set(paths)].filter((path) => {
    const area = reachable.find((folder) => is_within(folder, path));
    return area && !hidden.some((it) => is_within(area, it) && is_within(it, path));
  });
  const all = new Set(kept);
  return kept.filter((path) => ![...folders_from(path)].some((folder) => folder !== path && all.has(folder))).sort();
}

function* hard_links(folder: string, file: Stats): Generator<string> {
  for (const entry of entries_of(folder)) {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) yield* hard_links(path, file);
    else if (peek(path)?.ino === file.ino && peek(path)?.dev === file.dev) yield path;
  }
}

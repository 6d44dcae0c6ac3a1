import { type Dirent, readdirSync } from "node:fs";
import { join, sep } from "node:path";
import { unless_failed } from "../checks/unless-failed.ts";
import { is_env_file } from "../env/env-file.ts";
import { tracked } from "./tracked.ts";

/** So many of the shallowest folders are checked on every call. */
const ALWAYS_CHECKED = 32;
/** The rest are swept when that takes no more than this share of the time. */
const SWEEP_SHARE = 0.02;
export const MAX_SWEEP_GAP_MS = 5000;

export interface Findings {
  /** Folders that hold a `.git`. */
  repositories: string[];
  env_files: string[];
}

interface Folder {
  path: string;
  listing(): { has_git: boolean; env_files: string[]; children: Folder[] };
}

export function entries_of(folder: string): Dirent[] {
  return unless_failed(() => readdirSync(folder, { withFileTypes: true })) ?? [];
}

/** Returns a function that lists what needs protection under the root, `node_modules` and `skipped` aside. */
export function folder_index(root: string, skipped: readonly string[]): () => Findings {
  const top = index_folder(root, skipped);
  let swept: Findings = { repositories: [], env_files: [] };
  let next_sweep = 0;
  return () => {
    const start = performance.now();
    const limit = start < next_sweep ? ALWAYS_CHECKED : Number.POSITIVE_INFINITY;
    const queue = [top];
    const found: Findings = { repositories: [], env_files: [] };
    for (const [index, folder] of queue.entries()) {
      if (index === limit) return merged(swept, found);
      const { has_git, env_files, children } = folder.listing();
      if (has_git) found.repositories.push(folder.path);
      for (const file of env_files) found.env_files.push(file);
      for (const child of children) if (queue.length <= limit) queue.push(child);
    }
    const end = performance.now();
    next_sweep = end + Math.min((end - start) / SWEEP_SHARE, MAX_SWEEP_GAP_MS);
    swept = found;
    return found;
  };
}

function merged(a: Findings, b: Findings): Findings {
  const both = (key: keyof Findings) => [...new Set([...a[key], ...b[key]])];
  return { repositories: both("repositories"), env_files: both("env_files") };
}

function index_folder(path: string, skipped: readonly string[]): Folder {
  let known = new Map<string, Folder>();
  const listing = tracked((watch) => {
    watch(path);
    const entries = entries_of(path);
    const children = new Map<string, Folder>();
    for (const entry of entries) {
      if (!entry.isDirectory() || entry.name === ".git" || entry.name === "node_modules") continue;
      const child = path.endsWith(sep) ? path + entry.name : path + sep + entry.name;
      if (!skipped.includes(child)) children.set(child, known.get(child) ?? index_folder(child, skipped));
    }
    known = children;
    const env_files = entries
      .filter((it) => !it.isDirectory() && is_env_file(it.name))
      .map((it) => join(path, it.name));
    return { has_git: entries.some(({ name }) => name === ".git"), env_files, children: [...children.values()] };
  });
  return { path, listing };
}

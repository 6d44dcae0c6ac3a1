import { type Dirent, readdirSync } from "node:fs";
import { sep } from "node:path";
import { tracked } from "./tracked.ts";

/** So many of the shallowest folders are checked on every call. */
const ALWAYS_CHECKED = 32;
/** The rest are swept when that takes no more than this share of the time. */
const SWEEP_SHARE = 0.02;
const MAX_SWEEP_GAP_MS = 5000;

interface Folder {
  path: string;
  listing(): { has_git: boolean; children: Folder[] };
}

export function entries_of(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

/** Returns a function that lists the folders under the root that hold a `.git`, `node_modules` and `skipped` aside. */
export function nested_repositories(root: string, skipped: readonly string[]): () => string[] {
  const top = index_folder(root, skipped);
  let swept: string[] = [];
  let next_sweep = 0;
  return () => {
    const start = performance.now();
    const limit = start < next_sweep ? ALWAYS_CHECKED : Number.POSITIVE_INFINITY;
    const queue = [top];
    const found: string[] = [];
    for (const [index, folder] of queue.entries()) {
      if (index === limit) return [...new Set([...swept, ...found])];
      const { has_git, children } = folder.listing();
      if (has_git) found.push(folder.path);
      for (const child of children) if (queue.length <= limit) queue.push(child);
    }
    const end = performance.now();
    next_sweep = end + Math.min((end - start) / SWEEP_SHARE, MAX_SWEEP_GAP_MS);
    swept = found;
    return found;
  };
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
    return { has_git: entries.some(({ name }) => name === ".git"), children: [...children.values()] };
  });
  return { path, listing };
}

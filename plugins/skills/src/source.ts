import type { Dirent, Stats } from "node:fs";
import { lstat, readdir, readFile, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { isAbsolute, relative, resolve, sep } from "node:path";
import type { EnterContext, WorkspaceFiles } from "@downcity/plugin-api";

/** Where skills are read from: the project, or another folder of this machine. */
export type Source = Pick<WorkspaceFiles, "stat" | "list" | "read_bytes" | "read_text">;

/** A folder in the project is read through `files`, so that a link planted there leads nowhere private. */
export function open_source(given: string, { files, workspace_path }: EnterContext): { source: Source; path: string } {
  const path = resolve(workspace_path, given.replace(/^~(?=$|[\\/])/, homedir));
  const inner = relative(workspace_path, path);
  const outside = inner.split(sep)[0] === ".." || isAbsolute(inner);
  return outside ? { source: machine, path } : { source: files, path: inner.replaceAll(sep, "/") || "." };
}

export async function list_sorted(source: Source, path: string) {
  return (await source.list(path)).toSorted((a, b) => (a.name < b.name ? -1 : 1));
}

/** The byte order marks that the project's files may have too. */
const MARKS: Record<string, string> = { fffe: "utf-16le", feff: "utf-16be" };

const machine: Source = {
  read_bytes: (path) => readFile(path),

  async read_text(path) {
    const bytes = await readFile(path);
    return new TextDecoder(MARKS[bytes.toString("hex", 0, 2)] ?? "utf-8").decode(bytes);
  },

  async list(path) {
    const entries = await readdir(path, { withFileTypes: true });
    return entries.map((entry) => ({ name: entry.name, type: type_of(entry) }));
  },

  async stat(path, { follow = true } = {}) {
    try {
      const info = await (follow ? stat(path) : lstat(path));
      return { type: type_of(info), size: info.size, mode: info.mode, modified_at: info.mtimeMs };
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === "ENOENT") return undefined;
      throw error;
    }
  },
};

function type_of(entry: Dirent | Stats) {
  if (entry.isSymbolicLink()) return "symlink";
  if (entry.isDirectory()) return "directory";
  return entry.isFile() ? "file" : "other";
}

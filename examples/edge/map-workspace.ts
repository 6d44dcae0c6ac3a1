import {
  type DirectoryEntry,
  DowncityError,
  type Tool,
  type WorkspaceFiles,
  type WorkspaceLike,
  type WorkspaceStorageProvider,
} from "@downcity/workspace/protocol";

const ROOT = "/project";

/** A Workspace whose files are the entries of a Map, by their path from the root. */
export function map_workspace(
  id: string,
  texts: Map<string, string>,
  storage?: WorkspaceStorageProvider,
): WorkspaceLike {
  const files = map_files(texts);
  const read: Tool<{ file_path: string }> = {
    description: "Read a file.",
    input: strings("file_path"),
    read_only: true,
    execute: ({ file_path }) => files.read_text(file_path),
  };
  const write: Tool<{ file_path: string; content: string }> = {
    description: "Create or replace a file.",
    input: strings("file_path", "content"),
    execute: ({ file_path, content }) => files.write(file_path, content).then(() => "Written."),
  };
  const env = Object.freeze({});
  return {
    id,
    path: ROOT,
    files,
    storage,
    get_env: () => env,
    sibling: () => map_workspace(id, texts, storage),
    open: async () => ({ tools: { read, write }, close: async () => {} }),
  };
}

function strings(...names: string[]) {
  const properties = Object.fromEntries(names.map((name) => [name, { type: "string" }]));
  return { type: "object", properties, required: names };
}

/** Every path goes through here: the host relies on the Workspace to keep tools and plugins inside the root. */
function key_of(path: string): string {
  const segments: string[] = [];
  for (const segment of (path.startsWith("/") ? path : `${ROOT}/${path}`).split("/")) {
    if (segment === "..") segments.pop();
    else if (segment && segment !== ".") segments.push(segment);
  }
  if (`/${segments[0]}` === ROOT) return segments.slice(1).join("/");
  throw new DowncityError("PATH_OUTSIDE_WORKSPACE", `${path} is outside the project. Use a path in ${ROOT}.`);
}

/** Text only. A folder exists for as long as a file is in it. */
function map_files(texts: Map<string, string>): WorkspaceFiles {
  const below = (key: string) => [...texts.keys()].filter((other) => key === "" || other.startsWith(`${key}/`));
  const unsupported = async (): Promise<never> => {
    throw new DowncityError("FILE_ERROR", "This Workspace can only read, write and list text files.");
  };
  const read_text = async (path: string) => {
    const text = texts.get(key_of(path));
    if (text === undefined) throw new DowncityError("FILE_NOT_FOUND", `${path} does not exist.`);
    return text;
  };
  return {
    read_text,
    read_bytes: async (path) => new TextEncoder().encode(await read_text(path)),
    write: async (path, content) =>
      typeof content === "string" ? void texts.set(key_of(path), content) : unsupported(),
    async stat(path) {
      const text = texts.get(key_of(path));
      if (text === undefined && key_of(path) !== "" && below(key_of(path)).length === 0) return undefined;
      const size = new TextEncoder().encode(text).length;
      return { type: text === undefined ? "directory" : "file", size, mode: 0o755, modified_at: 0 };
    },
    async list(path) {
      const key = key_of(path);
      const entries = new Map<string, DirectoryEntry>();
      for (const other of below(key)) {
        const [name = "", deeper] = other.slice(key ? key.length + 1 : 0).split("/");
        entries.set(name, { name, type: deeper === undefined ? "file" : "directory" });
      }
      return [...entries.values()];
    },
    find: unsupported,
    make_directory: unsupported,
    remove: unsupported,
    move: unsupported,
  };
}

// The whole-file part of node:fs, in its synchronous, callback and promise forms.
import { unless_failed } from "@downcity/workspace/checks";
import type { DirectoryEntry, FileInfo } from "@downcity/workspace/protocol";
import path from "path-browserify";
import { type Errno, errno_message } from "../../wire/shell.ts";
import { call_sync, read_stdin, write_output } from "./host.ts";
import { fileURLToPath } from "./url.ts";

type Path = string | URL | number;
interface Flags {
  encoding?: BufferEncoding | null;
  flag?: string;
  force?: boolean;
  recursive?: boolean;
  throwIfNoEntry?: boolean;
  withFileTypes?: boolean;
}
type Options = Flags | BufferEncoding | undefined;

const DESCRIPTORS = ["/dev/stdin", "/dev/stdout", "/dev/stderr"];

const flags_of = (options: Options): Flags => (typeof options === "string" ? { encoding: options } : (options ?? {}));

function absolute(file: Path): string {
  if (typeof file === "number") return DESCRIPTORS[file] ?? fail("EINVAL", String(file));
  return path.resolve(file instanceof URL ? fileURLToPath(file) : file);
}

function fail(code: Errno, file: string): never {
  throw Object.assign(new Error(errno_message(code, file)), { code, path: file });
}

function call<Result>(method: string, file: Path, params?: object, bytes?: Uint8Array): Result {
  return call_sync<Result>(method, { path: absolute(file), ...params }, bytes);
}

/** What is at a path, or undefined if nothing is or it may not be seen. */
export function type_at(file: Path): FileInfo["type"] | undefined {
  return unless_failed(() => call<FileInfo | undefined>("stat", file)?.type);
}

function kind(type: FileInfo["type"]) {
  return {
    isFile: () => type === "file",
    isDirectory: () => type === "directory",
    isSymbolicLink: () => type === "symlink",
  };
}

function stat(file: Path, follow: boolean, { throwIfNoEntry = true }: Flags = {}) {
  const info = call<FileInfo | undefined>("stat", file, { follow });
  if (!info) return throwIfNoEntry ? fail("ENOENT", absolute(file)) : undefined;
  const { type, size, mode, modified_at } = info;
  return { ...kind(type), size, mode, mtimeMs: modified_at, mtime: new Date(modified_at) };
}

function write(file: Path, data: string | Uint8Array, options: Options, default_flag: string): void {
  const { encoding, flag = default_flag } = flags_of(options);
  const bytes = Buffer.from(data as string, encoding ?? undefined);
  const at = absolute(file);
  if (at === "/dev/stdout" || at === "/dev/stderr") write_output(at === "/dev/stdout" ? "stdout" : "stderr", bytes);
  else if (flag.includes("x") && type_at(at)) fail("EEXIST", at);
  else if (at !== "/dev/null") call(flag.startsWith("a") ? "append" : "write", at, {}, bytes);
}

function read(at: string): Buffer {
  if (at === "/dev/stdin") return read_stdin();
  return at === "/dev/null" ? Buffer.alloc(0) : Buffer.from(call<Uint8Array>("read", at).buffer);
}

function* walk(folder: string, recursive: boolean, prefix = ""): Generator<DirectoryEntry & { within: string }> {
  for (const entry of call<DirectoryEntry[]>("list", path.join(folder, prefix))) {
    yield { ...entry, within: prefix };
    if (recursive && entry.type === "directory") yield* walk(folder, true, path.join(prefix, entry.name));
  }
}

const operations = {
  readFile(file: Path, options?: Options) {
    const { encoding } = flags_of(options);
    const bytes = read(absolute(file));
    return encoding ? bytes.toString(encoding) : bytes;
  },
  readdir(folder: Path, options?: Options) {
    const { recursive = false, withFileTypes } = flags_of(options);
    const shown = typeof folder === "string" ? folder : absolute(folder);
    return [...walk(shown, recursive)].map(({ name, type, within }) =>
      withFileTypes ? { name, parentPath: path.join(shown, within), ...kind(type) } : path.join(within, name),
    );
  },
  rm(file: Path, { force, recursive }: Flags = {}) {
    const found = stat(file, false, { throwIfNoEntry: !force });
    if (found?.isDirectory() && !recursive) fail("EISDIR", absolute(file));
    if (found) call("remove", file, { recursive });
  },
  mkdtemp(prefix: string) {
    const folder = prefix + crypto.randomUUID().slice(0, 6);
    call("make_directory", folder);
    return folder;
  },
  writeFile: (file: Path, data: string | Uint8Array, options?: Options) => write(file, data, options, "w"),
  appendFile: (file: Path, data: string | Uint8Array, options?: Options) => write(file, data, options, "a"),
  copyFile: (from: Path, to: Path) => write(to, read(absolute(from)), undefined, "w"),
  stat: (file: Path, options?: Flags) => stat(file, true, options),
  lstat: (file: Path, options?: Flags) => stat(file, false, options),
  access: (file: Path) => void stat(file, true),
  mkdir: (folder: Path, options?: Flags) => call("make_directory", folder, { recursive: options?.recursive }),
  rmdir: (folder: Path) => (type_at(folder) === "file" ? fail("ENOTDIR", absolute(folder)) : call("remove", folder)),
  unlink: (file: Path): void => operations.rm(file),
  rename: (from: Path, to: Path) => call("move", from, { to: absolute(to) }),
  symlink: (target: string, file: Path) => call("symlink", file, { target }),
  readlink: (file: Path) => call<string>("read_link", file),
  realpath: (file: Path) => call<string>("real_path", file),
  chmod: (file: Path, mode: number) => call("set_mode", file, { value: mode }),
};

type Operation = (...args: unknown[]) => unknown;

function forms(suffix: string, wrap: (operation: Operation) => Operation): Record<string, Operation> {
  const entries = Object.entries(operations) as [string, Operation][];
  return Object.fromEntries(entries.map(([name, operation]) => [name + suffix, wrap(operation)]));
}

function with_promise(operation: Operation): Operation {
  return async (...args) => operation(...args);
}

function with_callback(operation: Operation): Operation {
  return (...args) => {
    const done = args.pop() as Operation;
    Promise.try(operation, ...args).then((result) => done(null, result), done);
  };
}

export const { readFile: read_file, readdir: list_folder, realpath: real_path } = operations;
const constants = { F_OK: 0, X_OK: 1, W_OK: 2, R_OK: 4 };
export const promises = { ...forms("", with_promise), constants };
export const fs = {
  ...forms("Sync", (operation) => operation),
  ...forms("", with_callback),
  existsSync: (file: Path) => type_at(file) !== undefined,
  constants,
  promises,
};

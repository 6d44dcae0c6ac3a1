import { posix, relative } from "node:path";
import { type DirectoryEntry, type FileInfo, is_downcity_error, message_of } from "@downcity/workspace";
import { z } from "zod";
import type { Handlers } from "../wire/peer.ts";
import { type Errno, is_errno } from "../wire/shell.ts";
import { errno, guest_path, type Mounts, type Place } from "./mounts.ts";

const PATH = z.string().max(4096);
const absolute = PATH.transform((path) => posix.resolve("/", path));
const PARAMS = z.object({
  path: absolute,
  to: absolute.default("/"),
  target: PATH.default(""),
  follow: z.boolean().default(true),
  recursive: z.boolean().default(false),
  value: z.number().default(0),
});

type Calls = Record<string, (params: z.output<typeof PARAMS>, bytes: Uint8Array) => Promise<unknown>>;

const ERRNO_OF: Record<string, Errno> = {
  FILE_NOT_FOUND: "ENOENT",
  FILE_TOO_LARGE: "EFBIG",
  INVALID_PATH: "EINVAL",
  PATH_OUTSIDE_WORKSPACE: "EACCES",
  PATH_READ_ONLY: "EROFS",
};
/** A folder that exists only because a mount lies below it, such as `/`. */
const MOUNT_PARENT: FileInfo = { type: "directory", size: 0, mode: 0o555, modified_at: 0 };

/** The file system of the shell and of scripts: POSIX's behaviour and error codes on top of guarded folders. */
export function file_calls(mounts: Mounts, max_file_bytes: number): Handlers {
  const entries = Object.entries(calls_on(mounts, max_file_bytes)).map(([name, call]) => [
    name,
    async (given: unknown, bytes: Uint8Array = new Uint8Array()) => {
      const params = PARAMS.parse(given);
      return call(params, bytes).catch((error) => Promise.reject(as_errno(error, params.path)));
    },
  ]);
  return Object.fromEntries(entries);
}

function calls_on(mounts: Mounts, max_file_bytes: number): Calls {
  async function stat(path: string, follow = true): Promise<FileInfo | undefined> {
    const place = mounts.find(path);
    const found = await place?.mount.files.stat(place.relative, { follow });
    return found ?? (mounts.names_towards_mounts(path).length > 0 ? MOUNT_PARENT : undefined);
  }

  async function existing(path: string, follow = true): Promise<FileInfo> {
    return (await stat(path, follow)) ?? Promise.reject(errno("ENOENT", path));
  }

  function place_of(path: string): Place {
    const place = mounts.find(path);
    if (!place) throw errno("EROFS", path, "only the project, $HOME and /tmp can be changed");
    return place;
  }

  /** Refuses a path whose parent is missing, as POSIX does. The Workspace's files would create the parent. */
  async function creatable(path: string): Promise<Place> {
    const place = place_of(path);
    const parent = await stat(posix.dirname(path));
    if (parent?.type !== "directory") throw errno(parent ? "ENOTDIR" : "ENOENT", path);
    return place;
  }

  const on = <Result>({ mount, relative }: Place, use: (files: Place["mount"]["files"], path: string) => Result) =>
    use(mount.files, relative);

  return {
    stat: ({ path, follow }) => stat(path, follow),

    async read({ path }) {
      const { type, size } = await existing(path);
      if (type === "directory") throw errno("EISDIR", path);
      if (size > max_file_bytes) throw errno("EFBIG", path, `the sandbox's max_file_bytes is ${max_file_bytes}`);
      return on(place_of(path), (files, at) => files.read_bytes(at));
    },

    async list({ path }) {
      const info = await existing(path);
      if (info.type !== "directory") throw errno("ENOTDIR", path);
      const real = info === MOUNT_PARENT ? [] : await on(place_of(path), (files, at) => files.list(at));
      const parents = mounts.names_towards_mounts(path).map((name): DirectoryEntry => ({ name, type: "directory" }));
      const by_name = new Map([...real, ...parents].map((entry) => [entry.name, entry]));
      return [...by_name.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
    },

    async real_path({ path }) {
      if ((await existing(path)) === MOUNT_PARENT) return path;
      const { mount, relative: at } = place_of(path);
      return guest_path(`${mount.at}/${relative(mount.root, await mount.files.real_path(at))}`);
    },

    async make_directory({ path, recursive }) {
      const found = await stat(path, recursive);
      if (found && !(recursive && found.type === "directory")) throw errno("EEXIST", path);
      if (!found) await on(recursive ? place_of(path) : await creatable(path), (files, at) => files.make_directory(at));
    },

    async remove({ path, recursive }) {
      await existing(path, false);
      await on(place_of(path), (files, at) => files.remove(at, { recursive }));
    },

    async move({ path, to }) {
      const [from, into] = [place_of(path), await creatable(to)];
      if (from.mount !== into.mount) throw errno("EXDEV", path);
      await from.mount.files.move(from.relative, into.relative);
    },

    write: async ({ path }, bytes) => on(await creatable(path), (files, at) => files.write(at, bytes)),
    append: async ({ path }, bytes) => on(await creatable(path), (files, at) => files.append(at, bytes)),
    symlink: async ({ path, target }) => on(await creatable(path), (files, at) => files.symlink(target, at)),
    read_link: async ({ path }) => on(place_of(path), (files, at) => files.read_link(at)),
    set_mode: async ({ path, value }) => on(place_of(path), (files, at) => files.set_mode(at, value)),
    set_modified: async ({ path, value }) => on(place_of(path), (files, at) => files.set_modified(at, value)),
  };
}

function as_errno(error: unknown, path: string): unknown {
  if (!is_downcity_error(error)) return errno("EIO", path, message_of(error));
  if (is_errno(error.code)) return error;
  const system = (error.cause as NodeJS.ErrnoException | undefined)?.code;
  return is_errno(system) ? errno(system, path) : errno(ERRNO_OF[error.code] ?? "EIO", path, error.message);
}

import type { DirectoryEntry, FileInfo } from "@downcity/workspace/protocol";
import { type BufferEncoding, type FsStat, type IFileSystem, InMemoryFs } from "just-bash/browser";
import type { Peer } from "../../wire/peer.ts";
import { type Errno, errno_message } from "../../wire/shell.ts";
import { from_latin1, to_latin1 } from "../platform/text.ts";
import { to_bytes, to_text } from "./raw-bytes.ts";

type Encoding = BufferEncoding | { encoding?: BufferEncoding | null } | undefined;

/** What just-bash lays out for itself: its commands' names, and devices. */
const BUILT_IN = /^\/((bin|usr\/bin|proc|dev\/(null|zero|stdin|stdout|stderr|fd))(\/|$)|(usr|dev)$)/;
const SINKS = ["/dev/null", "/dev/zero"];

/** just-bash's view of the files: its own layout, read-only, and the host's mounts for everything else. */
export class ShellFs implements IFileSystem {
  /** Why files were refused. just-bash reports most refusals as a missing file, which would mislead. */
  readonly refusals = new Set<string>();
  readonly #host: Peer;
  readonly #layout = new InMemoryFs();

  constructor(host: Peer) {
    this.#host = host;
  }

  mkdirSync(path: string): void {
    if (BUILT_IN.test(path)) this.#layout.mkdirSync(path, { recursive: true });
  }

  writeFileSync(path: string, content: string | Uint8Array): void {
    if (BUILT_IN.test(path)) this.#layout.writeFileSync(path, content);
  }

  resolvePath(base: string, path: string): string {
    return this.#layout.resolvePath(base, path);
  }

  getAllPaths(): string[] {
    return [];
  }

  async readFile(path: string, options?: Encoding): Promise<string> {
    const bytes = await this.readFileBuffer(path);
    const encoding = encoding_of(options);
    return encoding === "utf8" ? to_text(bytes) : Buffer.from(bytes).toString(encoding);
  }

  async readFileBytes(path: string) {
    return to_latin1(await this.readFileBuffer(path)) as never;
  }

  readFileBuffer(path: string): Promise<Uint8Array> {
    return BUILT_IN.test(path) ? this.#layout.readFileBuffer(path) : this.#call("read", { path });
  }

  async writeFile(path: string, content: string | Uint8Array, options?: Encoding): Promise<void> {
    if (!SINKS.includes(path)) await this.#call("write", { path }, bytes_of(content, options));
  }

  async appendFile(path: string, content: string | Uint8Array, options?: Encoding): Promise<void> {
    if (!SINKS.includes(path)) await this.#call("append", { path }, bytes_of(content, options));
  }

  async exists(path: string): Promise<boolean> {
    return (await this.stat(path).catch(() => undefined)) !== undefined;
  }

  async stat(path: string): Promise<FsStat> {
    const stat = await this.#stat(path, true);
    // cp and mv refuse to overwrite a file unless they can tell that it is not the source.
    return Object.assign(stat, { identity: stat.identity ?? (await this.realpath(path)) });
  }

  lstat(path: string): Promise<FsStat> {
    return this.#stat(path, false);
  }

  async readdir(path: string): Promise<string[]> {
    return (await this.readdirWithFileTypes(path)).map(({ name }) => name);
  }

  async readdirWithFileTypes(path: string) {
    if (BUILT_IN.test(path)) return this.#layout.readdirWithFileTypes(path);
    const entries = await this.#call<DirectoryEntry[]>("list", { path });
    return entries.map(({ name, type }) => ({ name, ...flags_of(type) }));
  }

  mkdir(path: string, options?: { recursive?: boolean }): Promise<void> {
    return this.#call("make_directory", { path, recursive: options?.recursive });
  }

  async createExclusive(path: string, { mode, directory }: { mode: number; directory?: boolean }): Promise<void> {
    if (await this.lstat(path).catch(() => undefined)) throw failure("EEXIST", path);
    await (directory ? this.mkdir(path) : this.writeFile(path, ""));
    await this.chmod(path, mode);
  }

  async rm(path: string, options?: { recursive?: boolean; force?: boolean }): Promise<void> {
    await this.#call("remove", { path, recursive: options?.recursive }).catch((error) => {
      if (!(options?.force && error.code === "ENOENT")) throw error;
    });
  }

  async cp(from: string, to: string, options?: { recursive?: boolean }): Promise<void> {
    const source = await this.#stat(from, !options?.recursive);
    if (source.isSymbolicLink) return this.symlink(await this.readlink(from), to);
    if (source.isDirectory) {
      if (!options?.recursive) throw failure("EISDIR", from);
      const names = await this.readdir(from);
      await this.mkdir(to, { recursive: true });
      for (const name of names) await this.cp(`${from}/${name}`, `${to}/${name}`, options);
      return;
    }
    const is_new = !(await this.exists(to));
    await this.writeFile(to, await this.readFileBuffer(from));
    if (is_new) await this.chmod(to, source.mode);
  }

  async mv(path: string, to: string): Promise<void> {
    await this.#call("move", { path, to }).catch(async (error) => {
      if (error.code !== "EXDEV") throw error;
      await this.cp(path, to, { recursive: true });
      await this.rm(path, { recursive: true });
    });
  }

  chmod(path: string, mode: number): Promise<void> {
    return this.#call("set_mode", { path, value: mode });
  }

  utimes(path: string, _accessed: Date, modified: Date): Promise<void> {
    return this.#call("set_modified", { path, value: modified.getTime() });
  }

  symlink(target: string, path: string): Promise<void> {
    return this.#call("symlink", { path, target });
  }

  async link(_existing: string, path: string): Promise<void> {
    throw failure("ENOTSUP", path, "this sandbox makes no hard links; use ln -s or cp");
  }

  readlink(path: string): Promise<string> {
    return this.#call("read_link", { path });
  }

  realpath(path: string): Promise<string> {
    return BUILT_IN.test(path) ? this.#layout.realpath(path) : this.#call("real_path", { path });
  }

  async #stat(path: string, follow: boolean): Promise<FsStat> {
    if (BUILT_IN.test(path)) return this.#layout.stat(path);
    const info = await this.#call<FileInfo | undefined>("stat", { path, follow });
    if (!info) throw failure("ENOENT", path);
    return { ...flags_of(info.type), mode: info.mode, size: info.size, mtime: new Date(info.modified_at) };
  }

  async #call<Result>(method: string, params: object, bytes?: Uint8Array): Promise<Result> {
    try {
      return await this.#host.call<Result>(method, params, bytes);
    } catch (error) {
      const { code, message } = error as { code?: string; message: string };
      if (code === undefined || ["EACCES", "EROFS", "EFBIG", "EIO"].includes(code)) this.refusals.add(message);
      throw error;
    }
  }
}

function failure(code: Errno, path: string, detail?: string): Error {
  return Object.assign(new Error(errno_message(code, path, detail)), { code });
}

function flags_of(type: FileInfo["type"]) {
  return { isFile: type === "file", isDirectory: type === "directory", isSymbolicLink: type === "symlink" };
}

function encoding_of(options: Encoding): BufferEncoding {
  const name = (typeof options === "string" ? options : options?.encoding) ?? "utf8";
  return name === "utf-8" ? "utf8" : name;
}

function bytes_of(content: string | Uint8Array, options: Encoding): Uint8Array {
  if (typeof content !== "string") return content;
  const encoding = encoding_of(options);
  if (encoding === "utf8") return to_bytes(content);
  return encoding === "binary" || encoding === "latin1" ? from_latin1(content) : Buffer.from(content, encoding);
}

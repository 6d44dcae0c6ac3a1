import * as fs from "node:fs";
import { setImmediate } from "node:timers/promises";
import type { Options } from "../options.ts";
import { CHUNK_BYTES, type Contents } from "../store/contents.ts";
import type { Listing, Snapshot } from "../store/snapshot.ts";
import { type Change, type Entry, has_copy, is_same, is_untouched, type Version } from "./entry.ts";
import { digest_index, INDEX, LOCK, OBJECT } from "./git.ts";
import { type IsIgnored, ignored_in } from "./ignored.ts";
import { child_of, DRAFT, for_system, OUTER_GIT, type Place, unless_failed } from "./paths.ts";
import type { Watchers } from "./watch.ts";

/** The file calls are synchronous, which is several times quicker. A scan yields to the event loop this often. */
const SLICE_MS = 8;
/** How much of `max_total_bytes` may be in use for a copy still to be made, so that the files that matter most find room. */
const ROOM = { ignored: 0.5, new: 0.75, changed: 1 };
const MAY_BE_MISSING = { throwIfNoEntry: false } as const;
const chunk = Buffer.allocUnsafeSlow(CHUNK_BYTES);

export interface Found extends Change {
  /** It happened no later than this. */
  at: number;
  /** When the file came to be, if it has only one name and the file system tells. */
  born_at?: number | undefined;
}

export interface ScanParts {
  place: Place;
  snapshot: Snapshot;
  contents: Contents;
  options: Options;
  watchers: Watchers | undefined;
  /** Lists every folder, whatever the watchers say. */
  is_full: boolean;
  by_agent: boolean;
  signal?: AbortSignal | undefined;
}

/** How a folder is reached. */
interface Visit {
  /** It is looked into for the first time, so what it holds is not new. */
  is_first_visit: boolean;
  /** It, or one above it, has no watcher. */
  is_unwatched: boolean;
  /** When a folder above it appeared. What came along has kept its older times. */
  appeared_at: number;
}

/** Brings the snapshot up to date with the disk, and finds what has changed. */
export class Scan {
  readonly #parts: ScanParts;
  readonly #is_ignored: IsIgnored;
  readonly #found: Found[] = [];
  #slice_end = performance.now() + SLICE_MS;

  constructor(parts: ScanParts) {
    this.#parts = parts;
    this.#is_ignored = ignored_in(parts.place, parts.options.ignore);
  }

  async run(): Promise<Found[]> {
    const { place, snapshot, watchers } = this.#parts;
    await watchers?.catch_up();
    for (const top of place.has_outer_git ? ["", OUTER_GIT] : [""])
      await this.#visit(top, { is_first_visit: !snapshot.listing(top), is_unwatched: false, appeared_at: 0 });
    return this.#found;
  }

  async #visit(folder: string, from: Visit): Promise<void> {
    const { snapshot, watchers, is_full } = this.#parts;
    const visit = from.is_unwatched || watchers?.has(folder) ? from : { ...from, is_unwatched: true };
    const old = snapshot.listing(folder);
    const is_stale = is_full || !old || visit.is_unwatched || watchers?.has_changed(folder);
    const listing = (is_stale && (await this.#list(folder, old, visit))) || old;
    const children: [string, Entry][] = [];
    listing?.forEach((entry, name) => {
      if (entry.kind === "folder" && has_copy(entry)) children[name === ".git" ? "unshift" : "push"]([name, entry]);
    });
    // `.git` comes last, so that the project's own files are copied first if space is short.
    for (const [name, { ctime, ino }] of children.reverse()) {
      const was = old?.get(name);
      const is_first_visit =
        visit.is_first_visit || (was?.kind === "folder" && !snapshot.listing(child_of(folder, name)));
      const appeared_at = was?.ino === ino ? visit.appeared_at : Math.max(visit.appeared_at, ctime);
      await this.#visit(child_of(folder, name), { is_unwatched: visit.is_unwatched, is_first_visit, appeared_at });
    }
  }

  /** Undefined if the folder cannot be read, and then its last listing stands. */
  async #list(folder: string, old: Listing | undefined, visit: Visit): Promise<Listing | undefined> {
    const { place, snapshot, watchers, by_agent } = this.#parts;
    const absolute = place.absolute(folder);
    watchers?.listing(folder, absolute, visit.is_unwatched);
    const names = unless_failed(() => fs.readdirSync(for_system(`${absolute}/.`), "latin1"));
    if (!names) return undefined;
    const listing: Listing = new Map();
    let is_changed = !old;
    for (const name of names) {
      if (performance.now() > this.#slice_end) await this.#pause();
      const path = child_of(folder, name);
      const stats = unless_failed(() => fs.lstatSync(for_system(`${absolute}/${name}`), MAY_BE_MISSING));
      if (!stats || name === DRAFT || (name.endsWith(".lock") && LOCK.test(path))) continue;
      const before = old?.get(name);
      // A write through another hard link causes no event in this folder.
      if (stats.nlink > 1 && stats.isFile() && !OBJECT.test(path)) watchers?.mark(folder);
      const is_known = before && has_copy(before) && !before.racy && is_untouched(before, stats);
      const after = is_known ? before : await this.#read(path, stats, before);
      if (after) listing.set(name, after);
      if (!after || after === before) continue;
      is_changed = true;
      const is_new = !is_same(before, after);
      after.by_agent = is_new ? by_agent || undefined : before?.by_agent;
      if (!is_new || visit.is_first_visit) continue;
      const at = Math.max(stats.ctimeMs, visit.appeared_at);
      if (after.kind !== "folder" || !has_copy(after)) this.#forget_below(path, at);
      const born_at = (stats.isFile() && stats.nlink === 1 && stats.birthtimeMs) || undefined;
      this.#found.push({ path, before, after, at, born_at });
    }
    for (const [name, before] of old ?? []) {
      if (listing.has(name)) continue;
      is_changed = true;
      const at = unless_failed(() => fs.lstatSync(for_system(absolute)).ctimeMs) ?? Date.now();
      this.#forget_below(child_of(folder, name), at);
      this.#found.push({ path: child_of(folder, name), before, after: undefined, at });
    }
    if (is_changed) snapshot.set(folder, listing);
    return listing;
  }

  #forget_below(folder: string, at: number): void {
    const { snapshot, watchers } = this.#parts;
    const listing = snapshot.listing(folder);
    if (!listing) return;
    for (const [name, before] of listing) {
      const path = child_of(folder, name);
      this.#forget_below(path, at);
      this.#found.push({ path, before, after: undefined, at });
    }
    snapshot.set(folder, undefined);
    watchers?.drop(folder);
  }

  /** Undefined for a pipe, a socket, a device and private storage. Gives `before` itself if nothing is new. */
  async #read(path: string, stats: fs.Stats, before: Version): Promise<Version> {
    const { place } = this.#parts;
    const { ino, size, ctimeMs: ctime } = stats;
    // Most file systems take the time from a clock that ticks every few milliseconds. Some count whole seconds.
    const racy = Date.now() - ctime < (ctime % 1000 === 0 ? 2000 : 50) || undefined;
    const entry: Entry = { kind: "file", mode: stats.mode & 0o777, ino, size, ctime, racy };
    if (stats.isSymbolicLink()) {
      const content = unless_failed(() => fs.readlinkSync(for_system(place.absolute(path)), "latin1"));
      return { ...entry, kind: "link", mode: 0, content };
    }
    if (stats.isDirectory() && !place.hidden.has(path)) {
      const content = this.#may_enter(path, stats, before) ? "" : undefined;
      Object.assign(entry, { kind: "folder", mode: stats.mode & 0o7777, content, racy: undefined });
    } else if (!stats.isFile()) return undefined;
    else if (this.#may_copy(path, size, before)) Object.assign(entry, await this.#copy(path, stats, before));
    return before && !has_copy(before) && !has_copy(entry) && is_same(before, entry) ? before : entry;
  }

  /** A folder that is looked into stays so. Otherwise a new line in `.gitignore` would put it out of undo's reach. */
  #may_enter(path: string, stats: fs.Stats, before: Version): boolean {
    const { place, snapshot, options } = this.#parts;
    if (before?.kind === "folder" && has_copy(before)) return true;
    if (snapshot.size >= options.max_files) return false;
    if (!this.#is_ignored(path, true)) return true;
    if (before && is_untouched(before, stats)) return false;
    const folders = [place.absolute(path)];
    let count = 0;
    for (const folder of folders) {
      const list = () => fs.readdirSync(for_system(folder), { encoding: "latin1", withFileTypes: true });
      const entries = unless_failed(list) ?? [];
      count += entries.length;
      if (count > options.max_ignored_folder_files) return false;
      for (const entry of entries) if (entry.isDirectory()) folders.push(`${folder}/${entry.name}`);
    }
    return true;
  }

  #may_copy(path: string, size: number, before: Version): boolean {
    const { contents, options } = this.#parts;
    const fits = (share: number) => contents.bytes + size <= share * options.max_total_bytes;
    if (size > options.max_file_bytes && !OBJECT.test(path)) return false;
    if (before?.content !== undefined) return fits(ROOM.changed);
    return (
      (size <= options.max_ignored_file_bytes && fits(ROOM.ignored)) || (fits(ROOM.new) && !this.#is_ignored(path))
    );
  }

  async #copy(path: string, stats: fs.Stats, before: Version): Promise<Pick<Entry, "content" | "staged" | "trees">> {
    const { place, contents } = this.#parts;
    const fd = unless_failed(() => place.open(path));
    // After `chmod 000`, the last copy is still the best there is.
    if (fd === undefined)
      return before?.ino === stats.ino && before.size === stats.size ? { content: before.content } : {};
    try {
      let content = "";
      for (let left = stats.size; left > 0; left -= CHUNK_BYTES) {
        const length = unless_failed(() => fs.readSync(fd, chunk, 0, Math.min(left, CHUNK_BYTES), null));
        if (length === undefined) return {};
        content += contents.add(chunk.subarray(0, length), !OBJECT.test(path));
        if (left > CHUNK_BYTES) await this.#pause();
      }
      if (!INDEX.test(path)) return { content };
      const digests = content === before?.content ? before : digest_index(contents.read(content));
      return { content, staged: digests?.staged, trees: digests?.trees };
    } finally {
      fs.closeSync(fd);
    }
  }

  async #pause(): Promise<void> {
    await setImmediate();
    this.#parts.signal?.throwIfAborted();
    this.#slice_end = performance.now() + SLICE_MS;
  }
}

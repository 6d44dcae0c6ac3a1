import { deep_freeze, head_of, reference_to } from "@downcity/support";
import { is_object, unless_failed } from "@downcity/workspace/checks";
import { DowncityError, type StorageKey, type StorageScope } from "@downcity/workspace/protocol";
import { sha256_hex } from "../hash.ts";
import { blobs_key } from "../keys.ts";
import {
  attachment_paths,
  type BlobPlace,
  type Holder,
  has_blobs,
  type Path,
  places_in,
  value_at,
  with_value,
} from "./places.ts";

const MAX_INLINE_RESULT = 64 * 1024;
/** How much of each text of a stored result stays in the log. */
const PREVIEW_BYTES = 1000;

/**
 * The attachments and large results of one log. Each is a log of one record, named by its hash, and is durable before
 * the record that names it is appended. Nothing is kept in memory.
 */
export class Blobs {
  readonly #scope: StorageScope;
  readonly #id: string;

  constructor(scope: StorageScope, id: string) {
    this.#scope = scope;
    this.#id = id;
  }

  /** Stores the large values of a record or a message, and returns it with stand-ins in their places. */
  async store<T extends object>(record: T): Promise<T> {
    const { message, for_model, cut } = record as Holder;
    const written = new Set<string>();
    // What the model is shown of a result stays in the log.
    const own = await this.#store(record as Holder, cut !== undefined && "for_model", written);
    if (typeof message !== "object") return own as T;
    const stored = await this.#store(message, (cut ?? for_model) !== undefined && "output", written);
    return (stored === message ? own : { ...own, message: stored }) as T;
  }

  /** A record, a message or an event with its values back in their places. What had to be loaded is frozen. */
  async load<T>(item: T): Promise<T> {
    if (!has_blobs(item)) return item;
    let { blobs = [], ...whole } = item as Holder;
    // A result is stored after the images in it.
    for (const { path, id } of blobs.toReversed()) whole = with_value(whole, path, await this.read(id));
    if (whole.message) whole.message = await this.load(whole.message);
    return deep_freeze(whole) as T;
  }

  async load_all<T>(items: readonly T[]): Promise<T[]> {
    const loaded: T[] = [];
    for (const item of items) loaded.push(has_blobs(item) ? await this.load(item) : item);
    return loaded;
  }

  async read(id: string): Promise<unknown> {
    const value = await this.find(id);
    if (value !== undefined) return value;
    const fault = `An attachment or a result of session "${this.#id}" is missing or damaged: ${this.#key(id).join("/")}.`;
    throw new DowncityError("STORAGE_CORRUPT", `${fault} Restore it from a backup.`);
  }

  /** Undefined if it is missing or damaged. */
  async find(id: string): Promise<unknown> {
    const [line = ""] = (await this.#scope.read(this.#key(id)))?.records ?? [];
    return unless_failed(() => JSON.parse(line));
  }

  /** Keeps something that was made from a stored value, such as a scaled image. It goes when the others do. */
  keep(id: string, value: unknown): Promise<void> {
    return this.#scope.replace(this.#key(id), [JSON.stringify(value)]);
  }

  /**
   * Copies the stored values that a fork's records name, one at a time, so that either session can be removed alone.
   */
  async adopt<T extends object>(records: readonly T[], source: Blobs): Promise<T[]> {
    const ids = new Set(records.flatMap((record) => places_in(record as Holder).map(({ id }) => id)));
    for (const id of ids) {
      const page = await source.#scope.read(source.#key(id));
      if (page) await this.#scope.replace(this.#key(id), page.records);
    }
    const adopted: T[] = [];
    for (const record of records) adopted.push(has_blobs(record) ? record : await this.store(record));
    return adopted;
  }

  /** Call it after the log is removed, so that no record is left without its values. */
  async remove(): Promise<void> {
    for (const { name } of await this.#scope.list(blobs_key(this.#id))) await this.#scope.remove(this.#key(name));
  }

  #key(id: string): StorageKey {
    return [...blobs_key(this.#id), id];
  }

  async #store(holder: Holder, result_key: string | false, written: Set<string>): Promise<Holder> {
    const blobs: BlobPlace[] = [];
    let stored = holder;
    const move = async (path: Path, line: string, stand_in: (id: string) => unknown) => {
      const id = (await sha256_hex(line)).slice(0, 32);
      if (!written.has(id)) await this.#scope.replace(this.#key(id), [line]);
      written.add(id);
      blobs.push({ path, id, bytes: line.length });
      stored = with_value(stored, path, stand_in(id));
    };
    for (const path of attachment_paths(holder)) {
      const data = value_at(holder, path) as string;
      await move(path, JSON.stringify(data), (id) => reference_to(id, data));
    }
    const result = result_key ? stored[result_key] : undefined;
    const line = JSON.stringify(result) ?? "";
    if (result_key && line.length > MAX_INLINE_RESULT) await move([result_key], line, () => start_of(result, line));
    return blobs.length > 0 ? { ...stored, blobs } : holder;
  }
}

/** The stand-in for a large result: the start of its text, or for an object its small fields, such as an exit code. */
function start_of(result: unknown, line: string): unknown {
  const head = (text: string) => head_of(text, PREVIEW_BYTES);
  if (!is_object(result)) return head(typeof result === "string" ? result : line);
  const fields = Object.entries(result).filter(([key, value]) => key.length < 100 && Object(value) !== value);
  return Object.fromEntries(
    fields.slice(0, 20).map(([key, value]) => [key, typeof value === "string" ? head(value) : value]),
  );
}

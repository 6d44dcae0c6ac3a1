import { hash } from "node:crypto";
import { deflateRawSync, inflateRawSync } from "node:zlib";
import { MIB } from "../options.ts";
import type { Version } from "../tree/entry.ts";
import type { Database } from "./database.ts";

export const CHUNK_BYTES = MIB;
/** 162 bits of a SHA-256. */
const ID_LENGTH = 27;

const ids_in = (content: string) => content.match(new RegExp(`.{${ID_LENGTH}}`, "g")) ?? [];

/** The copies of files. A `content` is the ids of a file's chunks, joined, and each chunk is stored once. */
export class Contents {
  /** The size of the whole store. */
  bytes = 0;
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  measure(): void {
    const database = this.#database;
    this.bytes = (database.pragma("page_count") - database.pragma("freelist_count")) * database.pragma("page_size");
  }

  /** Stores one chunk, and returns its id. */
  add(bytes: Uint8Array, deflate = true): string {
    const id = hash("sha256", bytes, "base64url").slice(0, ID_LENGTH);
    if (this.#database.get("SELECT 1 FROM chunks WHERE id = ?", id)) return id;
    const data = deflate ? deflateRawSync(bytes, { level: 1 }) : bytes;
    this.#database.run("INSERT INTO chunks VALUES (?, ?, ?)", id, Number(deflate), data);
    this.bytes += data.length;
    return id;
  }

  write(bytes: Uint8Array): string {
    let content = "";
    for (let at = 0; at < bytes.length; at += CHUNK_BYTES) content += this.add(bytes.subarray(at, at + CHUNK_BYTES));
    return content;
  }

  *chunks(content: string): Generator<Uint8Array> {
    type Row = { is_deflated: number; data: Uint8Array };
    for (const id of ids_in(content)) {
      const row = this.#database.get<Row>("SELECT is_deflated, data FROM chunks WHERE id = ?", id);
      if (!row) throw new Error("its copy is missing");
      yield row.is_deflated ? inflateRawSync(row.data) : row.data;
    }
  }

  read(content: string): Buffer {
    return Buffer.concat([...this.chunks(content)]);
  }

  /** A file's text, with one character for each byte. It is empty for anything else, and where there is no copy. */
  text_of(version: Version): string {
    return version?.kind === "file" ? this.read(version.content ?? "").toString("latin1") : "";
  }

  /** Deletes every chunk that none of these needs. */
  keep_only(contents: Iterable<string>): void {
    const needed = new Set<string>(Iterator.from(contents).flatMap(ids_in));
    for (const { id } of this.#database.all<{ id: string }>("SELECT id FROM chunks"))
      if (!needed.has(id)) this.#database.run("DELETE FROM chunks WHERE id = ?", id);
    this.measure();
  }
}

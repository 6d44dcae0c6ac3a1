import { unless_failed } from "@downcity/workspace/checks";
import { DowncityError, type StorageScope } from "@downcity/workspace/protocol";
import { Blobs } from "./blobs/blobs.ts";
import { has_blobs } from "./blobs/places.ts";
import { session_key } from "./keys.ts";

/** Few, as the records of an older format hold their attachments. */
const PAGE_RECORDS = 100;

/** A log's lines with their stored values back in them, loaded one at a time. A damaged line is passed on as it is. */
export async function* export_log(scope: StorageScope, id: string, archived = false): AsyncGenerator<string> {
  for (let offset = 0; ; ) {
    const page = await scope.read(session_key(id, archived), { offset, limit: PAGE_RECORDS });
    if (!page) {
      const message = `Session "${id}" was moved or removed while it was being exported. Export it again.`;
      throw new DowncityError("SESSION_NOT_FOUND", message);
    }
    yield* whole_lines(new Blobs(scope, id), page.records);
    if (page.records.length < PAGE_RECORDS) return;
    offset = page.offset;
  }
}

export async function* whole_lines(blobs: Blobs, lines: readonly string[]): AsyncGenerator<string> {
  for (const line of lines) {
    const record: unknown = line.includes('"blobs":') && unless_failed(() => JSON.parse(line));
    yield record && has_blobs(record) ? JSON.stringify(await blobs.load(record)) : line;
  }
}

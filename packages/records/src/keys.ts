import type { StorageKey } from "@downcity/workspace/protocol";

export const SUFFIX = ".jsonl";
export const RUNNING = ["running"];
export const TITLES = ["titles"];

export const folder_key = (archived = false): StorageKey => [archived ? "archived-sessions" : "sessions"];
export const session_key = (id: string, archived = false): StorageKey => [...folder_key(archived), id + SUFFIX];
/** With shared storage: commands for the session's writer from other hosts. */
export const inbox_key = (id: string): StorageKey => ["inbox", id + SUFFIX];
/** With shared storage: exists while the session may have unfinished work. */
export const running_key = (id: string): StorageKey => [...RUNNING, id];
/** A copy of a session's title for listings, where the first records of its log do not give it. */
export const title_key = (id: string): StorageKey => [...TITLES, id];
/** The folder of a session's attachments and large results. It stays in place when the session is archived. */
export const blobs_key = (id: string): StorageKey => ["blobs", id];

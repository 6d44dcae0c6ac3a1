import type { StorageKey } from "@downcity/workspace/protocol";
import { mark_in } from "./owners.ts";

export const SUFFIX = ".jsonl";
export const RUNNING = ["running"];

/** What a listing reads is kept apart for each user, so that its cost does not depend on the others. */
const of_user = (mark: string | undefined, folder: string): StorageKey => (mark ? ["users", mark, folder] : [folder]);

export const folder_key = (archived = false, mark?: string) =>
  of_user(mark, archived ? "archived-sessions" : "sessions");
export const session_key = (id: string, archived = false) => [...folder_key(archived, mark_in(id)), id + SUFFIX];
export const titles_key = (mark?: string) => of_user(mark, "titles");
/** With shared storage: commands for the session's writer from other hosts. */
export const inbox_key = (id: string): StorageKey => ["inbox", id + SUFFIX];
/** With shared storage: exists while the session may have unfinished work. */
export const running_key = (id: string): StorageKey => [...RUNNING, id];
export const waiting_folder = (mark?: string) => of_user(mark, "waiting");
/** Exists while the session has an approval or a question that waits, so that such sessions are found without a search. */
export const waiting_key = (id: string): StorageKey => [...waiting_folder(mark_in(id)), id];
/** A copy of a session's title for listings, where the first records of its log do not give it. */
export const title_key = (id: string): StorageKey => [...titles_key(mark_in(id)), id];
/** The folder of a session's attachments and large results. It stays in place when the session is archived. */
export const blobs_key = (id: string): StorageKey => ["blobs", id];

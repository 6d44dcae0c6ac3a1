// What the user has written and attached in each conversation, until the server has it. It outlives a reload of the tab.
import type { ErrorInfo, UserPart } from "@downcity/agent/client";
import { del, delMany, get, keys, set } from "idb-keyval";
import { error_of } from "../state/errors.ts";
import { kept, put, Store, useStore } from "../state/store.ts";
import { type AttachedPart, check_attachment, read_attachment } from "./attachment.tsx";

/** A tab that is closed leaves its attachments behind. */
const KEEP_MS = 7 * 24 * 3600_000;

export interface DraftFile {
  key: string;
  name: string;
  size: number;
}

export interface Unsent {
  /** Kept until the message is edited, so that sending it again is harmless if only the answer was lost. */
  id?: string | undefined;
  text: string;
  files: DraftFile[];
}

interface Draft extends Unsent {
  /** On their way to the server, oldest first. */
  sending: Unsent[];
}

const EMPTY: Draft = { text: "", files: [], sending: [] };
const drafts = kept<Record<string, Draft>>("sessionStorage", "unsent", {});
const failures = new Store<Record<string, ErrorInfo>>({});
const queues = new Map<string, Promise<void>>();
/** By `DraftFile.key`. They are too large for sessionStorage, so the lasting copy is in IndexedDB. */
const contents = new Map<string, Promise<AttachedPart>>();

const new_id = () => `${Date.now()}-${crypto.getRandomValues(new Uint32Array(3)).join("-")}`;
const draft_at = (key: string) => drafts.get()[key] ?? EMPTY;

function change(key: string, edit: (draft: Draft) => Partial<Draft>): void {
  const draft = { ...draft_at(key), ...edit(draft_at(key)) };
  put(drafts, key, draft.text || draft.files.length + draft.sending.length > 0 ? draft : undefined);
}

/** Puts the messages that are on their way back into the box, before what was typed since. */
function take_back(key: string): void {
  change(key, ({ sending, ...typed }) => {
    const all = [...sending, typed].filter(({ text, files }) => text || files.length > 0);
    const text = all.flatMap((each) => each.text || []).join("\n\n");
    return {
      id: all.length === 1 ? all[0]?.id : undefined,
      text,
      files: all.flatMap(({ files }) => files),
      sending: [],
    };
  });
}

export function content_of({ key, name }: DraftFile): Promise<AttachedPart> {
  const gone = () => Promise.reject(new Error(`The browser no longer has ${name}. Remove it, and attach it again.`));
  const content = contents.get(key) ?? get<AttachedPart>(key).then((part) => part ?? gone());
  contents.set(key, content);
  return content;
}

function forget({ key }: DraftFile): void {
  contents.delete(key);
  del(key).catch(console.warn);
}

export async function query_of({ text, files }: Unsent): Promise<UserPart[]> {
  const parts = await Promise.all(files.map(content_of));
  const words: UserPart[] = text.trim() ? [{ type: "text", text: text.trimEnd() }] : [];
  return [...words, ...parts.map(({ name, ...part }) => (part.type === "file" ? { ...part, name } : part))];
}

export function useDraft(key: string) {
  return {
    ...(useStore(drafts)[key] ?? EMPTY),
    /** Why the last message came back. */
    error: useStore(failures)[key],

    write: (text: string) => change(key, () => ({ text, id: undefined })),
    write_if_empty: (text: string) => change(key, (draft) => ({ text: draft.text || text })),

    /** Throws if the file cannot be sent. */
    attach(file: File): void {
      check_attachment(file, draft_at(key).files);
      const entry = { key: new_id(), name: file.name, size: file.size };
      const content = read_attachment(file);
      contents.set(entry.key, content);
      content.then((part) => (contents.has(entry.key) ? set(entry.key, part) : undefined)).catch(console.warn);
      change(key, ({ files }) => ({ files: [...files, entry], id: undefined }));
    },

    detach(file: DraftFile): void {
      change(key, ({ files }) => ({ files: files.filter((each) => each.key !== file.key), id: undefined }));
      forget(file);
    },

    /**
     * Empties the box, and delivers what it held once the earlier messages have arrived. If that fails, the box gets it
     * back. `deliver` resolves to false if it had no use for the attachments, which then stay.
     */
    send(deliver: (message: Unsent & { id: string }) => Promise<boolean>): void {
      const { id = new_id(), text, files } = draft_at(key);
      const message = { id, text, files };
      put(failures, key, undefined);
      change(key, ({ sending }) => ({ ...EMPTY, id: undefined, sending: [...sending, message] }));
      const attempt = async () => {
        if (!draft_at(key).sending.includes(message)) return;
        try {
          const unused = (await deliver(message)) ? [] : files;
          change(key, (now) => ({ sending: now.sending.slice(1), files: [...unused, ...now.files] }));
          if (unused !== files) files.forEach(forget);
        } catch (thrown) {
          take_back(key);
          put(failures, key, error_of(thrown));
        }
      };
      queues.set(key, (queues.get(key) ?? Promise.resolve()).then(attempt));
    },
  };
}

for (const key of Object.keys(drafts.get())) take_back(key);
keys<string>()
  .then((all) => delMany(all.filter((key) => Number.parseInt(key, 10) < Date.now() - KEEP_MS)))
  .catch(console.warn);

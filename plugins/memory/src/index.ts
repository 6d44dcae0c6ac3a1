import { DowncityError, define_plugin, plain_text } from "@downcity/plugin-api";
import { z } from "zod";
import { NoteStore } from "./note-store.ts";

const id = z.string().describe("A note's id.");
const limit = z.int().min(1).max(100).default(10);

/**
 * Gives the model `memory_save { text, id? }`, `memory_search { query, limit? }`, `memory_list { limit?, offset? }` and
 * `memory_forget { id }`. Saving with an `id` rewrites that note. The instruction says when to use notes, and holds
 * none itself. A search gives the best match first, and a list gives the newest first, with the `total`.
 *
 * Notes are kept through the storage provider, so every session and process sees them. Search ignores case, accents and
 * full-width forms, and matches prefixes, small misspellings and the parts of `camelCase` names. Chinese, Japanese and
 * Korean are matched by words and by pairs of characters. Each process builds the index in memory at its first search.
 *
 * To isolate it, allow `instruction`.
 */
export default define_plugin({
  name: "memory",
  description: "Keeps notes that last from one session to the next.",
  grants: ["instruction"],
  options: z.strictObject({
    max_notes: z.int().positive().default(50_000),
    /** In characters. */
    max_note_length: z.int().positive().default(4000),
  }),

  enter_workspace: ({ storage }) => new NoteStore(storage),

  // No note goes in here: each new one would cost every session its prompt cache.
  instruction: ({ plugin_name }) =>
    `# Memory
You have notes from earlier sessions in this project. Use ${plugin_name}_search when a task may depend on earlier \
decisions or on the user's preferences. Use ${plugin_name}_save for what will still matter later and cannot be read \
from the project: one fact to a note, and never a secret. Correct or forget a note that proves wrong.`,

  actions: {
    save: {
      description: "Save a note for later sessions, or rewrite one.",
      input: z.object({
        text: z.string().trim().min(1).describe("Make it clear to a reader who has not seen this conversation."),
        id: id.optional().describe("The note to rewrite. Leave it out for a new note."),
      }),
      display: { title: "Remember: {text}" },
      for_model: (note: { id: string }) => `Saved as ${note.id}.`,
      async execute({ text, id }, { state: store, options }) {
        if (text.length > options.max_note_length) {
          const message = `The note has ${text.length} characters, over max_note_length (${options.max_note_length}).`;
          throw new DowncityError("MEMORY_LIMIT", `${message} Shorten it, or split it.`);
        }
        if (id) return store.rewrite(id, text);
        if ((await store.count()) >= options.max_notes) {
          throw new DowncityError("MEMORY_LIMIT", `There are max_notes (${options.max_notes}) already. Forget some.`);
        }
        return store.add(text);
      },
    },

    search: {
      description: "Find notes by keywords, best match first.",
      input: z.object({ query: z.string().min(1).max(1000), limit }),
      display: { kind: "search", title: "Search notes for {query}" },
      read_only: true,
      for_model: plain_text,
      execute: async ({ query, limit }, { state: store }) => ({ notes: await store.search(query, limit) }),
    },

    list: {
      description: "List notes, most recently saved first.",
      input: z.object({ limit, offset: z.int().nonnegative().default(0) }),
      display: { title: "List notes" },
      read_only: true,
      for_model: plain_text,
      async execute({ limit, offset }, { state: store }) {
        const notes = await store.newest_first();
        return { total: notes.length, notes: notes.slice(offset, offset + limit) };
      },
    },

    forget: {
      description: "Delete a note.",
      input: z.object({ id }),
      display: { title: "Forget note {id}" },
      for_model: plain_text,
      execute: async ({ id }, { state: store }) => ({ forgotten: await store.remove(id) }),
    },
  },
});

import { define_plugin } from "@downcity/plugin-api";
import { z } from "zod";

export default define_plugin({
  name: "notes",
  description: "Keeps notes about a project.",
  options: z.object({ limit: z.number().default(100) }),
  actions: {
    add: {
      description: "Save a note.",
      input: z.object({ text: z.string() }),
      async execute({ text }, { storage, options }) {
        const notes = await storage.update<string[]>("notes", (old = []) => [...old, text].slice(-options.limit));
        return `Saved as note ${notes.length}.`;
      },
    },
    list: {
      description: "List the notes, oldest first.",
      read_only: true,
      execute: async (_input, { storage }) => (await storage.get<string[]>("notes")) ?? [],
    },
  },
});

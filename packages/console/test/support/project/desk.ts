// One use of each thing that a plugin can put before the user.
import { define_plugin } from "@downcity/plugin-api";
import { z } from "zod";

const order = z.object({
  name: z.string().describe("Who it is for."),
  count: z.int().min(1),
  size: z.enum(["small", "large"]),
  wrapped: z.boolean(),
  tags: z.array(z.string()).optional(),
});

export default define_plugin({
  name: "desk",
  commands: {
    order: {
      description: "Asks for an order.",
      run: async (_, { ask }) => ({ text: JSON.stringify(await ask({ message: "What will it be?", schema: order })) }),
    },
    post: {
      description: "Shows text.",
      argument_hint: "<place> [text]",
      async run(args, { show }) {
        const [, place, markdown] = /^(\S*)\s*(.*)$/s.exec(args);
        await show({ id: place, place, markdown });
      },
    },
    rename: { description: "Sets the title.", run: (title, { session }) => session.set({ title }) },
  },
  actions: {
    patch: {
      description: "Changes a page, and publishes it.",
      approval: true,
      input: z.object({ page: z.string(), changes: z.array(z.any()), publish: z.string() }),
      display: { kind: "edit", title: "Page {page}", fields: { changes: "edits", publish: "command" } },
      execute: () => "Patched.",
    },
    delegate: {
      description: "Has a child session do a task.",
      input: z.object({ title: z.string(), task: z.string() }),
      display: { title: "{title}" },
      repeatable: true,
      async execute({ title, task }, { sessions, session, call_id }) {
        const child = await sessions.create({ id: `${session.id}-${call_id}`, parent: session, title });
        return (await (await child.prompt({ query: task, id: "task" })).finished).text;
      },
    },
  },
});

import { define_plugin, type UserContext } from "@downcity/plugin-api";
import { z } from "zod";

const item = z.object({ text: z.string().trim().min(1).max(200), status: z.enum(["open", "doing", "done"]) });
type Item = z.output<typeof item>;

const KEY = "items";
const MAX_ITEMS = 50;

/**
 * Gives the model `todo_write { items }`, which replaces the session's list of up to 50 items, each `open`, `doing` or
 * `done`. A fork gets the list as it stood, and it is removed with its session. After a compaction or a clearing, the
 * model is reminded of a list that still has open items.
 */
export default define_plugin({
  name: "todo",
  description: "Keeps a todo list for each session.",
  grants: ["commands", "before_step"],

  actions: {
    write: {
      description: "Replace your todo list, which the user sees. Keep one current for work of 3+ steps.",
      input: z.object({ items: z.array(item).max(MAX_ITEMS) }),
      display: { kind: "other", title: "Update the todo list" },
      // It changes only the session.
      read_only: true,
      repeatable: true,
      async execute({ items }, context) {
        await keep(items, context);
        return `${items.filter(is_open).length} of ${items.length} left.`;
      },
    },
  },

  commands: {
    todo: {
      description: "Show the todo list, or clear it.",
      argument_hint: "[clear]",
      async run(args, context) {
        if (args === "clear") await keep([], context);
        else if (args) return { text: "Give no argument, or `clear`." };
        return { text: as_markdown(await items_of(context)) || "The todo list is empty." };
      },
    },
  },

  // After a compaction or a clearing, the call that wrote the list is gone from what the model sees.
  async before_step(request, context) {
    const items = await items_of(context);
    if (!items.some(is_open)) return;
    const is_seen = request.messages
      .slice(request.cleared)
      .some((message) => message.role === "tool" && message.name === `${context.plugin_name}_write`);
    if (!is_seen) return { reminder: `Your todo list:\n${as_markdown(items)}` };
  },
});

const is_open = ({ status }: Item) => status !== "done";

async function items_of({ session_storage }: UserContext): Promise<Item[]> {
  return (await session_storage.get<Item[]>(KEY)) ?? [];
}

async function keep(items: Item[], { session_storage, show }: UserContext): Promise<void> {
  await session_storage.set(KEY, items);
  await show({ place: "panel", markdown: as_markdown(items) });
}

function as_markdown(items: Item[]): string {
  const line = ({ text, status }: Item) =>
    `- [${status === "done" ? "x" : " "}] ${text.replace(/\s+/g, " ")}${status === "doing" ? " (in progress)" : ""}`;
  return items.map(line).join("\n");
}

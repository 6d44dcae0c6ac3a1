// A command, a question and a panel. `/check` adds an item to a list that belongs to the session, and the model ticks it off.
import { define_plugin, type UserContext } from "@downcity/plugin-api";
import { z } from "zod";

interface Item {
  text: string;
  priority: "now" | "later";
  done: boolean;
}

async function change(context: UserContext, edit: (items: Item[]) => Item[]): Promise<void> {
  const items = await context.session_storage.update<Item[]>("items", (old = []) => edit(old));
  const lines = items.map(({ text, priority, done }) => `- [${done ? "x" : " "}] ${text} (${priority})`);
  const open = items.filter(({ done }) => !done).length;
  await context.show({ place: "panel", markdown: `### Checklist\n${lines.join("\n")}` });
  await context.show({ place: "status", markdown: open > 0 ? `${open} open` : "" });
}

export default define_plugin({
  name: "checklist",
  grants: ["commands"],
  commands: {
    check: {
      description: "Adds an item to the checklist.",
      argument_hint: "[item]",
      async run(args, context) {
        const text = args || (await context.ask({ message: "What is to be done?" }));
        const priority = await context.ask({ message: `When should "${text}" be done?`, choices: ["now", "later"] });
        await change(context, (items) => [...items, { text, priority, done: false }]);
        return priority === "now" ? { prompt: `Do this, and tick it off: ${text}` } : { text: `Added: ${text}` };
      },
    },
  },
  actions: {
    tick: {
      description: "Ticks an item off the checklist, once the user agrees that it is done.",
      input: z.object({ text: z.string() }),
      display: { title: "Tick off {text}" },
      repeatable: true,
      async execute({ text }, context) {
        const schema = z.object({ done: z.boolean(), comment: z.string().optional() });
        const answer = await context.ask({ message: `Is "${text}" done?`, schema });
        const tick = (item: Item) => (item.text === text ? { ...item, done: answer.done } : item);
        await change(context, (items) => items.map(tick));
        return answer;
      },
    },
  },
});

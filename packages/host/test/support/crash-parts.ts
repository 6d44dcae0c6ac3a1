// What the process that is killed, and the one that carries on after it, both have.
import { define_plugin } from "@downcity/plugin-api";

/** Asks, and keeps the answer under the question. A different answer to the same question would be kept beside it. */
async function ask(message, { ask, session_storage }) {
  const value = await ask({ message });
  await session_storage.update(message, (values = []) => [...new Set([...values, value])]);
  return value;
}

export const asker = define_plugin({
  name: "asker",
  actions: {
    ask: { description: "", repeatable: true, execute: (_, context) => ask(context.call_id, context) },
    task: {
      description: "",
      repeatable: true,
      async execute(_, { sessions, session, call_id }) {
        const child = await sessions.create({ id: call_id, parent: session });
        return (await (await child.prompt({ query: "child", id: call_id })).finished).text;
      },
    },
  },
  commands: {
    ask: { description: "", run: async (message, context) => ({ text: await ask(message, context) }) },
    kept: {
      description: "",
      run: async (key, { session_storage }) => ({ text: JSON.stringify((await session_storage.get(key)) ?? []) }),
    },
  },
});

import { define_plugin, type UserContext } from "@downcity/plugin-api";
import { z } from "zod";

/** The session's own limit, or else the option. A tool can also be called outside any session. */
async function limit_of(context: UserContext<{ max_words: number }>): Promise<number> {
  const chosen = context.session && (await context.session_storage.get<number>("max_words"));
  return chosen ?? context.options.max_words;
}

export default define_plugin({
  name: "my-plugin",
  description: "Keeps documents short.",

  // What it must be allowed, when a user runs it in an isolate.
  grants: ["files:read", "before_step", "commands"],

  // From the config's `options`, or from calling the plugin: plugin({ max_words: 200 }).
  options: z.strictObject({ max_words: z.number().int().positive().default(1000) }),

  // Runs once in each Workspace. The result is `state` there, and lasts until the Agent leaves.
  enter_workspace: () => ({ counts: new Map<string, number>() }),

  actions: {
    // The model sees this as the tool my-plugin_count.
    count: {
      description: "Count the words in a file of the project.",
      input: z.object({ file_path: z.string() }),
      read_only: true,
      // For other plugins' guards, and for the front ends.
      paths: ({ file_path }) => [file_path],
      display: { title: "Count the words in {file_path}", fields: { file_path: "path" } },
      async execute({ file_path }, context) {
        const words = (await context.files.read_text(file_path)).match(/\S+/g)?.length ?? 0;
        context.state.counts.set(file_path, words);
        return { words, too_long: words > (await limit_of(context)) };
      },
    },
  },

  commands: {
    // The user types /max-words 300, in any front end.
    "max-words": {
      description: "Set the word limit for this session.",
      argument_hint: "[number]",
      async run(args, { ask, session_storage, show }) {
        const typed = args || (await ask({ message: "How many words may a file have?" }));
        const limit = Number(typed);
        if (!Number.isInteger(limit) || limit < 1) return { text: `"${typed}" is no limit. Try /max-words 300.` };
        // It belongs to the session: it outlasts a restart, and a fork takes it along.
        await session_storage.set("max_words", limit);
        await show({ place: "status", markdown: `At most ${limit} words` });
        return { text: `The limit is now ${limit} words.` };
      },
    },
  },

  // A hook: it runs before each request to the model.
  async before_step(_request, context) {
    const limit = await limit_of(context);
    const too_long = [...context.state.counts].filter(([, words]) => words > limit).map(([path]) => path);
    if (too_long.length === 0) return;
    return { reminder: `These files have over ${limit} words: ${too_long.join(", ")}` };
  },
});

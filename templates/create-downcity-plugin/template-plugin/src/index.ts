import { define_plugin } from "@downcity/plugin-api";
import { z } from "zod";

export default define_plugin({
  name: "my-plugin",
  description: "Keeps documents short.",

  // From the config's `options`, or from calling the plugin: plugin({ max_words: 200 }).
  options: z.strictObject({ max_words: z.number().int().positive().default(1000) }),

  // Runs once in each Workspace. The result is `state` there, and lasts until the Agent leaves.
  enter_workspace: () => ({ too_long: new Set<string>() }),

  actions: {
    // The model sees this as the tool my-plugin_count.
    count: {
      description: "Count the words in a file of the project.",
      input: z.object({ file_path: z.string() }),
      read_only: true,
      async execute({ file_path }, { files, options, state }) {
        const words = (await files.read_text(file_path)).match(/\S+/g)?.length ?? 0;
        const too_long = words > options.max_words;
        if (too_long) state.too_long.add(file_path);
        else state.too_long.delete(file_path);
        return { words, too_long };
      },
    },
  },

  // A hook: it runs before each request to the model.
  before_step(_request, { options, state }) {
    if (state.too_long.size === 0) return;
    return { reminder: `These files have over ${options.max_words} words: ${[...state.too_long].join(", ")}` };
  },
});

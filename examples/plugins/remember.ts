// Builds on another plugin: `/remember` saves a note with the memory plugin, which the Agent must have too.
import { define_plugin } from "@downcity/plugin-api";

export default define_plugin({
  name: "remember",
  requires: ["memory"],
  grants: ["commands", "call_tool"],
  commands: {
    remember: {
      description: "Saves a note for later sessions.",
      argument_hint: "[note]",
      async run(args, { ask, call_tool }) {
        const text = args || (await ask({ message: "What is to be remembered?" }));
        await call_tool({ name: "memory_save", input: { text } });
        return { text: "Saved." };
      },
    },
  },
});

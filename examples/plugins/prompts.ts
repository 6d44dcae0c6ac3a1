// Makes a command of each Markdown file in `prompts/`. Its first line describes it, and $ARGUMENTS stands for what follows the name.
import { type Commands, define_plugin } from "@downcity/plugin-api";

export default define_plugin({
  name: "prompts",
  grants: ["commands", "files:read"],
  async commands({ files }) {
    const commands: Commands = {};
    for (const path of await files.find("prompts/*.md")) {
      const name = /^prompts\/([\w-]{1,64})\.md$/.exec(path)?.[1];
      if (!name) continue;
      const template = (await files.read_text(path)).replaceAll("\r\n", "\n").trim();
      commands[name] = {
        description: template.split("\n", 1).join().replace(/^#+ */, ""),
        argument_hint: template.includes("$ARGUMENTS") ? "[arguments]" : undefined,
        run: (args) => ({ prompt: template.split("$ARGUMENTS").join(args) }),
      };
    }
    return commands;
  },
});

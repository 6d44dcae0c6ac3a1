// Waives the approval of the tools that you list. Another plugin's "ask" or "deny" still stands.
import { define_plugin } from "@downcity/plugin-api";
import { z } from "zod";

export default define_plugin({
  name: "auto_approve",
  grants: ["tool_hooks", "approve"],
  options: z.object({
    tools: z.array(z.string()),
    /** If set, only calls whose paths all lie in this folder. */
    folder: z.string().optional(),
  }),
  before_tool({ name, paths }, { options: { tools, folder } }) {
    const is_inside = !folder || (paths.length > 0 && paths.every((path) => path.startsWith(`${folder}/`)));
    if (tools.includes(name) && is_inside) return "approve";
  },
});

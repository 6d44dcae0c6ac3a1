// A summary of its own for compaction: the user's words as they were, and a short handover note from a cheap model.
import { define_plugin, text_of } from "@downcity/plugin-api";
import { z } from "zod";

const NOTE = z.object({ done: z.array(z.string()), next: z.array(z.string()) });
const list = (items: string[]) => items.map((item) => `- ${item}`).join("\n");

export default define_plugin({
  name: "handover",
  grants: ["before_compact", "generate"],
  /** One of the Agent's `models`. By default the session's. */
  options: z.object({ model: z.string().optional() }),
  async before_compact({ messages, earlier_summary = "" }, { generate, options, session_storage }) {
    const said = (role: string) =>
      messages.flatMap((message) => (message.role !== "tool" && message.role === role ? text_of(message.content) : []));
    const { output } = await generate({
      instruction: "From an agent's replies, list what it has done and what it has yet to do.",
      prompt: [earlier_summary, ...said("assistant"), "(End of the replies.)"].join("\n\n"),
      output: NOTE,
      model: options.model,
    });
    const asked = await session_storage.update<string[]>("asked", (old = []) => [
      ...new Set([...old, ...said("user")]),
    ]);
    return { summary: `The user asked:\n${list(asked)}\n\nDone:\n${list(output.done)}\n\nNext:\n${list(output.next)}` };
  },
});

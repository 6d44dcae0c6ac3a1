// Gives a session a title after its first turn, with one call of a cheap model.
import { define_plugin, text_of } from "@downcity/plugin-api";
import { z } from "zod";

export default define_plugin({
  name: "name_session",
  grants: ["after_turn", "generate", "session:read", "session:set"],
  /** One of the Agent's `models`. By default the session's. */
  options: z.object({ model: z.string().optional() }),
  async after_turn({ success, text }, { session, session_storage, parent_session_id, generate, options }) {
    if (!success || parent_session_id || (await session_storage.get("named"))) return;
    const first = (await session.messages()).find((message) => message.role === "user");
    const { output } = await generate({
      instruction: "Give this conversation a title of at most six words.",
      prompt: `User: ${text_of(first?.content ?? "").slice(0, 2000)}\n\nAgent: ${text.slice(0, 2000)}`,
      output: z.object({ title: z.string().min(1) }),
      model: options.model,
    });
    await session.set({ title: output.title });
    await session_storage.set("named", true);
  },
});

// Chooses the model for each step: a strong one to plan and to deal with a failure, and a cheap one otherwise.
import { define_plugin } from "@downcity/plugin-api";
import { z } from "zod";

export default define_plugin({
  name: "router",
  grants: ["before_step"],
  /** Names of the Agent's `models`. */
  options: z.object({ strong: z.string(), cheap: z.string() }),
  before_step({ messages }, { options }) {
    const news = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
    const is_routine = news.every((message) => message.role === "tool" && !message.error);
    return { model: is_routine ? options.cheap : options.strong };
  },
});

// Leaves old tool results out of requests. They stay in the session, and the model can read one again.
import { define_plugin } from "@downcity/plugin-api";
import { type LanguageModelMiddleware, wrapLanguageModel } from "ai";
import { z } from "zod";

function prune(keep: number): LanguageModelMiddleware {
  return {
    async transformParams({ params }) {
      const steps = params.prompt.filter((message) => message.role === "tool");
      // Results go in batches, since each change to the history costs the provider's prompt cache.
      const old = new Set(steps.slice(0, Math.max(0, Math.floor(steps.length / keep) - 1) * keep));
      const prompt = params.prompt.map((message) => {
        if (message.role !== "tool" || !old.has(message)) return message;
        const content = message.content.map((part) => {
          if (part.type !== "tool-result") return part;
          const value = `Left out. To see it, call read_result with ${JSON.stringify({ call_id: part.toolCallId, offset: 0 })}.`;
          return { ...part, output: { type: "text" as const, value } };
        });
        return { ...message, content };
      });
      return { ...params, prompt };
    },
  };
}

export default define_plugin({
  name: "prune",
  grants: ["wrap_model"],
  /** The results of at least this many of the latest steps stay. */
  options: z.object({ keep: z.number().int().positive().default(10) }),
  wrap_model: (model, { options }) => wrapLanguageModel({ model, middleware: prune(options.keep) }),
});

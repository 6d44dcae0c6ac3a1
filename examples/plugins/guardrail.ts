// Holds back each block of the model's text until it is whole, and replaces one that matches. It is AI SDK middleware.
import { define_plugin } from "@downcity/plugin-api";
import { type LanguageModelMiddleware, wrapLanguageModel } from "ai";
import { z } from "zod";

function guard(blocked: RegExp): LanguageModelMiddleware {
  return {
    async wrapStream({ doStream }) {
      const result = await doStream();
      const held = new Map<string, string>();
      const stream = result.stream.pipeThrough(
        new TransformStream({
          transform(part, out) {
            if (part.type === "text-delta") return void held.set(part.id, (held.get(part.id) ?? "") + part.delta);
            for (const [id, text] of held) {
              if (part.type !== "finish" && !(part.type === "text-end" && part.id === id)) continue;
              out.enqueue({ type: "text-delta", id, delta: blocked.test(text) ? "[This reply was withheld.]" : text });
              held.delete(id);
            }
            out.enqueue(part);
          },
        }),
      );
      return { ...result, stream };
    },
  };
}

export default define_plugin({
  name: "guardrail",
  grants: ["wrap_model"],
  options: z.object({ pattern: z.string() }),
  wrap_model(model, { options, purpose }) {
    // A withheld summary would lose the conversation.
    if (purpose !== "summary") return wrapLanguageModel({ model, middleware: guard(new RegExp(options.pattern, "i")) });
  },
});

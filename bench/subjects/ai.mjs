import { stepCountIs, streamText, tool } from "ai";
import { z } from "zod";
import { instant_model, RESULT } from "../lib/script.mjs";

export async function open(_folder, work, count) {
  const tools = {
    look: tool({
      description: "Looks.",
      inputSchema: z.object({ n: z.number() }),
      execute: async () => count.call(RESULT),
    }),
  };
  return {
    async turn() {
      const { textStream } = streamText({
        model: instant_model(work),
        prompt: "Go",
        tools,
        stopWhen: stepCountIs(work.steps),
      });
      for await (const _ of textStream) count.delta();
    },
  };
}

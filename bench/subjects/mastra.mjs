import { Agent } from "@mastra/core/agent";
import { createTool } from "@mastra/core/tools";
import { z } from "zod";
import { instant_model, RESULT } from "../lib/script.mjs";

export async function open(_folder, work, count) {
  const look = createTool({
    id: "look",
    description: "Looks.",
    inputSchema: z.object({ n: z.number() }),
    execute: async () => count.call(RESULT),
  });
  return {
    async turn() {
      const agent = new Agent({
        id: "bench",
        name: "bench",
        instructions: "Bench.",
        model: instant_model(work, "v3"),
        tools: { look },
      });
      for await (const _ of (await agent.stream("Go", { maxSteps: work.steps })).textStream) count.delta();
    },
  };
}

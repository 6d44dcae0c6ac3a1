import { Agent, run, setTracingDisabled, tool } from "@openai/agents";
import { z } from "zod";
import { DELTA, RESULT } from "../lib/script.mjs";

setTracingDisabled(true);

function instant_model({ steps, deltas }) {
  let step = 0;
  return {
    async *getStreamedResponse() {
      const last = ++step === steps;
      for (let n = 0; last && n < deltas; n++) yield { type: "output_text_delta", delta: DELTA };
      const item = last
        ? { type: "message", role: "assistant", content: [{ type: "output_text", text: DELTA.repeat(deltas) }] }
        : { type: "function_call", callId: `call_${step}`, name: "look", arguments: `{"n":${step}}` };
      const usage = { inputTokens: 10, outputTokens: 5, totalTokens: 15 };
      yield {
        type: "response_done",
        response: { id: `reply_${step}`, usage, output: [{ ...item, status: "completed" }] },
      };
    },
  };
}

export async function open(_folder, work, count) {
  const look = tool({
    name: "look",
    description: "Looks.",
    parameters: z.object({ n: z.number() }),
    execute: async () => count.call(RESULT),
  });
  return {
    async turn() {
      const agent = new Agent({ name: "bench", model: instant_model(work), tools: [look] });
      const result = await run(agent, "Go", { stream: true, maxTurns: work.steps });
      for await (const _ of result.toTextStream()) count.delta();
      await result.completed;
    },
  };
}

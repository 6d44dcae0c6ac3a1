import { createAssistantMessageEventStream } from "@earendil-works/pi-ai";
import { DELTA, RESULT } from "./script.mjs";

const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: 0 };
const name = { api: "bench", provider: "bench" };
export const MODEL = {
  ...name,
  id: "instant",
  name: "instant",
  baseUrl: "http://127.0.0.1:9",
  input: ["text"],
  reasoning: false,
  cost,
  contextWindow: 1e9,
  maxTokens: 1e6,
};

/** The script of script.mjs as a pi stream function, for one turn of one session. */
export function pi_stream({ steps, deltas }) {
  let step = 0;
  return () => {
    const stream = createAssistantMessageEventStream();
    const last = ++step === steps;
    const block = last
      ? { type: "text", text: "" }
      : { type: "toolCall", id: `call_${step}`, name: "look", arguments: { n: step } };
    const usage = { input: 10, output: 5, cacheRead: 0, cacheWrite: 0, totalTokens: 15, cost };
    const partial = {
      ...name,
      role: "assistant",
      model: MODEL.id,
      content: [block],
      usage,
      stopReason: last ? "stop" : "toolUse",
      timestamp: Date.now(),
    };
    stream.push({ type: "start", partial });
    for (let n = 0; last && n < deltas; n++) {
      block.text += DELTA;
      stream.push({ type: "text_delta", contentIndex: 0, delta: DELTA, partial });
    }
    if (!last) stream.push({ type: "toolcall_end", contentIndex: 0, toolCall: block, partial });
    stream.push({ type: "done", reason: partial.stopReason, message: partial });
    return stream;
  };
}

export const pi_tool = (count) => ({
  name: "look",
  label: "look",
  description: "Looks.",
  parameters: { type: "object", properties: { n: { type: "number" } }, required: ["n"] },
  execute: async () => ({ content: [{ type: "text", text: count.call(RESULT) }], details: {} }),
});

export const pi_listener = (count) => (event) => {
  if (event.type === "message_update" && event.assistantMessageEvent.type === "text_delta") count.delta();
};

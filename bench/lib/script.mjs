// What every subject's model says: it calls `look` until the turn has had its steps, and then streams its answer.
export const RESULT = "x".repeat(1024);
export const DELTA = "word ";

/** The parts of one reply in the AI SDK's provider spec. */
function* parts_of(step, { steps, deltas }) {
  const last = step === steps;
  if (last) {
    yield { type: "text-start", id: "0" };
    for (let n = 0; n < deltas; n++) yield { type: "text-delta", id: "0", delta: DELTA };
    yield { type: "text-end", id: "0" };
  } else yield { type: "tool-call", toolCallId: `call_${step}`, toolName: "look", input: `{"n":${step}}` };
  const usage = { inputTokens: { total: 10, noCache: 10 }, outputTokens: { total: 5, text: 5 } };
  yield { type: "finish", finishReason: { unified: last ? "stop" : "tool-calls" }, usage };
}

/** An instant model for one turn of one session. It never reads the prompt, so it costs every subject the same. */
export function instant_model(work, specificationVersion = "v4") {
  let step = 0;
  return {
    specificationVersion,
    provider: "bench",
    modelId: "instant",
    supportedUrls: {},
    async doStream() {
      const parts = parts_of(++step, work);
      // Pulled one part at a time, as from a socket. A queue filled up front takes quadratic time to drain.
      const pull = (controller) => {
        const { value } = parts.next();
        controller.enqueue(value);
        if (value.type === "finish") controller.close();
      };
      return { stream: new ReadableStream({ pull }) };
    },
  };
}

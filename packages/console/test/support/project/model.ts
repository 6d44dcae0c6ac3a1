// A prompt `Script: [step, ...]` is acted out one step at a time. A step is a reply of `scripted_model`, or
// `{ status }` for a provider's error. In a reply's `text` list, `gate:<name>` waits and `wait:<ms>` sleeps.
// Any other prompt is answered with what was heard. A history that holds "No summary" cannot be summarised.
import { setTimeout } from "node:timers/promises";
import { scripted_model } from "@downcity/agent/testing";
import { pass_gate } from "./gate.ts";

function reply(name, { prompt, responseFormat }) {
  if (responseFormat?.type === "json")
    return JSON.stringify({ name: "Drafted", instruction: "Review it.", members: ["critic"] });
  const asked = prompt.findLastIndex((message) => message.role === "user");
  const { content } = prompt[asked];
  const whole = content.map((part) => part.text ?? `(${part.mediaType})`).join(" ");
  if (JSON.stringify(prompt).match(/write only the summary/) && JSON.stringify(prompt).includes("No summary"))
    return { error: Object.assign(new Error("The provider would not summarise."), { statusCode: 403 }) };
  // A member of a Group gets a briefing, whose last line is the user's request.
  const text = whole.includes("## Latest user request") ? JSON.parse(whole.split("\n").at(-1)).text : whole;
  const script = /Script: (\[.*\])/.exec(text);
  if (!script) return `${name} heard: ${text}`;
  const step = JSON.parse(script[1])[prompt.slice(asked).filter((message) => message.role === "assistant").length];
  if (!step?.status) return step ?? `${name} heard the results.`;
  const facts = { statusCode: step.status, isRetryable: step.status === 429, responseHeaders: { "retry-after": "45" } };
  return { error: Object.assign(new Error("The provider said no."), facts) };
}

export default function model({ name }) {
  const scripted = scripted_model((request) => reply(name, request));
  return {
    ...scripted,
    async doStream(request) {
      const { stream } = await scripted.doStream(request);
      const paced = new TransformStream({
        async transform(part, controller) {
          const [order, value] = part.delta?.split(":") ?? [];
          if (order === "gate") await pass_gate(value, request.abortSignal);
          else if (order === "wait") await setTimeout(Number(value));
          else controller.enqueue(part);
        },
      });
      return { stream: stream.pipeThrough(paced) };
    },
  };
}

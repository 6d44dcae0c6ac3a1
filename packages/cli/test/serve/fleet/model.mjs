import { setTimeout as sleep } from "node:timers/promises";
import { scripted_model } from "@downcity/agent/testing";

// A prompt is JSON: { tag, tools, ms }. The model calls those tools in turn. It keeps no state, so any host can go on.
const model = scripted_model(async ({ prompt }) => {
  model.requests.length = 0;
  const asked = prompt.findLastIndex((message) => message.role === "user");
  const { tag, tools, ms } = JSON.parse(prompt[asked].content.at(-1).text);
  const step = prompt.slice(asked).filter((message) => message.role === "tool").length;
  if (ms) await sleep(ms);
  if (step >= tools.length) return { text: ["Done ", "with ", tag] };
  return {
    text: ["Step ", `${step}. `],
    calls: [{ name: `work_${tools[step]}`, input: { tag: `${tag}/${step}`, ms } }],
  };
});

export default model;

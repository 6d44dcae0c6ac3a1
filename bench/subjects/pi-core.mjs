import { Agent } from "@earendil-works/pi-agent-core";
import { MODEL, pi_listener, pi_stream, pi_tool } from "../lib/pi-script.mjs";

export async function open(_folder, work, count) {
  return {
    async turn() {
      const agent = new Agent({ initialState: { model: MODEL, tools: [pi_tool(count)] }, streamFn: pi_stream(work) });
      agent.subscribe(pi_listener(count));
      await agent.prompt("Go");
    },
  };
}

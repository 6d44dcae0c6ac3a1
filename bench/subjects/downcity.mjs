import { join } from "node:path";
import { Agent } from "@downcity/agent";
import { LocalStorage, Workspace } from "@downcity/workspace";
import { z } from "zod";
import { instant_model, RESULT } from "../lib/script.mjs";
import { tapping_every_hook } from "../lib/tapping.mjs";

export async function open(folder, work, count) {
  const look = {
    description: "Looks.",
    input: z.object({ n: z.number() }),
    read_only: !work.writes,
    execute: async () => count.call(RESULT),
  };
  const agent = new Agent({
    id: "bench",
    tools: { look },
    plugins: work.equipped ? [tapping_every_hook("busybody")] : [],
    max_steps: Infinity,
  });
  if (work.equipped) process.env.ANTHROPIC_API_KEY = "sk-made-up-for-the-benchmark";
  const storage = new LocalStorage({ root: join(folder, "storage") });
  const workspace = new Workspace({ id: "bench", path: join(folder, "project"), storage });
  await agent.enter(workspace);
  return {
    async turn() {
      const session = await agent.sessions.create({ workspace });
      session.set({ model: instant_model(work) });
      const hear = (event) => event.type === "text_delta" && count.delta();
      if (!work.iterate) session.subscribe(hear);
      const turn = await session.prompt({ query: "Go" });
      if (work.iterate) for await (const event of turn) hear(event);
      const { error } = await turn.finished;
      if (error) throw error;
      await session.close();
      return session.id;
    },
    reopen: async (id) => (await (await agent.sessions.get(id, { workspace })).messages()).length,
    close: () => agent.dispose(),
  };
}

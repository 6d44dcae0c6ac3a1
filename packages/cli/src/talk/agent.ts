import { type Host, prepare_model } from "@downcity/agent/config";
import { TurnView } from "../view/turn.ts";
import { type Conversation, type ConversationOutput, chosen_session, type TalkFlags } from "./conversation.ts";

const RECAP_MESSAGES = 12;

export async function talk_to_agent(host: Host, flags: TalkFlags, output: ConversationOutput): Promise<Conversation> {
  const { agent, workspace } = host.agent();
  const id = await chosen_session(flags, () => agent.sessions.list({ workspace, limit: 1 }));
  const session = await (id === undefined
    ? agent.sessions.create({ workspace })
    : agent.sessions.get(id, { workspace }));
  const view = new TurnView(output.display);
  const unsubscribe = session.subscribe((event) => {
    output.on_event?.(event);
    view.show(event);
  });
  const limits = flags.maxSteps === undefined ? undefined : { steps: flags.maxSteps };
  return {
    id: session.id,
    send: async (query) => (await session.prompt({ query, limits })).finished,
    resume: async () => (await session.resume())?.finished,
    async recap() {
      const recent = (await session.messages()).slice(-RECAP_MESSAGES);
      const start = recent.findIndex(({ role }) => role !== "tool");
      view.replay(recent.slice(Math.max(0, start)));
    },
    stop: () => session.stop(),
    close: () => session.close().finally(unsubscribe),
    compact: () => session.compact(),
    async set_model(name) {
      const model = await host.resolve_model(name);
      prepare_model(model);
      session.set({ model });
    },
  };
}

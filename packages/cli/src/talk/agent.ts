import type { Host } from "@downcity/agent/config";
import { message_text } from "../view/messages.ts";
import { type Outcome, TurnView } from "../view/turn.ts";
import {
  type Conversation,
  type ConversationOutput,
  chosen_session,
  DONE,
  query_of,
  type TalkFlags,
} from "./conversation.ts";

const RECAP_MESSAGES = 40;
const RECAP_BYTES = 8_000_000;

export async function talk_to_agent(host: Host, flags: TalkFlags, output: ConversationOutput): Promise<Conversation> {
  const { agent, workspace } = host.agent();
  const id = await chosen_session(flags, () => agent.sessions.list({ workspace, limit: 1 }));
  const session = await (id === undefined
    ? agent.sessions.create({ workspace })
    : agent.sessions.get(id, { workspace }));
  const { tools, requests } = output;
  await tools.read(host);
  // A model that the session has stored would otherwise beat the flag.
  if (flags.model && (await session.info()).model) await session.set({ model: flags.model });
  const view = new TurnView(output.display, (tool) => tools.of(agent.id, tool));
  const unsubscribe = session.subscribe((event) => {
    output.on_event?.(event);
    view.show(event);
    tools.observe(event, host, agent.id);
    requests.observe(event, session);
  });
  const limits = flags.maxSteps === undefined ? undefined : { steps: flags.maxSteps };
  return {
    id: session.id,
    async send(text, attachments = flags.attach) {
      return (await session.prompt({ query: query_of(text, attachments), limits, output: flags.outputSchema }))
        .finished;
    },
    async has_stored(text) {
      const messages = await session.messages({ max_bytes: 0 });
      return messages.some((message) => message.role === "user" && message_text(message).includes(text));
    },
    async facts() {
      const [{ model, usage }, context] = await Promise.all([session.info(), session.context()]);
      return { model, context, cost_usd: usage.cost_usd };
    },
    async command({ command, args }) {
      const { text, turn } = await session.command({ name: command.own_name, args });
      return { text, work: turn?.finished };
    },
    shown: () => session.shown(),
    async resume() {
      for (const approval of await session.approvals()) view.expect(approval);
      let outcome: Outcome | undefined = await (await session.resume())?.finished;
      for await (const turn of requests.settle_waiting(session, agent.id))
        outcome = turn.id ? await turn.finished : (outcome ?? DONE);
      return outcome;
    },
    async recap() {
      const messages = await session.messages({ max_bytes: RECAP_BYTES });
      const start = messages.findIndex(({ role }, at) => at >= messages.length - RECAP_MESSAGES && role !== "tool");
      view.replay(messages, start < 0 ? messages.length - RECAP_MESSAGES : start, await session.shown());
    },
    stop: () => session.stop(),
    close: () => session.close().finally(unsubscribe),
    compact: (instruction) => session.compact({ instruction }),
    set_model: (model) => session.set({ model }),
  };
}

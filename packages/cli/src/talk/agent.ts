import type { Host, HostAgent } from "@downcity/agent/config";
import { Queue } from "@downcity/workspace/async";
import { describe_prompt, message_text } from "../view/messages.ts";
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
  const id = await chosen_session(flags, () => latest_session(host.agent()));
  const session = await (id === undefined
    ? agent.sessions.create({ workspace })
    : agent.sessions.get(id, { workspace }));
  const { tools, requests } = output;
  await tools.read(host);
  // A model that the session has stored would otherwise beat the flag.
  if (flags.model && (await session.info()).model) await session.set({ model: flags.model });
  const view = new TurnView(output.display, (tool) => tools.of(agent.id, tool));
  /** How many turns that were started here have yet to end. Any other comes from another process, a plugin or a job. */
  let own_turns = 0;
  const own = <Result>(work: Promise<Result>) => {
    own_turns++;
    return work.finally(() => own_turns--);
  };
  const showing = new Queue();
  const show_prompts = async (turn_id: string) => {
    for (const message of await session.messages({ max_bytes: 0 }).catch(() => []))
      if (message.role === "user" && message.turn_id === turn_id)
        output.display.lines(...describe_prompt(message_text(message)));
  };
  const unsubscribe = session.subscribe((event) => {
    output.on_event?.(event);
    if (event.type === "turn_start" && own_turns === 0) void showing.run(() => show_prompts(event.turn_id));
    if (showing.pending) void showing.run(async () => view.show(event));
    else view.show(event);
    tools.observe(event, host, agent.id);
    requests.observe(event, session);
  });
  const limits = flags.maxSteps === undefined ? undefined : { steps: flags.maxSteps };
  async function resume(): Promise<Outcome | undefined> {
    for (const approval of await session.approvals()) view.expect(approval);
    let outcome: Outcome | undefined = await (await session.resume())?.finished;
    for await (const turn of requests.settle_waiting(session, agent.id))
      outcome = turn.id ? await turn.finished : (outcome ?? DONE);
    return outcome;
  }
  return {
    id: session.id,
    send(text, attachments = flags.attach) {
      const turn = session.prompt({ query: query_of(text, attachments), limits, output: flags.outputSchema });
      return own(turn.then(({ finished }) => finished));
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
      const run = session.command({ name: command.own_name, args });
      // The caller hears of a failure, from `run`.
      own(run.then(({ turn }) => turn?.finished)).catch(() => undefined);
      const { text, turn } = await run;
      return { text, work: turn?.finished };
    },
    shown: () => session.shown(),
    resume: () => own(resume()),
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

/** Passes over sessions that hold nothing but their first record, such as one that was made to run `/diff`. */
async function latest_session({ agent: { sessions }, workspace }: HostAgent) {
  const { items } = await sessions.list({ workspace, limit: 20 });
  for (const item of items) if (item.title || (await sessions.export(item.id, { workspace })).length > 1) return item;
  return items[0];
}

import type { ChatState } from "../chat/state.ts";
import type { ChatContext } from "../context.ts";
import { group_sections, HOW_TO_READ, json_line, message_line, section } from "../transcript.ts";
import type { DispatchTrigger, GroupMessage } from "../types.ts";
import type { DecisionRequest } from "./model.ts";

const QUESTIONS: Record<DispatchTrigger, (member: string) => string> = {
  user: (member) =>
    `Should member ${member} reply to the user now? Yes if the user's pending input names this member, asks it a direct question, or asks for something within its description. Yes too for a greeting or a presence check that is addressed to it or to the whole group. No if the input is meant for others alone, or this member has nothing to add. The latest user request outranks the standing goal.`,
  auto: (member) =>
    `Only members have spoken since the user did. Should member ${member} speak next? By default no: the relay ends. Yes only if it has unfinished work that the user authorised, another member has handed it work that the user's request needs, or another member has asked it a question. Never for thanks or acknowledgements, open invitations, plans or offers, or while anyone is waiting on the user. The standing goal authorises nothing by itself.`,
};

/** The question for each member, about the end of the chat. Its size does not depend on how long the chat is. */
export function decision_request({ settings, redactor }: ChatContext, state: ChatState): DecisionRequest {
  const { max_decision_messages: limit, max_decision_message_bytes: max_bytes } = settings;
  const { trigger, request, pending, messages, positions } = state;
  const last = <T>(items: readonly T[], count: number) => items.slice(Math.max(0, items.length - count));
  const lines = (shown: readonly GroupMessage[]) =>
    shown.map((message) => message_line(message, positions.get(message.id) ?? 0, max_bytes));

  const waiting = new Set(pending);
  const earlier = last(messages, limit + pending.length).filter((message) => !waiting.has(message));
  const text = [
    `A group chat between a user and several agents, its members. ${HOW_TO_READ}`,
    ...group_sections(settings),
    section("Trigger", [json_line(trigger)]),
    section("Earlier messages", lines(last(earlier, limit))),
    section("Pending messages", lines(last(pending, limit + settings.members.length))),
    section("Latest user request", lines(request ? [request] : [])),
  ].join("\n\n");
  return {
    state: { type: "text", text: redactor.text(text) },
    questions: settings.members.map(({ id }) => ({
      id,
      type: "boolean",
      instructions: QUESTIONS[trigger](json_line(id)),
    })),
  };
}

import type { GroupMessage, GroupView, MemberProgress } from "@downcity/agent/client";
import { memo, useMemo } from "react";
import { History, has_open_calls } from "../agent/history.tsx";
import { Pages } from "../conversation/pages.tsx";
import { AgentSpeech, LiveSpeech, type Speaker, UserSpeech } from "../conversation/speech.tsx";
import { Markdown } from "../markdown/markdown.tsx";
import { name_of, useServer } from "../state/directory.ts";
import { LiveContext } from "../tools/call.tsx";
import { Notice } from "../ui/parts.tsx";
import { Round } from "./round.tsx";

/** A Group's messages, each followed by the decisions that it was the last to be seen by. */
export const GroupHistory = memo(function GroupHistory({
  start,
  messages,
  dispatches,
}: Pick<GroupView, "start" | "messages" | "dispatches">) {
  const { info } = useServer();
  const named = (id: string) => name_of(info, "agent", id);
  const after = Map.groupBy(dispatches, (dispatch) => dispatch.after_message_id);
  const rows = messages.map((message, at) => {
    const rounds = after.get(message.id) ?? [];
    const speaker = { id: message.sender_id, name: named(message.sender_id) };
    const draw = () => (
      <>
        <Said message={message} speaker={speaker} />
        {rounds.map((dispatch) => (
          <Round key={dispatch.id} dispatch={dispatch} name_of={named} />
        ))}
      </>
    );
    return { index: start + at, facts: [message, speaker.name, ...rounds], draw };
  });
  return <Pages rows={rows} />;
});

function Said({ message, speaker }: { message: GroupMessage; speaker: Speaker }) {
  const { sender_type, text, attachments = [], error, at } = message;
  if (sender_type === "user") return <UserSpeech parts={[{ type: "text", text }, ...attachments]} />;
  if (sender_type === "system")
    return error ? <Notice error={{ ...error, message: text }} /> : <p className="aside">{text}</p>;
  return (
    <AgentSpeech speaker={speaker} is_first at={at}>
      <Markdown text={text} />
    </AgentSpeech>
  );
}

interface MemberProps {
  speaker: Speaker;
  progress: MemberProgress;
  approvals: GroupView["approvals"];
}

/** What one member has done in the round under way. Its reply joins the chat when the whole round is over. */
export function MemberAtWork({ speaker, progress, approvals }: MemberProps) {
  const { messages, outputs } = progress;
  const live = useMemo(() => ({ outputs, approvals, is_running: true }), [outputs, approvals]);
  const has_replied = messages.at(-1)?.role === "assistant" && !progress.text && !progress.reasoning;
  return (
    <LiveContext value={live}>
      <History {...speaker} start={0} messages={messages} />
      {!has_replied && !has_open_calls(messages) && (
        <LiveSpeech speaker={speaker} is_first={messages.length === 0} progress={progress} />
      )}
    </LiveContext>
  );
}

import type { GroupMessage, GroupView, MemberProgress } from "@downcity/agent/client";
import { memo, useMemo } from "react";
import { History, has_open_calls } from "../agent/history.tsx";
import { Pages, type Row } from "../conversation/pages.tsx";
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
  between,
}: Pick<GroupView, "start" | "messages" | "dispatches"> & { between: readonly Row[] }) {
  const { info } = useServer();
  const named = (id: string) => name_of(info, "agent", id);
  const after = Map.groupBy(dispatches, (dispatch) => dispatch.after_message_id);
  const rows = messages.map((message, at) => {
    const rounds = after.get(message.id) ?? [];
    const id = message.agent_id ?? message.sender_id;
    const speaker = { id, name: named(id) };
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
  return <Pages rows={rows} between={between} />;
});

function Said({ message, speaker }: { message: GroupMessage; speaker: Speaker }) {
  const { sender_type, text, attachments = [], agent_id, error, at } = message;
  if (sender_type === "user")
    return (
      <UserSpeech
        parts={[{ type: "text", text }, ...attachments]}
        sender={agent_id && `a command of ${speaker.name}`}
      />
    );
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
  is_asking: boolean;
}

/** What one member has done in the round under way. Its reply joins the chat when the whole round is over. */
export function MemberAtWork({ speaker, progress, approvals, is_asking }: MemberProps) {
  const { messages, outputs, running } = progress;
  const live = useMemo(
    () => ({ outputs, running, approvals, is_running: true, is_asking }),
    [outputs, running, approvals, is_asking],
  );
  const has_replied = messages.at(-1)?.role === "assistant" && !progress.text && !progress.reasoning;
  return (
    <LiveContext value={live}>
      <History {...speaker} start={0} messages={messages} />
      {!has_replied && !is_asking && !has_open_calls(messages) && (
        <LiveSpeech speaker={speaker} is_first={messages.length === 0} progress={progress} />
      )}
    </LiveContext>
  );
}

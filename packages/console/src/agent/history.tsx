import type { AssistantMessage, AssistantPart, Message } from "@downcity/agent/client";
import { GitFork } from "lucide-react";
import { memo } from "react";
import { Attachment } from "../conversation/attachment.tsx";
import { Pages, type Row } from "../conversation/pages.tsx";
import { AgentSpeech, Reasoning, type Speaker, UserMessageSpeech } from "../conversation/speech.tsx";
import { Markdown } from "../markdown/markdown.tsx";
import { Call, type Result } from "../tools/call.tsx";
import { each } from "../ui/keyed.tsx";
import { CopyButton, IconButton } from "../ui/parts.tsx";

interface HistoryProps extends Speaker {
  start: number;
  messages: readonly Message[];
  between?: readonly Row[];
  fork?(message_id: string): void;
}

/** An Agent's messages, with each result shown in its call. */
export const History = memo(function History({ id, name, start, messages, between, fork }: HistoryProps) {
  const speaker = { id, name };
  const rows: Row[] = [];
  let results: Result[] | undefined;
  for (const [at, message] of messages.entries()) {
    const index = start + at;
    if (message.role === "user") {
      rows.push({
        index,
        facts: [message],
        draw: () => <UserMessageSpeech message={message} />,
      });
    } else if (message.role === "assistant") {
      const is_first = at === 0 || messages[at - 1]?.role === "user";
      const own: Result[] = [];
      results = own;
      const draw = () => (
        <AgentSpeech speaker={speaker} is_first={is_first} at={message.at}>
          <Reply message={message} results={own} fork={fork} />
        </AgentSpeech>
      );
      rows.push({ index, facts: [message, name, is_first, fork], draw });
    } else if (results) {
      results.push(message);
      rows.at(-1)?.facts.push(message);
    } else {
      // Its call is on the page before.
      const draw = () => (
        <AgentSpeech speaker={speaker} is_first={false}>
          <Call call={message} result={message} />
        </AgentSpeech>
      );
      rows.push({ index, facts: [message], draw });
    }
  }
  return <Pages rows={rows} between={between} />;
});

function Reply({
  message,
  results,
  fork,
}: { message: AssistantMessage; results: Result[] } & Pick<HistoryProps, "fork">) {
  const { content, model, usage } = message;
  const all = [...results, ...content.filter((part) => part.type === "tool_result")];
  const text = content.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n\n");
  const is_final = !content.some((part) => part.type === "tool_call" && !part.provider_executed);
  return (
    <>
      {each(content, (part) => (
        <Part part={part} results={all} />
      ))}
      {is_final && fork && (
        <div className="afterword">
          <CopyButton text={text} label="Copy reply" />
          <IconButton icon={GitFork} label="Fork from here" onClick={() => fork(message.id)} />
          <small>
            {model.id}
            {usage.total_tokens > 0 && ` · ${usage.total_tokens.toLocaleString("en")} tokens`}
          </small>
        </div>
      )}
    </>
  );
}

function Part({ part, results }: { part: AssistantPart; results: Result[] }) {
  if (part.type === "text") return <Markdown text={part.text} />;
  if (part.type === "reasoning") return <Reasoning text={part.text} />;
  if (part.type === "file") return <Attachment part={part} />;
  if (part.type !== "tool_call") return null;
  return <Call call={part} result={results.find((result) => result.call_id === part.call_id)} />;
}

/** Whether the history ends in calls that have no result yet. Those show the progress themselves. */
export function has_open_calls(messages: readonly Message[]): boolean {
  const at = messages.findLastIndex((message) => message.role !== "tool");
  const reply = messages[at];
  if (reply?.role !== "assistant") return false;
  return (
    reply.content.filter((part) => part.type === "tool_call" && !part.provider_executed).length >
    messages.length - 1 - at
  );
}

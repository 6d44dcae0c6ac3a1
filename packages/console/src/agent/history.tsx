import type { AssistantMessage, AssistantPart, Message, SessionView } from "@downcity/agent/client";
import { GitFork } from "lucide-react";
import { memo } from "react";
import { Attachment } from "../conversation/attachment.tsx";
import { Pages, type Row } from "../conversation/pages.tsx";
import { AgentSpeech, Reasoning, type Speaker, UserMessageSpeech } from "../conversation/speech.tsx";
import { Markdown } from "../markdown/markdown.tsx";
import { Call, type Result } from "../tools/call.tsx";
import { each } from "../ui/keyed.tsx";
import { CopyButton, IconButton, single_click } from "../ui/parts.tsx";
import { EndingMark } from "./ending.tsx";

interface HistoryProps extends Speaker {
  start: number;
  messages: readonly Message[];
  between?: readonly Row[];
  /** An ending is marked once another turn follows it. */
  endings?: SessionView["endings"];
  fork?(message_id: string): void;
}

/** An Agent's messages, with each result shown in its call. */
export const History = memo(function History({ id, name, start, messages, between, endings, fork }: HistoryProps) {
  const speaker = { id, name };
  const rows: Row[] = [];
  let results: Result[] | undefined;
  for (const [at, message] of messages.entries()) {
    const index = start + at;
    const was_stopped = endings?.[message.turn_id]?.stop_reason === "stopped";
    const earlier_turn = messages[at - 1]?.turn_id ?? message.turn_id;
    const ending = earlier_turn !== message.turn_id && endings?.[earlier_turn];
    if (ending)
      rows.push({
        index: index - 0.75,
        key: `ending ${index}`,
        facts: [ending],
        draw: () => <EndingMark ending={ending} />,
      });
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
          <Reply message={message} results={own} was_stopped={was_stopped} fork={fork} />
        </AgentSpeech>
      );
      rows.push({ index, facts: [message, name, is_first, was_stopped, fork], draw });
    } else if (results) {
      results.push(message);
      rows.at(-1)?.facts.push(message);
    } else {
      // Its call is on the page before.
      const draw = () => (
        <AgentSpeech speaker={speaker} is_first={false}>
          <Call call={message} result={message} was_stopped={was_stopped} />
        </AgentSpeech>
      );
      rows.push({ index, facts: [message, was_stopped], draw });
    }
  }
  return <Pages rows={rows} between={between} />;
});

interface Outcomes {
  results: Result[];
  was_stopped: boolean;
}

function Reply({
  message,
  results,
  was_stopped,
  fork,
}: { message: AssistantMessage } & Outcomes & Pick<HistoryProps, "fork">) {
  const { content, model, usage } = message;
  const all = [...results, ...content.filter((part) => part.type === "tool_result")];
  const text = content.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n\n");
  const is_final = !content.some((part) => part.type === "tool_call" && !part.provider_executed);
  return (
    <>
      {each(content, (part) => (
        <Part part={part} results={all} was_stopped={was_stopped} />
      ))}
      {is_final && fork && (
        <div className="afterword">
          <CopyButton text={text} label="Copy reply" />
          <IconButton icon={GitFork} label="Fork from here" onClick={single_click(() => fork(message.id))} />
          <small>
            {model.id}
            {usage.total_tokens > 0 && ` · ${usage.total_tokens.toLocaleString("en")} tokens`}
          </small>
        </div>
      )}
    </>
  );
}

function Part({ part, results, was_stopped }: { part: AssistantPart } & Outcomes) {
  if (part.type === "text") return <Markdown text={part.text} />;
  if (part.type === "reasoning") return <Reasoning text={part.text} />;
  if (part.type === "file") return <Attachment part={part} />;
  if (part.type !== "tool_call") return null;
  return (
    <Call call={part} result={results.find((result) => result.call_id === part.call_id)} was_stopped={was_stopped} />
  );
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

/** Marks the place up to which the model gets a summary. */
export function compaction_rows(compacted_at: number | undefined, start: number): Row[] {
  if (compacted_at === undefined || compacted_at < start) return [];
  const draw = () => <p className="aside">Summarised here. The model gets a summary in place of older messages.</p>;
  return [{ index: compacted_at - 0.25, key: "compaction", facts: [compacted_at], draw }];
}

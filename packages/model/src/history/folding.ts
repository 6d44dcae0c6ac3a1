// What stands in a request for the messages that were summarised or cleared.
import { type AssistantMessage, type AssistantPart, type Message, text_of } from "@downcity/plugin-api";
import { head_of } from "@downcity/support";
import { type Clearing, type Conversation, type Exchange, exchanges_at } from "./conversation.ts";

/** The tool with which the model reads a result, or a cleared step, again. */
export const READ_RESULT = "read_result";

/** A text from the host, or what is left of the stored message at `index`. A reply stands for its results too. */
export type Entry = { note: string } | { index: number; message: Message };

const REMARK_BYTES = 400;
const SUBJECT_BYTES = 100;
const CLEARED = `Your earlier steps, cleared to save space. ${READ_RESULT} with {"step":N} gives one back whole.`;
const CARRIED = "These cleared calls are repeated here, as you are still working on their files.";

/** Empty with no compaction. `withheld` are the ids of the prompts that a provider refused. */
export function summary_note({ compaction, messages }: Conversation, withheld: readonly string[]): string {
  if (!compaction) return "";
  const prompts = (compaction.prompts ?? []).flatMap((index) => {
    const message = messages[index];
    return message?.role === "user" && !withheld.includes(message.id)
      ? `<user>\n${text_of(message.content)}\n</user>`
      : [];
  });
  const summary = `The earlier part of this conversation was replaced by this summary. Carry on from it.\n\n${compaction.summary}`;
  return prompts.length > 0 ? `${summary}\n\nWhat the user wrote in that part:\n${prompts.join("\n")}` : summary;
}

/**
 * The messages from `from` to `to`, with each step that called tools as one line of a note. Prompts, answers and pinned
 * results stay. The lines are not sent as the model's own, or it would imitate them in place of calling tools.
 */
export function* folded(conversation: Conversation, from: number, to: number): Generator<Entry> {
  let lines: string[] = [];
  let explanation = `${CLEARED}\n`;
  function* end_note() {
    if (lines.length === 0) return;
    yield { note: `<cleared>\n${explanation}${lines.join("\n")}\n</cleared>` };
    lines = [];
    explanation = "";
  }

  for (let index = from; index < to; index++) {
    const stored = conversation.messages[index] as Message;
    if (stored.role === "tool") continue;
    const { line, message } = stored.role === "user" ? { line: "", message: stored } : fold_step(conversation, index);
    if (line) lines.push(line);
    if (message.content.length === 0) continue;
    yield* end_note();
    yield { index, message };
  }
  yield* end_note();
}

/** A step's line in the note, and the part of its reply that stays. Reasoning and signatures never do. */
export function fold_step(conversation: Conversation, index: number): { line: string; message: AssistantMessage } {
  const reply = conversation.messages[index] as AssistantMessage;
  const exchanges = exchanges_at(conversation.messages, index);
  const calls = reply.content.flatMap((part) => {
    if (part.type !== "tool_call") return [];
    const failed = exchanges.find(({ call }) => call === part)?.result?.error !== undefined;
    return `${part.name}(${subject_of(part.input)})${failed ? " failed" : ""}`;
  });
  if (exchanges.length === 0) {
    const answer = reply.content.filter((part) => part.type === "text" || (part.type === "file" && !part.reasoning));
    return { line: calls.length > 0 ? `${index} ${calls.join(", ")}` : "", message: with_only(reply, answer) };
  }
  const remark = one_line(text_of(reply.content), REMARK_BYTES);
  const pinned = exchanges.filter(({ result }) => result && conversation.facts_of(result)?.pinned);
  return { line: `${index} ${remark && `"${remark}" `}${calls.join(", ")}`, message: with_calls(reply, pinned) };
}

/** The calls that a clearing carries, whole. */
export function* carried({ messages }: Conversation, clearing: Clearing): Generator<Entry> {
  if (clearing.carried.length > 0) yield { note: CARRIED };
  const steps = Map.groupBy(clearing.carried, (at) => step_of(messages, at));
  for (const [index, results] of steps) {
    const exchanges = exchanges_at(messages, index).filter(({ result_index }) => results.includes(result_index));
    yield { index, message: with_calls(messages[index] as AssistantMessage, exchanges) };
  }
}

/** The index of the reply that the result at `index` answers. */
export function step_of(messages: readonly Message[], index: number): number {
  while (messages[index]?.role === "tool") index--;
  return index;
}

function with_calls(reply: AssistantMessage, exchanges: readonly Exchange[]): AssistantMessage {
  return with_only(
    reply,
    exchanges.map(({ call }) => call),
  );
}

function with_only(reply: AssistantMessage, parts: readonly AssistantPart[]): AssistantMessage {
  return { ...reply, content: parts.map((part) => ({ ...part, metadata: undefined })) };
}

/** Tools take what they act on, such as a path or a command, as their first text. */
function subject_of(input: unknown): string {
  return one_line(Object.values(Object(input)).find((value) => typeof value === "string") ?? "", SUBJECT_BYTES);
}

function one_line(text: string, bytes: number): string {
  const head = head_of(text, bytes);
  return head.replace(/\s+/g, " ").trim() + (head.length < text.length ? "…" : "");
}

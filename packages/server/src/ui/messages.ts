// A session as the AI SDK's UI messages: each prompt, and one answer that holds all until the next prompt.
import type {
  AssistantPart,
  Message,
  Shown,
  ToolCallPart,
  ToolResult,
  UserMessage,
  UserPart,
} from "@downcity/plugin-api";
import type { Asked, Snapshot } from "./snapshot.ts";
import { type ChatMetadata, is_tool, type Part, type ToolPart, type UiMessage } from "./types.ts";

const FAILED = "The answer failed.";

export const answer_id = (prompt_id: string) => `${prompt_id}:answer`;
export const prompt_id_of = (id: string) => id.replace(/:answer$/, "");

export function ui_messages(snapshot: Snapshot): UiMessage[] {
  const { messages, queued, start, is_prompt, results } = snapshot;
  const requests = Map.groupBy(snapshot.requests, ({ turn_id, after }) => turn_id && after);
  const displays = Map.groupBy(
    snapshot.displays,
    ({ place, position }) => place === "message" && Math.max(position, 1),
  );
  const all: UiMessage[] = [];
  let answer = new Answer();
  let prompt: UserMessage | undefined;
  for (const [index, message] of messages.entries()) {
    if (is_prompt(message)) {
      all.push(user_message(message));
      [prompt, answer] = [message, new Answer()];
    }
    answer.add_message(message);
    for (const shown of displays.get(start + index + 1) ?? []) answer.add_display(shown);
    for (const asked of requests.get(message.id) ?? []) answer.add_request(asked);

    const next = messages[index + 1];
    if (!prompt || (next && !is_prompt(next))) continue;
    if (!next) answer.add_present(snapshot);
    const result = next?.turn_id === prompt.turn_id ? undefined : results.get(prompt.turn_id);
    all.push({
      id: answer_id(prompt.id),
      role: "assistant",
      parts: answer.parts,
      metadata: result && metadata_of(result),
    });
  }
  for (const message of queued.map(user_message)) {
    const replaced = all.findIndex(({ id }) => id === message.id);
    all.splice(replaced < 0 ? all.length : replaced, Infinity, message);
  }
  return all;
}

/** The questions that belong to no turn, such as that of a `before_prompt` hook. */
export function loose_questions({ requests }: Snapshot): Part[] {
  return requests.flatMap((asked) => (asked.turn_id ? [] : question_part(asked)));
}

/** A failure's own message is for whoever runs the server: it may quote the provider, and name an account. */
export function metadata_of({ stop_reason, error }: ChatMetadata): ChatMetadata {
  if (!error || (stop_reason === "stopped" && error.code === "TURN_STOPPED")) return { stop_reason };
  return { stop_reason, error: { code: error.code, message: stop_reason === "error" ? FAILED : error.message } };
}

/** Whether the client has to answer this part before the turn goes on. */
export function waits_for_client(part: Part): boolean {
  return is_tool(part) && (part.state === "approval-requested" || !part.providerExecuted);
}

const is_open = (part: Part) => is_tool(part) && !part.state.startsWith("output-");

/** A client knows an edited prompt by the id that it first gave it. */
function user_message({ id, replaces = id, content }: UserMessage): UiMessage {
  return { id: replaces, role: "user", parts: content.map((part) => (part.type === "text" ? part : file_part(part))) };
}

function file_part(part: Exclude<UserPart, { type: "text" }>): Part {
  const filename = part.type === "file" ? part.name : undefined;
  return { type: "file", mediaType: part.media_type, url: `data:${part.media_type};base64,${part.data}`, filename };
}

const show_part = (shown: Shown): Part => ({ type: "data-show", id: shown.id, data: shown });

function question_part({ id, request, answer, waiting }: Asked): Part[] {
  if (request.type !== "question") return [];
  const value = answer?.type === "answer" ? answer.value : undefined;
  return [{ type: "data-question", id, data: { ...request.question, waiting, answer: value } }];
}

/** The parts of one answer, in the order in which things happened. A call gets its part when it begins. */
class Answer {
  readonly #parts: Part[] = [];
  /** The calls from within other calls that wait for the client. */
  readonly #waiting: ToolPart[] = [];
  /** The latest reply's calls that have no part yet. */
  #to_come: ToolCallPart[] = [];
  /** The calls that the provider runs. Each gets its part with its result, which a later reply may bring. */
  readonly #by_provider = new Map<string, ToolCallPart>();
  readonly #calls = new Map<string, ToolPart>();

  /**
   * The AI SDK sends a client's answers only if they are in the last step, and no call there still runs. So while the
   * client is waited for, the running calls are left out.
   */
  get parts(): Part[] {
    const all = [...this.#parts, ...this.#waiting];
    return all.some(waits_for_client) ? all.filter((part) => !is_open(part) || waits_for_client(part)) : all;
  }

  add_message(message: Message): void {
    if (message.role === "tool") this.#add_result(message);
    if (message.role !== "assistant") return;
    const { content } = message;
    this.#add_step(joined(content, "reasoning"), joined(content, "text"), "done");
    for (const part of content) {
      if (part.type === "tool_call" && part.provider_executed) this.#by_provider.set(part.call_id, part);
      else if (part.type === "tool_call") this.#to_come.push(part);
      if (part.type === "file" && !part.reasoning) this.#parts.push(file_part(part));
      if (part.type === "tool_result") this.#add_provider_result(part);
    }
  }

  add_display(shown: Shown): void {
    this.#begin_next();
    this.#parts.push(show_part(shown));
  }

  add_request(asked: Asked): void {
    const { id, request, answer, waiting } = asked;
    if (!request.asked_by) this.#begin_next();
    const own = this.#begin(request.asked_by);
    const call = request.type === "approval" ? request.approval : request.question.tool;
    if (!call) {
      this.#parts.push(...question_part(asked));
      return;
    }
    const is_own =
      own &&
      (request.type === "approval" ? request.approval.call_id === own.toolCallId : own.type === `tool-${call.name}`);
    const part = is_own ? own : tool_part({ ...call, call_id: id });
    if (!is_own) (waiting ? this.#waiting : this.#parts).push(part);
    part.input = call.input;
    if (request.type === "question") {
      Object.assign(part, { state: "input-available", providerExecuted: !waiting });
    } else if (waiting || answer) {
      const { reason: requestReason, always_allows, widens } = request.approval;
      const decision = answer?.type === "decision" && { approved: answer.approved, reason: answer.reason };
      part.approval = { id, requestReason, descriptor: { always_allows, widens }, ...decision };
      part.state = waiting ? "approval-requested" : "approval-responded";
    }
    if (is_own || waiting) return;
    // What an inner call gives goes to the call that made it, and is not stored.
    const output = answer?.type === "decision" ? (answer.approved ? null : undefined) : answer?.value;
    end_call(part, output === undefined ? { output: "This call did not run.", error: "CALL_NOT_RUN" } : { output });
  }

  /** What is under way, and what belongs to the session as a whole. */
  add_present(snapshot: Snapshot): void {
    const { reasoning, text } = snapshot.progress;
    for (const call_id of snapshot.started) this.#begin(call_id);
    if (reasoning || text) this.#add_step(reasoning, text, "streaming");
    this.#parts.push(
      ...snapshot.displays.filter(({ place }) => place !== "message").map(show_part),
      ...loose_questions(snapshot),
    );
  }

  #add_step(reasoning: string, text: string, state: "streaming" | "done"): void {
    this.#parts.push({ type: "step-start" });
    if (reasoning) this.#parts.push({ type: "reasoning", text: reasoning, state: text ? "done" : state });
    if (text) this.#parts.push({ type: "text", text, state });
  }

  #add_result(result: ToolResult): void {
    const part = this.#begin(result.call_id);
    if (part) end_call(part, result);
  }

  #add_provider_result(result: ToolResult): void {
    const part = tool_part({ ...result, input: this.#by_provider.get(result.call_id)?.input ?? {} });
    end_call(part, result);
    this.#parts.push(part);
  }

  /** For what comes from a call without naming it. Unless one is known to run, it is the next. */
  #begin_next(): void {
    if (!this.#calls.values().some(is_open)) this.#begin(this.#to_come[0]?.call_id ?? "");
  }

  /** Calls begin in order, so those before this one have begun too. */
  #begin(call_id: string): ToolPart | undefined {
    for (const call of this.#to_come.splice(0, this.#to_come.findIndex((each) => each.call_id === call_id) + 1)) {
      const part = tool_part(call);
      this.#calls.set(call.call_id, part);
      this.#parts.push(part);
    }
    return this.#calls.get(call_id);
  }
}

function joined(content: readonly AssistantPart[], type: "text" | "reasoning"): string {
  return content.map((part) => (part.type === type ? part.text : "")).join("");
}

function tool_part({ call_id, name, input }: Pick<ToolCallPart, "call_id" | "name" | "input">): ToolPart {
  return { type: `tool-${name}`, toolCallId: call_id, state: "input-available", input, providerExecuted: true };
}

function end_call(part: ToolPart, { output, error }: Pick<ToolResult, "output" | "error">): void {
  if (part.approval?.approved === false) part.state = "output-denied";
  else if (!error) Object.assign(part, { state: "output-available", output });
  else
    Object.assign(part, {
      state: "output-error",
      errorText: typeof output === "string" ? output : JSON.stringify(output),
    });
}

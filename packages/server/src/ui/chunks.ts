import { type DataPart, is_data, is_text, is_tool, type Part, type TextPart, type ToolPart } from "./types.ts";

/** A chunk of the AI SDK's UI message stream. */
export type Chunk = { type: string; [field: string]: unknown };

/** The answer as one client has it. `update` gives the chunks that make it the answer as it is now. */
export class ClientCopy {
  /** In the client's order. */
  readonly #parts: Map<string, Part>;
  #in_step = false;

  /** `parts` only decide what this client is sent. A new stream cannot add to a text that an earlier one began. */
  constructor(parts: readonly Part[]) {
    this.#parts = by_key(parts.map((part) => (is_text(part) ? { ...part, state: "done" } : part)));
  }

  update(parts: readonly Part[]): Chunk[] {
    const now = by_key(parts);
    const chunks = this.#take_back(now);
    for (const [key, old] of this.#parts) if (is_data(old) && !now.has(key)) now.set(key, ended(old));
    for (const [key, part] of now) {
      const fresh = this.#changes(key, this.#parts.get(key), part);
      if (fresh.length > 0) this.#parts.set(key, part);
      chunks.push(...fresh);
    }
    return chunks;
  }

  /** Ends the step and the texts that this stream began. */
  close(): Chunk[] {
    const open = [...this.#parts].filter(([, part]) => is_text(part) && part.state === "streaming");
    return [...open.map(([id, { type }]) => ({ type: `${type}-end`, id })), ...this.#finish_step()];
  }

  /** Empties the last step if it holds a call that is now left out, or text that a retry or a failure has discarded. */
  #take_back(now: Map<string, Part>): Chunk[] {
    const all = [...this.#parts];
    const step = all.slice(all.findLastIndex(([, { type }]) => type === "step-start") + 1);
    const stays = ([key, old]: [string, Part]) =>
      is_text(old) ? goes_on(old, now.get(key) as TextPart | undefined) : !is_tool(old) || now.has(key);
    if (step.every(stays)) return [];
    for (const [key] of step) this.#parts.delete(key);
    return [{ type: "reset-step" }];
  }

  #changes(key: string, old: Part | undefined, part: Part): Chunk[] {
    if (is_text(part)) return text_chunks(key, old as TextPart | undefined, part);
    if (is_tool(part)) return tool_chunks(old as ToolPart | undefined, part);
    if (is_data(part)) return JSON.stringify((old as DataPart)?.data) === JSON.stringify(part.data) ? [] : [part];
    if (old) return [];
    if (part.type === "file") return [part];
    const before = this.#finish_step();
    this.#in_step = true;
    return [...before, { type: "start-step" }];
  }

  #finish_step(): Chunk[] {
    return this.#in_step ? [{ type: "finish-step" }] : [];
  }
}

function by_key(parts: readonly Part[]): Map<string, Part> {
  let [step, files] = [0, 0];
  const key_of = (part: Part) => {
    if (is_tool(part)) return `tool ${part.toolCallId}`;
    if (is_data(part)) return `${part.type} ${part.id}`;
    if (part.type === "step-start") step++;
    return `${part.type}-${part.type === "file" ? files++ : step}`;
  };
  return new Map(parts.map((part) => [key_of(part), part]));
}

/** No chunk removes a data part. */
function ended(part: DataPart): DataPart {
  if (part.type === "data-show") return { ...part, data: { ...part.data, markdown: "" } };
  return { ...part, data: { ...part.data, waiting: false } };
}

function goes_on(old: TextPart, now: TextPart | undefined): boolean {
  return now !== undefined && (old.state === "done" ? now.text === old.text : now.text.startsWith(old.text));
}

function text_chunks(id: string, old: TextPart | undefined, { type, text, state }: TextPart): Chunk[] {
  if (old?.state === "done") return [];
  const delta = text.slice(old?.text.length);
  return [
    ...(old ? [] : [{ type: `${type}-start`, id }]),
    ...(delta ? [{ type: `${type}-delta`, id, delta }] : []),
    ...(state === "done" ? [{ type: `${type}-end`, id }] : []),
  ];
}

function tool_chunks(old: ToolPart | undefined, part: ToolPart): Chunk[] {
  const { toolCallId, state, input, output, errorText, providerExecuted, approval } = part;
  const chunks: Chunk[] = [];
  const call = { type: "tool-input-available", toolCallId, toolName: part.type.slice("tool-".length), input };
  const is_asked = approval && approval.id !== old?.approval?.id;
  // The user must see the input that is put up for approval, which a hook may have changed.
  if (!old || is_asked) chunks.push({ ...call, providerExecuted: true });
  if (approval) {
    const { id: approvalId, requestReason, descriptor: approvalDescriptor, approved, reason } = approval;
    if (is_asked)
      chunks.push({ type: "tool-approval-request", toolCallId, approvalId, reason: requestReason, approvalDescriptor });
    if (approved !== undefined && approved !== old?.approval?.approved)
      chunks.push({ type: "tool-approval-response", approvalId, approved, reason });
  }
  if (!providerExecuted && old?.providerExecuted !== false) chunks.push({ ...call, providerExecuted });
  if (state.startsWith("output-") && (chunks.length > 0 || state !== old?.state || !old.providerExecuted))
    chunks.push({ type: `tool-${state}`, toolCallId, output, errorText, providerExecuted });
  return chunks;
}

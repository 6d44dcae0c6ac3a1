import { images_to_read, output_text, READ_RESULT, step_text } from "@downcity/model";
import { is_content, type ToolMessage } from "@downcity/plugin-api";
import { head_of, tail_of } from "@downcity/support";
import { DowncityError, type JsonValue } from "@downcity/workspace/protocol";
import type { SessionJournal } from "../history/journal.ts";
import { type ComposedTool, host_tool, type ToolSpec } from "../tools/compose.ts";
import type { SessionSettings } from "./context.ts";

/** Offered from a session's first step, because a tool that appeared later would cost the prompt cache. */
export const READ_RESULT_SPEC = {
  type: "function",
  name: READ_RESULT,
  description: "Reads on in a result that was cut, or gives back a step or an image that was cleared.",
  inputSchema: {
    type: "object",
    properties: { call_id: { type: "string" }, step: { type: "integer" }, offset: { type: "integer" } },
  },
} satisfies ToolSpec;

/** One result may fill a tenth of the window, at four bytes a token. */
const WINDOW_SHARE = 0.1 * 4;
const NOTE_BYTES = 250;

export function result_limit({ max_result_bytes }: SessionSettings, context_window: number): number {
  return Math.max(NOTE_BYTES * 2, Math.floor(Math.min(max_result_bytes, context_window * WINDOW_SHARE)));
}

/** The start and end of a result that is too long, for the model. Undefined if it fits. */
export function cut_result(call_id: string, output: JsonValue, limit: number): JsonValue | undefined {
  const text = output_text(output);
  if (head_of(text, limit).length === text.length) return undefined;
  const room = limit - NOTE_BYTES;
  const head = head_of(text, Math.floor(room * 0.7));
  const tail = tail_of(text, Math.floor(room * 0.3));
  const missing = `${text.length - head.length - tail.length} of ${text.length} characters are cut here.`;
  const cut = `${head}\n[${missing} ${read_on({ call_id }, head.length)}]\n${tail}`;
  if (!is_content(output)) return cut;
  const images = output.parts.filter((part) => part.type === "image");
  return { type: "content", parts: [{ type: "text", text: cut }, ...images] } as JsonValue;
}

/** The tool itself, on one session's results. */
export function read_result_tool(journal: SessionJournal, limit: number): ComposedTool {
  return host_tool(READ_RESULT_SPEC, (input) => read_result(journal, input, limit));
}

async function read_result({ state, blobs }: SessionJournal, input: unknown, limit: number) {
  const { call_id, step, offset } = input as { call_id?: unknown; step?: unknown; offset?: number };
  const result = state.messages.findLast((message) => message.role === "tool" && message.call_id === call_id);
  const whole = async (message: ToolMessage) => {
    const facts = state.facts_of(message);
    if (facts?.cut === undefined) return state.shown(message);
    const record = await blobs.load(facts);
    return record.for_model ?? record.message.output;
  };
  const text = result?.role === "tool" ? output_text(await whole(result)) : step_text(state, Number(step ?? -1));
  const start = offset ?? 0;
  const images = start === 0 ? await images_to_read(state, { call_id, step }, blobs) : [];
  if (text === undefined && images.length > 0) return { type: "content", parts: images };
  if (text === undefined || !Number.isInteger(start) || start < 0) {
    const remedy =
      "Give the call_id and the offset from the note in a result that was cut, or the number of a cleared step.";
    throw new DowncityError("INVALID_TOOL_INPUT", remedy);
  }
  const page = head_of(text.slice(start), limit - NOTE_BYTES).toWellFormed();
  const end = start + page.length;
  const more = `\n[${text.length - end} characters more. ${read_on(result ? { call_id } : { step }, end)}]`;
  const shown = end < text.length ? page + more : page;
  return images.length > 0 ? { type: "content", parts: [{ type: "text", text: shown }, ...images] } : shown;
}

function read_on(what: object, offset: number): string {
  return `Call ${READ_RESULT} with ${JSON.stringify({ ...what, offset })} to read on.`;
}

import type { ErrorInfo, StopReason, Turn } from "@downcity/plugin-api";
import { RecentMessages } from "@downcity/records";
import { next_tick } from "@downcity/support";
import type { OpenSession } from "../http/agents.ts";
import { type EventStream, frame } from "../http/streams/event-stream.ts";
import { on_changes } from "../http/streams/views.ts";
import { type Chunk, ClientCopy } from "./chunks.ts";
import { answer_id, loose_questions, metadata_of, ui_messages, waits_for_client } from "./messages.ts";
import { take_snapshot } from "./snapshot.ts";
import type { ChatMetadata, Part } from "./types.ts";

/** One answer to stream. */
export interface Following {
  prompt_id: string;
  /** The prompt's turn. It is yet to come while a `before_prompt` hook asks the user. */
  turn: Promise<Turn>;
  /** What the client has of the answer. */
  parts?: readonly Part[];
}

const FINISH_REASONS: Record<StopReason, string> = {
  done: "stop",
  length: "length",
  refusal: "content-filter",
  error: "error",
  limit: "other",
  stopped: "other",
};

/**
 * Sends an answer until its turn ends, or waits for an approval or a tool's result: `useChat` sends those only between
 * streams. Nothing queues, as each round sends what the client lacks of the session as it stands.
 */
export async function send_answer(
  stream: EventStream,
  opened: OpenSession,
  { prompt_id, turn, parts = [] }: Following,
  describe: (error: unknown) => ErrorInfo,
): Promise<void> {
  const send = (chunks: Chunk[]) => stream.send(chunks.map((chunk) => frame(chunk)).join(""));
  const messageId = answer_id(prompt_id);
  const copy = new ClientCopy(parts);
  const recent = new RecentMessages(opened.controller.journal.blobs);
  const failed = (error: unknown): ChatMetadata => ({ stop_reason: "error", error: describe(error) });
  let result: ChatMetadata | undefined;
  let last: Chunk[] | undefined;
  void turn
    .then(({ finished }) => finished)
    .then(metadata_of, failed)
    .then((given) => (result = given));

  stream.if_cut_short = frame({
    type: "error",
    errorText: "The server closed the connection before the answer's end.",
  });
  await send([{ type: "start", messageId }]);
  await on_changes(stream, opened.controller, async () => {
    // The event that woke this may be the turn's last, whose result takes a moment to arrive.
    await next_tick();
    const ended = result;
    const snapshot = await take_snapshot(opened, recent, prompt_id);
    const answer = ui_messages(snapshot).find(({ id }) => id === messageId);
    const chunks = copy.update(answer?.parts ?? loose_questions(snapshot));
    await send(chunks);
    if (ended) last = ending(ended);
    else if (answer?.parts.some(waits_for_client)) last = [{ type: "finish", finishReason: "tool-calls" }];
    if (last) return "end";
    return chunks.length > 0 ? "sent" : "unchanged";
  }).catch((error) => {
    stream.signal.throwIfAborted();
    last = ending(failed(error));
  });
  last ??= ending({ stop_reason: "stopped", error: { code: "SESSION_CLOSED", message: "The chat was closed." } });
  await send([...copy.close(), ...last]);
  await stream.send("data: [DONE]\n\n");
}

/** `useChat` reads nothing after an error. */
function ending(messageMetadata: ChatMetadata): Chunk[] {
  const { stop_reason, error } = messageMetadata;
  const finish = { type: "finish", finishReason: FINISH_REASONS[stop_reason], messageMetadata };
  return error ? [finish, { type: "error", errorText: error.message }] : [finish];
}

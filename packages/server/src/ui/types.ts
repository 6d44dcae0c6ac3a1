// The AI SDK's UI messages, as far as we make them. `ai` is no dependency.
import type { ErrorInfo, Question, Shown, StopReason } from "@downcity/plugin-api";
import type { JsonValue } from "@downcity/workspace/protocol";

/** The `metadata` of an answer, once its turn has ended. */
export interface ChatMetadata {
  stop_reason: StopReason;
  /** If the stop reason is `error`, only the code says why. The handler's `on_error` gets the whole error. */
  error?: ErrorInfo;
}

/** The data parts, by name. A client's messages are of the type `UIMessage<ChatMetadata, ChatData>`. */
export type ChatData = {
  /** `answer` is set once it no longer waits, unless it was declined. */
  question: Question & { waiting: boolean; answer?: JsonValue };
  /** Empty `markdown` takes it away. The last answer has the current `panel` and `status` displays. */
  show: Shown;
};

export interface TextPart {
  type: "text" | "reasoning";
  text: string;
  state?: "streaming" | "done";
}

export interface ToolPart {
  type: `tool-${string}`;
  toolCallId: string;
  state:
    | "input-available"
    | "approval-requested"
    | "approval-responded"
    | "output-available"
    | "output-error"
    | "output-denied";
  input: unknown;
  output?: unknown;
  errorText?: string | undefined;
  /** False only while the client is to run the call. `useChat` calls `onToolCall` for no other. */
  providerExecuted: boolean;
  approval?: { id: string; requestReason?: string; descriptor?: object; approved?: boolean; reason?: string };
}

export type DataPart = {
  [Name in keyof ChatData]: { type: `data-${Name}`; id: string; data: ChatData[Name] };
}[keyof ChatData];

export type Part =
  | { type: "step-start" }
  | { type: "file"; mediaType: string; url: string; filename?: string }
  | TextPart
  | ToolPart
  | DataPart;

export interface UiMessage {
  id: string;
  role: "user" | "assistant";
  parts: Part[];
  metadata?: ChatMetadata | undefined;
}

export const is_text = (part: Part): part is TextPart => part.type === "text" || part.type === "reasoning";
export const is_tool = (part: Part): part is ToolPart => part.type.startsWith("tool-");
export const is_data = (part: Part): part is DataPart => part.type === "data-question" || part.type === "data-show";

import type { UseChatHelpers } from "@ai-sdk/react";
import type { ChatData, ChatMetadata } from "@downcity/agent/ui";
import { getToolName, isToolUIPart, type UIMessage } from "ai";
import { useState } from "react";

export type ShopMessage = UIMessage<ChatMetadata, ChatData>;
type Chat = UseChatHelpers<ShopMessage>;

const STATES: Record<string, string> = {
  "approval-requested": "needs your approval",
  "output-available": "done",
  "output-error": "failed",
  "output-denied": "denied",
};

export function Message({ message, chat, is_busy }: { message: ShopMessage; chat: Chat; is_busy: boolean }) {
  const [draft, set_draft] = useState<string>();
  const is_user = message.role === "user";

  function save() {
    const files = message.parts.filter((part) => part.type === "file");
    void chat.sendMessage({ text: draft ?? "", files, messageId: message.id });
    set_draft(undefined);
  }

  if (draft !== undefined) {
    return (
      <form className="composer" action={save}>
        <input aria-label="Edited message" required value={draft} onChange={(event) => set_draft(event.target.value)} />
        <button type="button" onClick={() => set_draft(undefined)}>
          Cancel
        </button>
        <button type="submit" className="primary" disabled={is_busy}>
          Save
        </button>
      </form>
    );
  }

  const edit = () => set_draft(message.parts.map((part) => (part.type === "text" ? part.text : "")).join(""));
  const regenerate = () => chat.regenerate({ messageId: message.id });
  return (
    <article className={message.role} aria-label={is_user ? "You" : "Assistant"}>
      <div className="parts">
        {message.parts.map((part, index) => (
          <Part key={index} part={part} chat={chat} is_busy={is_busy} />
        ))}
        {message.metadata?.stop_reason === "stopped" && <small>Stopped</small>}
      </div>
      <button type="button" className="quiet" disabled={is_busy} onClick={is_user ? edit : regenerate}>
        {is_user ? "Edit" : "Regenerate"}
      </button>
    </article>
  );
}

function Part({ part, chat, is_busy }: { part: ShopMessage["parts"][number]; chat: Chat; is_busy: boolean }) {
  if (part.type === "text") return <p>{part.text}</p>;
  if (part.type === "reasoning") return <small>{part.text}</small>;
  if (part.type === "file")
    return part.mediaType.startsWith("image/") ? <img src={part.url} alt="Attachment" /> : <code>{part.filename}</code>;
  if (!isToolUIPart(part)) return null;
  return (
    <div className={`tool ${part.state}`}>
      <code>
        {getToolName(part)} {JSON.stringify(part.input)}
      </code>
      <small>{STATES[part.state] ?? "running"}</small>
      {part.state === "approval-requested" && (
        <>
          <button
            type="button"
            disabled={is_busy}
            onClick={() => chat.addToolApprovalResponse({ id: part.approval.id, approved: false })}
          >
            Deny
          </button>
          <button
            type="button"
            className="primary"
            disabled={is_busy}
            onClick={() => chat.addToolApprovalResponse({ id: part.approval.id, approved: true })}
          >
            Approve
          </button>
        </>
      )}
    </div>
  );
}

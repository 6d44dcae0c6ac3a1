import { useChat } from "@ai-sdk/react";
import {
  DefaultChatTransport,
  lastAssistantMessageIsCompleteWithApprovalResponses as has_approvals,
  lastAssistantMessageIsCompleteWithToolCalls as has_results,
} from "ai";
import { type SubmitEvent, useRef, useState } from "react";
import { Message, type ShopMessage } from "./message.tsx";

const IDEAS = ["Show my orders", "Refund order 1001", "When do you deliver?", "How do I brew tea?"];

const transport = new DefaultChatTransport<ShopMessage>({
  prepareSendMessagesRequest: ({ id, trigger, messageId, messages, body }) => ({
    body: { ...body, id, trigger, messageId, messages: messages.slice(-1) },
  }),
});

export async function load_messages(id: string): Promise<ShopMessage[]> {
  const response = await fetch(`/api/chat/${id}`);
  if (response.status === 404) return [];
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** When the server refuses a request, the error's message is the response's JSON. */
function reason_of({ message }: Error): string {
  return message.startsWith('{"error"') ? JSON.parse(message).error.message : message;
}

export function Chat({ id, stored, on_finish }: { id: string; stored: ShopMessage[]; on_finish(): void }) {
  const chat = useChat<ShopMessage>({
    id,
    transport,
    messages: stored,
    resume: stored.length > 0,
    sendAutomaticallyWhen: (state) => has_approvals(state) || has_results(state),
    onToolCall({ toolCall }) {
      if (toolCall.toolName !== "get_time_zone") return;
      const output = Intl.DateTimeFormat().resolvedOptions().timeZone;
      void chat.addToolOutput({ tool: "get_time_zone", toolCallId: toolCall.toolCallId, output });
    },
    onFinish: on_finish,
  });
  const stop = () => fetch(`/api/chat/${id}/stop`, { method: "POST" });

  const [text, set_text] = useState("");
  const picker = useRef<HTMLInputElement>(null);
  const is_busy = chat.status === "submitted" || chat.status === "streaming";

  function send(event: SubmitEvent) {
    event.preventDefault();
    if (is_busy || !picker.current) return;
    void chat.sendMessage({ text, files: picker.current.files ?? undefined });
    set_text("");
    picker.current.value = "";
  }

  return (
    <main>
      <div className="scroll">
        <div role="log" aria-busy={is_busy}>
          {chat.messages.map((message) => (
            <Message key={message.id} message={message} chat={chat} is_busy={is_busy} />
          ))}
          {chat.error && (
            <p role="alert">
              {reason_of(chat.error)}{" "}
              <button type="button" onClick={() => location.reload()}>
                Reload
              </button>
            </p>
          )}
        </div>
      </div>
      <div className="ideas">
        {IDEAS.map((idea) => (
          <button key={idea} type="button" disabled={is_busy} onClick={() => chat.sendMessage({ text: idea })}>
            {idea}
          </button>
        ))}
      </div>
      <form className="composer" onSubmit={send}>
        <input
          aria-label="Message"
          placeholder="Ask about your orders"
          required
          value={text}
          onChange={(event) => set_text(event.target.value)}
        />
        <input aria-label="Attach files" type="file" multiple ref={picker} />
        {is_busy ? (
          <button key="stop" type="button" className="primary" onClick={stop}>
            Stop
          </button>
        ) : (
          <button key="send" type="submit" className="primary">
            Send
          </button>
        )}
      </form>
    </main>
  );
}

import type { SessionUpdate } from "@agentclientprotocol/sdk";
import { ignore } from "@downcity/support";
import type { SessionContext } from "./context.ts";

type LateUpdate = () => Promise<SessionUpdate | undefined>;

/** Sends a session's updates in order. Text that piles up behind a slow client goes out as one update. */
export class UpdateQueue {
  readonly #context: SessionContext;
  #waiting: (SessionUpdate | LateUpdate)[] = [];
  #sending: Promise<void> | undefined;

  constructor(context: SessionContext) {
    this.#context = context;
  }

  send(update: SessionUpdate): void {
    const last = this.#waiting.at(-1);
    if (typeof last === "function" || !join(last, update)) this.#waiting.push(update);
    this.#sending ??= this.#drain();
  }

  /** Keeps a place in the order for an update that takes time to make. */
  send_later(make: LateUpdate): void {
    this.#waiting.push(make);
    this.#sending ??= this.#drain();
  }

  /** Resolves when all has been written, or the connection has ended. */
  async flushed(): Promise<void> {
    await this.#sending;
  }

  async #drain(): Promise<void> {
    const { connection, session } = this.#context;
    while (this.#waiting.length > 0) {
      for (const next of this.#waiting.splice(0)) {
        const update = typeof next === "function" ? await next().catch(ignore) : next;
        if (update) await connection.client.notify("session/update", { sessionId: session.id, update }).catch(ignore);
      }
    }
    this.#sending = undefined;
  }
}

function join(last: SessionUpdate | undefined, next: SessionUpdate): boolean {
  if (next.sessionUpdate !== "agent_message_chunk" && next.sessionUpdate !== "agent_thought_chunk") return false;
  if (last?.sessionUpdate !== next.sessionUpdate || last.messageId !== next.messageId) return false;
  if (last.content.type !== "text" || next.content.type !== "text") return false;
  last.content.text += next.content.text;
  return true;
}

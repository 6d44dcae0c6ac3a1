import type { ServerContext } from "@modelcontextprotocol/server";

const INTERVAL_MS = 100;
/** A progress message is only a status line. The whole output is in the result. */
const MAX_MESSAGE_CHARACTERS = 4000;

/** A call's live output as progress: the count of characters so far, and the latest of them. */
export class Progress {
  #request: ServerContext["mcpReq"] | undefined;
  #count = 0;
  #unsent = "";
  /** Set until the message is written too, so that nothing piles up behind a slow client. */
  #timer: NodeJS.Timeout | undefined;

  report_to({ mcpReq }: ServerContext): void {
    if (mcpReq._meta?.progressToken !== undefined) this.#request = mcpReq;
  }

  add(text: string): void {
    this.#count += text.length;
    this.#unsent = (this.#unsent + text).slice(-MAX_MESSAGE_CHARACTERS);
    this.#schedule();
  }

  /** Stops reporting, since MCP allows no progress after a request's response. */
  pause(): void {
    this.#request = undefined;
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }

  #schedule(): void {
    if (this.#request && this.#unsent) this.#timer ??= setTimeout(() => this.#send(), INTERVAL_MS);
  }

  async #send(): Promise<void> {
    const request = this.#request;
    if (!request || request.signal.aborted) return;
    const params = {
      progressToken: request._meta?.progressToken,
      progress: this.#count,
      message: this.#unsent.toWellFormed(),
    };
    this.#unsent = "";
    // It fails only when the connection has ended, which stops the call.
    await request.notify({ method: "notifications/progress", params }).catch(() => undefined);
    this.#timer = undefined;
    this.#schedule();
  }
}

import type { OutputChunk } from "@downcity/workspace/protocol";
import { type Redactor, StreamRedactor } from "./redact.ts";

/** Passes on one call's streamed output, redacted, and up to `room` characters of it. */
export class LiveOutput {
  readonly #redactor: StreamRedactor<OutputChunk["stream"]>;
  #room: number;

  constructor(redactor: Redactor, room: number, send: (chunk: OutputChunk) => void) {
    this.#room = room;
    this.#redactor = new StreamRedactor(redactor, (stream, text) => {
      if (this.#room <= 0) return;
      const rest = text.length >= this.#room ? "\n[The rest of the live output is not shown.]\n" : "";
      send({ stream, text: text.slice(0, this.#room).toWellFormed() + rest });
      this.#room -= text.length;
    });
  }

  report({ stream, text }: OutputChunk): void {
    if (this.#room > 0) this.#redactor.write(stream, text);
  }

  /** Nothing is passed on after this. */
  end(): void {
    this.#redactor.flush();
    this.#room = 0;
  }
}

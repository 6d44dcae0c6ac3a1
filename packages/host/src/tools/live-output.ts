import type { OutputChunk } from "@downcity/workspace/protocol";
import type { Redactor } from "../agent/redact.ts";

/** Passes on one call's streamed output, with secrets redacted even where two chunks share one. */
export class LiveOutput {
  readonly #redactor: Redactor;
  readonly #send: (chunk: OutputChunk) => void;
  readonly #held = { stdout: "", stderr: "" };
  #room: number;

  /** `room` is how many characters may pass. */
  constructor(redactor: Redactor, room: number, send: (chunk: OutputChunk) => void) {
    this.#room = room;
    this.#redactor = redactor;
    this.#send = send;
  }

  report({ stream, text }: OutputChunk): void {
    if (this.#room <= 0) return;
    const clean = this.#redactor.text(this.#held[stream] + text);
    const ready = Math.min(clean.length - this.#redactor.undecided(clean), this.#room);
    this.#room -= ready;
    this.#held[stream] = clean.slice(ready);
    if (ready > 0) this.#send({ stream, text: clean.slice(0, ready).toWellFormed() });
    if (this.#room <= 0) this.#send({ stream, text: "\n[The rest of the live output is not shown.]\n" });
  }

  /** Nothing is passed on after this. */
  end(): void {
    for (const stream of ["stdout", "stderr"] as const) {
      if (this.#room > 0 && this.#held[stream]) this.#send({ stream, text: this.#held[stream] });
    }
    this.#room = 0;
  }
}

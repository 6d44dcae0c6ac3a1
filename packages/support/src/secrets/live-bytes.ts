import type { OutputChunk, Stdio } from "@downcity/workspace/protocol";
import { type Redactor, StreamRedactor } from "./redact.ts";

type Stream = OutputChunk["stream"];

/** The streams of the command that a direct call of `shell_exec` runs. The bytes heard are the listener's to keep. */
export interface DirectStdio extends Stdio {
  /** A secret was replaced in bytes that are yet to be heard, so they are not exactly what the command printed. */
  on_redacted?(stream: Stream): void;
}

/** So many bytes are safe to pass as a function's arguments. */
const PIECE = 8192;

/** Passes on one call's output as bytes, exact but for secrets. */
export class LiveBytes {
  readonly #write: (stream: Stream, bytes: Uint8Array) => void;
  readonly #flush: () => void;
  #has_ended = false;

  constructor(redactor: Redactor, stdio: DirectStdio) {
    const secrets = redactor.for_bytes();
    const redactor_of = (stream: Stream) => {
      const hide = (text: string) => {
        const clean = secrets.hide(text);
        if (clean !== text) stdio.on_redacted?.(stream);
        return clean;
      };
      const undecided = (text: string) => secrets.undecided(text);
      return new StreamRedactor<Stream>({ hide, undecided }, (_, text) => stdio.on_bytes?.(stream, to_bytes(text)));
    };
    const streams = { stdout: redactor_of("stdout"), stderr: redactor_of("stderr") };
    this.#write = secrets.has_secrets
      ? (stream, bytes) => streams[stream].write(stream, to_text(bytes))
      : (stream, bytes) => stdio.on_bytes?.(stream, new Uint8Array(bytes));
    this.#flush = () => {
      for (const stream of Object.values(streams)) stream.flush();
    };
  }

  readonly write = (stream: Stream, bytes: Uint8Array): void => {
    if (!this.#has_ended) this.#write(stream, bytes);
  };

  /** Nothing is passed on after this. */
  end(): void {
    this.#has_ended = true;
    this.#flush();
  }
}

function to_text(bytes: Uint8Array): string {
  let text = "";
  for (let at = 0; at < bytes.length; at += PIECE) {
    text += Reflect.apply(String.fromCharCode, undefined, bytes.subarray(at, at + PIECE));
  }
  return text;
}

function to_bytes(text: string): Uint8Array {
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return bytes;
}

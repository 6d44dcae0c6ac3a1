import { unless_failed } from "@downcity/workspace/checks";
import { DowncityError, type OutputChunk } from "@downcity/workspace/protocol";
import { make_writes_blocking } from "./output.ts";
import { plain } from "./text.ts";

type Stream = OutputChunk["stream"];

/** Passes a command's output on: exact to a file or a pipe, and as harmless text to a terminal. */
export class OutputRelay {
  readonly #stop = new AbortController();
  readonly #decoders = { stdout: new TextDecoder(), stderr: new TextDecoder() };
  readonly #strict = new TextDecoder("utf-8", { fatal: true });
  #is_binary = false;
  is_redacted = false;
  has_written = false;

  constructor() {
    make_writes_blocking();
    process.stdout.once("error", (error) => this.#stop.abort(error));
  }

  /** Aborts when stdout cannot be written, or could only be given damaged data, and on `stop`. */
  get signal(): AbortSignal {
    return this.#stop.signal;
  }

  stop(reason: DowncityError): void {
    this.#stop.abort(reason);
  }

  readonly on_redacted = (stream: Stream): void => {
    this.is_redacted ||= stream === "stdout";
  };

  readonly on_bytes = (stream: Stream, bytes: Uint8Array): void => {
    const target = process[stream];
    if (stream === "stdout" && !target.isTTY) this.#check(bytes);
    if (this.signal.aborted) return;
    this.has_written = true;
    target.write(target.isTTY ? plain(this.#decoders[stream].decode(bytes, { stream: true })) : bytes);
  };

  /** Stops the command if a secret was redacted from binary output, as that corrupts it. Redacted text is still usable. */
  #check(bytes: Uint8Array): void {
    const as_text = () => this.#strict.decode(bytes, { stream: true });
    this.#is_binary ||= bytes.includes(0) || unless_failed(as_text) === undefined;
    if (!this.#is_binary || !this.is_redacted) return;
    const cause = "The output is binary and holds a secret. Redacting that damages it, so it was cut short.";
    const remedy = "Leave out the file with the secret, or redirect to a file inside the command.";
    this.stop(new DowncityError("SECRET_IN_OUTPUT", `${cause} ${remedy}`));
  }
}

import { within } from "../../async.ts";
import type { Channel } from "./enclosure.ts";
import { sandbox_lost } from "./errors.ts";
import { MarkerReader, make_nonce } from "./markers.ts";
import { request_script } from "./scripts.ts";

const LONGEST_REPLY = 8192;

/** The enclosure's first shell. It runs no command of the user's, and so stays free to start workers and end trees. */
export class Control {
  readonly #channel: Channel;
  readonly #nonce = make_nonce();
  readonly #requests: PromiseWithResolvers<string>[] = [];
  readonly #end = Promise.withResolvers<void>();
  readonly ended = this.#end.promise;
  #ended = false;
  /** What was printed since the last reply. */
  output = "";

  constructor(channel: Channel) {
    this.#channel = channel;
    const keep = (bytes: Uint8Array) => {
      this.output += Buffer.from(bytes.subarray(0, Math.max(0, LONGEST_REPLY - this.output.length))).toString();
    };
    const reader = new MarkerReader(this.#nonce, keep, () => {
      this.#requests.shift()?.resolve(this.output);
      this.output = "";
    });
    channel.input.on("error", () => {});
    channel.read(
      (stream, bytes) => (stream === "stdout" ? reader.push(bytes) : keep(bytes)),
      () => this.destroy(),
    );
  }

  /** A shell that does not answer in time, because a command stopped it, counts as ended. */
  async run(script: string, timeout_ms = 20_000): Promise<string> {
    if (this.#ended) throw sandbox_lost();
    const request = Promise.withResolvers<string>();
    this.#requests.push(request);
    this.#channel.input.write(request_script(this.#nonce, script));
    const reply = await within(timeout_ms, request.promise);
    if (reply !== undefined) return reply;
    this.destroy();
    throw sandbox_lost();
  }

  /** Lets the shell finish, which runs its exit trap. */
  async finish(): Promise<void> {
    this.#channel.input.end();
    await within(5000, this.ended);
  }

  destroy(): void {
    if (this.#ended) return;
    this.#ended = true;
    this.#channel.destroy();
    for (const request of this.#requests.splice(0)) request.reject(sandbox_lost());
    this.#end.resolve();
  }
}

import { DowncityError, message_of, type StorageScope } from "@downcity/workspace/protocol";
import { FORMAT, parse_records } from "../storage/record-log.ts";
import { ignore, Queue } from "../support/async.ts";
import { error_info } from "../support/failure.ts";
import type { SessionHost } from "./host.ts";
import type { Journal } from "./journal.ts";
import { inbox_key } from "./keys.ts";
import type { Command, Writer } from "./writer.ts";

interface Letter {
  format: number;
  command_id: string;
  command: Command;
}

/** How hosts that share storage reach a session's writer. It answers each command with a `handled` record. */
export class Inbox {
  /** Commands that this host has sent, and whose answers it has yet to read. */
  readonly unanswered = new Map<string, PromiseWithResolvers<void>>();
  readonly #scope: StorageScope;
  readonly #journal: Journal;
  readonly #host: SessionHost;

  constructor(scope: StorageScope, journal: Journal, host: SessionHost) {
    this.#scope = scope;
    this.#journal = journal;
    this.#host = host;
  }

  async send(command: Command): Promise<{ answered: Promise<void> }> {
    const letter: Letter = { format: FORMAT, command_id: crypto.randomUUID(), command };
    await this.#scope.append(inbox_key(this.#journal.id), [JSON.stringify(letter)]);
    const answer = Promise.withResolvers<void>();
    this.unanswered.set(letter.command_id, answer);
    return { answered: answer.promise };
  }

  /** Settles the sent commands that the log now answers. */
  collect(): void {
    for (const [command_id, answer] of this.unanswered) {
      const handled = this.#journal.state.handled.get(command_id);
      if (!handled) continue;
      this.unanswered.delete(command_id);
      if (handled.error) answer.reject(new DowncityError(handled.error.code, handled.error.message));
      else answer.resolve();
    }
  }

  give_up(error: unknown): void {
    for (const answer of this.unanswered.values()) answer.reject(error);
    this.unanswered.clear();
  }

  /** Hands the writer what is in the inbox and whatever comes, until the returned function is called. */
  async serve(writer: Writer): Promise<() => void> {
    const key = inbox_key(this.#journal.id);
    const reads = new Queue();
    let offset = 0;
    let serving = true;
    const drain = () =>
      reads.run(async () => {
        const page = await this.#scope.read(key, { offset });
        if (!page || !serving) return;
        offset = page.offset;
        for (const letter of parse_records<Letter>(page.records, `the inbox of session "${this.#journal.id}"`)) {
          if (!this.#journal.state.handled.has(letter.command_id)) writer.activity.track(this.#handle(writer, letter));
        }
      });
    const log = (error: unknown) => this.#host.logger.error(message_of(error), { session_id: this.#journal.id });
    const unwatch = await this.#scope.watch(key, () => drain().catch(log));
    await drain().catch(log);
    return () => {
      serving = false;
      unwatch();
    };
  }

  async #handle(writer: Writer, { command_id, command }: Letter): Promise<void> {
    const error = await writer.execute(command).then(() => undefined, error_info);
    // If the answer cannot be stored, the next writer handles the command again.
    await Promise.try(() => this.#journal.commit([{ type: "handled", command_id, error }])).then(
      () => this.collect(),
      ignore,
    );
  }
}

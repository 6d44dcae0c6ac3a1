import type { ErrorInfo, Logger } from "@downcity/plugin-api";
import { type Activity, error_info, ignore, Queue } from "@downcity/support";
import { DowncityError, message_of, type StorageScope } from "@downcity/workspace/protocol";
import { inbox_key } from "../keys.ts";
import { FORMAT, parse_records } from "../record-log.ts";

interface InboxRecord<Command> {
  format: number;
  command_id: string;
  command: Command;
}

/** The record, in the session's own log, that answers a command from its inbox. */
export interface Handled {
  type: "handled";
  command_id: string;
  error?: ErrorInfo | undefined;
}

/** A log's writer. A command is JSON, and safe to repeat: a writer may die before it has stored the answer. */
export interface Recipient<Command, Result = unknown> {
  /** While it is busy, the lease is kept. */
  readonly activity: Activity;
  /** Commands take effect in the order of the calls. */
  execute(command: Command): PromiseLike<Result>;
}

export interface LogAddress {
  readonly scope: StorageScope;
  readonly id: string;
  /** Names the log in messages. */
  readonly what: string;
  readonly logger: Logger;
}

/** The log that answers the commands. */
interface AnswerLog {
  readonly address: LogAddress;
  readonly state: { readonly handled: ReadonlyMap<string, Handled> };
  commit(records: Handled[]): Promise<void>;
}

/** How hosts that share storage reach a session's writer. */
export class Inbox<Command> {
  /** Commands that this host has sent, and whose answers it has yet to read. */
  readonly unanswered = new Map<string, PromiseWithResolvers<void>>();
  readonly #journal: AnswerLog;
  /** Every request before `offset` has an answer in `state`, so the next lease need not read those again. */
  #answered: { state: object; offset: number } | undefined;

  constructor(journal: AnswerLog) {
    this.#journal = journal;
  }

  async send(command: Command): Promise<{ answered: Promise<void> }> {
    const { scope, id } = this.#journal.address;
    const request: InboxRecord<Command> = { format: FORMAT, command_id: crypto.randomUUID(), command };
    await scope.append(inbox_key(id), [JSON.stringify(request)]);
    const answer = Promise.withResolvers<void>();
    this.unanswered.set(request.command_id, answer);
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
  async serve(writer: Recipient<Command>): Promise<() => void> {
    const { scope, id, what, logger } = this.#journal.address;
    const key = inbox_key(id);
    const reads = new Queue();
    const { state } = this.#journal;
    let offset = this.#answered?.state === state ? this.#answered.offset : 0;
    let all_answered = true;
    let serving = true;
    const drain = () =>
      reads.run(async () => {
        const page = await scope.read(key, { offset });
        if (!page || !serving) return;
        offset = page.offset;
        for (const request of parse_records<InboxRecord<Command>>(page.records, `the inbox of ${what}`)) {
          if (state.handled.has(request.command_id)) continue;
          all_answered = false;
          writer.activity.track(this.#handle(writer, request));
        }
        if (all_answered) this.#answered = { state, offset };
      });
    const log = (error: unknown) => logger.error(message_of(error), { session_id: id });
    const unwatch = await scope.watch(key, () => drain().catch(log));
    await drain().catch(log);
    return () => {
      serving = false;
      unwatch();
    };
  }

  async #handle(writer: Recipient<Command>, { command_id, command }: InboxRecord<Command>): Promise<void> {
    const error = await writer.execute(command).then(() => undefined, error_info);
    // If the answer cannot be stored, the next writer handles the command again.
    await Promise.try(() => this.#journal.commit([{ type: "handled", command_id, error }])).then(
      () => this.collect(),
      ignore,
    );
  }
}

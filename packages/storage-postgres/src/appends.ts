import { randomUUID } from "node:crypto";
import { setImmediate as next_turn } from "node:timers/promises";
import { storage_errors } from "@downcity/workspace/protocol";
import { type Database, refusal_state } from "./database.ts";
import type { PostgresWriter } from "./writer.ts";

/** A batch stops taking further writers at this many characters. */
const BATCH_LENGTH = 8 * 1024 * 1024;

interface Pending {
  lines: string;
  count: number;
  done: PromiseWithResolvers<void>;
}

export function lines_of(records: readonly string[]): string {
  return records.length === 0 ? "" : `${records.join("\n")}\n`;
}

/** Sends what all of this host's writers have appended as one statement, and so one commit, at a time. */
export class AppendQueue {
  readonly #database: Database;
  readonly #pending = new Map<PostgresWriter, Pending>();
  #draining?: Promise<void>;

  constructor(database: Database) {
    this.#database = database;
  }

  add(writer: PostgresWriter, records: readonly string[]): Promise<void> {
    const pending = this.#pending.get(writer) ?? { lines: "", count: 0, done: Promise.withResolvers<void>() };
    this.#pending.set(writer, pending);
    pending.lines += lines_of(records);
    pending.count += records.length;
    this.#draining ??= this.#drain();
    return pending.done.promise;
  }

  async idle(): Promise<void> {
    await this.#draining;
  }

  async #drain(): Promise<void> {
    while (this.#pending.size > 0) {
      // Lets the writers that the last batch woke join this one.
      await next_turn();
      const batch = this.#take_batch();
      if (batch.length > 0) await this.#send(batch);
    }
    this.#draining = undefined;
  }

  #take_batch(): [PostgresWriter, Pending][] {
    const batch: [PostgresWriter, Pending][] = [];
    let length = 0;
    for (const [writer, pending] of this.#pending) {
      if (length >= BATCH_LENGTH) break;
      this.#pending.delete(writer);
      length += pending.lines.length;
      if (writer.lost) pending.done.reject(storage_errors.lease_lost(writer.key));
      else batch.push([writer, pending]);
    }
    return batch;
  }

  async #send(batch: [PostgresWriter, Pending][]): Promise<void> {
    try {
      const rows = await this.#database.call<{ result: string }>(
        "append_leased",
        randomUUID(),
        batch.map(([writer]) => writer.log),
        batch.map(([writer]) => writer.lease),
        batch.map(([writer]) => writer.offset),
        batch.map(([, { count }]) => count),
        batch.map(([, { lines }]) => lines).join(""),
      );
      const refused = new Set(rows.map((row) => row.result));
      for (const [writer, { count, done }] of batch) {
        if (refused.has(writer.lease)) {
          writer.lose();
          done.reject(storage_errors.lease_lost(writer.key));
        } else {
          writer.offset += count;
          done.resolve();
        }
      }
    } catch (error) {
      for (const [writer, { done }] of batch) {
        // With no answer, the writer cannot know where its log ends. The next holder reads it afresh.
        if (refusal_state(error) === undefined) writer.lose();
        done.reject(error);
      }
    }
  }
}

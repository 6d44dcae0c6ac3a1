import { type Logger, with_contents } from "@downcity/plugin-api";
import { FORMAT } from "@downcity/records";
import { ignore, Queue } from "@downcity/support";
import type { Redactor } from "@downcity/support/secrets";
import { type JsonValue, message_of, type StorageScope } from "@downcity/workspace/protocol";

export interface LogEntry {
  /** ISO 8601. */
  time: string;
  level: keyof Logger;
  message: string;
  plugin?: string;
  data?: JsonValue;
}

export type LogSink = (level: keyof Logger, message: string, data?: object, plugin?: string) => void;

const BATCH_MS = 100;

export function logger_for(sink: LogSink, plugin?: string): Logger {
  const at = (level: keyof Logger) => (message: string, data?: object) => sink(level, message, data, plugin);
  return { debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error") };
}

type OnLog = ((entry: LogEntry) => void) | undefined;

/** An Agent's logs. What concerns no one Workspace, such as a plugin's `start`, goes to the one entered last. */
export class AgentLog {
  readonly #on_log: OnLog;
  #latest: WorkspaceLog | undefined;

  constructor(on_log: OnLog) {
    this.#on_log = on_log;
  }

  readonly write: LogSink = (...entry) => this.#latest?.write(...entry);

  open(scope: StorageScope, redactor: Redactor): WorkspaceLog {
    this.#latest = new WorkspaceLog(scope, redactor, this.#on_log);
    return this.#latest;
  }

  async flush(): Promise<void> {
    await this.#latest?.flush();
  }
}

/** One Workspace's `logs/<date>.jsonl`. Logging never throws, and never holds up its caller. */
export class WorkspaceLog {
  readonly #scope: StorageScope;
  readonly #redactor: Redactor;
  readonly #on_log: OnLog;
  readonly #writes = new Queue();
  #lines: string[] = [];
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(scope: StorageScope, redactor: Redactor, on_log: OnLog) {
    this.#scope = scope;
    this.#redactor = redactor;
    this.#on_log = on_log;
  }

  readonly write: LogSink = (level, message, data, plugin) => {
    const text = this.#redactor.text(message_of(message));
    const entry = { time: new Date().toISOString(), level, message: text, plugin, data: data && this.#plain(data) };
    this.#lines.push(JSON.stringify({ format: FORMAT, ...entry }));
    this.#timer ??= setTimeout(() => this.flush().catch(ignore), BATCH_MS);
    if (this.#on_log) Promise.try(this.#on_log, entry).catch(ignore);
  };

  flush(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    return this.#writes.run(async () => {
      const lines = this.#lines;
      this.#lines = [];
      if (lines.length > 0) await this.#scope.append(["logs", `${new Date().toISOString().slice(0, 10)}.jsonl`], lines);
    });
  }

  #plain(data: object): JsonValue {
    const readable = (value: unknown) =>
      value instanceof Error ? (value.stack ?? value.message) : with_contents(value);
    try {
      return this.#redactor.json(data, readable);
    } catch (error) {
      return `not JSON: ${message_of(error)}`;
    }
  }
}

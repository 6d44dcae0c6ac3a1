import { type Logger, with_contents } from "@downcity/plugin-api";
import { ignore, Queue } from "@downcity/support";
import type { Redactor } from "@downcity/support/secrets";
import { type JsonValue, message_of, type StorageScope } from "@downcity/workspace/protocol";
import { FORMAT } from "./record-log.ts";

/** One line of diagnostics, with secrets masked. */
export interface LogEntry {
  /** ISO 8601. */
  time: string;
  level: keyof Logger;
  message: string;
  plugin?: string;
  data?: JsonValue;
}

export type LogSink = (level: keyof Logger, message: string, data?: object, plugin?: string) => void;

export const LOG_LIMITS = {
  /** How many days a day's diagnostics in `logs/` are kept. */
  max_log_days: 30,
};

const BATCH_MS = 100;
const DAY_MS = 86_400_000;

export function logger_for(sink: LogSink, plugin?: string): Logger {
  const at = (level: keyof Logger) => (message: string, data?: object) => sink(level, message, data, plugin);
  return { debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error") };
}

interface LogSettings extends Readonly<typeof LOG_LIMITS> {
  readonly on_log?: ((entry: LogEntry) => void) | undefined;
}

/** An Agent's logs. What concerns no one Workspace, such as a plugin's `start`, goes to the one entered last. */
export class AgentLog {
  readonly #settings: LogSettings;
  #latest: WorkspaceLog | undefined;

  constructor(settings: LogSettings) {
    this.#settings = settings;
  }

  readonly write: LogSink = (...entry) => this.#latest?.write(...entry);

  open(scope: StorageScope, redactor: Redactor): WorkspaceLog {
    this.#latest = new WorkspaceLog(scope, redactor, this.#settings);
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
  readonly #settings: LogSettings;
  readonly #writes = new Queue();
  #lines: string[] = [];
  #timer: ReturnType<typeof setTimeout> | undefined;
  #pruned_on: string | undefined;

  constructor(scope: StorageScope, redactor: Redactor, settings: LogSettings) {
    this.#scope = scope;
    this.#redactor = redactor;
    this.#settings = settings;
  }

  readonly write: LogSink = (level, message, data, plugin) => {
    const text = this.#redactor.text(message_of(message));
    const entry = { time: new Date().toISOString(), level, message: text, plugin, data: data && this.#plain(data) };
    this.#lines.push(JSON.stringify({ format: FORMAT, ...entry }));
    this.#timer ??= setTimeout(() => this.flush().catch(ignore), BATCH_MS);
    if (this.#settings.on_log) Promise.try(this.#settings.on_log, entry).catch(ignore);
  };

  flush(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    return this.#writes.run(async () => {
      const lines = this.#lines;
      this.#lines = [];
      if (lines.length === 0) return;
      const today = new Date().toISOString().slice(0, 10);
      // First, since that may be what makes room. A failure leaves the old logs for another day.
      if (this.#pruned_on !== today) await this.#prune().catch(ignore);
      this.#pruned_on = today;
      await this.#scope.append(["logs", `${today}.jsonl`], lines);
    });
  }

  async #prune(): Promise<void> {
    const limit = Date.now() - (this.#settings.max_log_days + 1) * DAY_MS;
    for (const { name } of await this.#scope.list(["logs"])) {
      const [, day] = /^(\d{4}-\d\d-\d\d)\.jsonl$/.exec(name) ?? [];
      if (day && Date.parse(day) < limit) await this.#scope.remove(["logs", name]);
    }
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

import { Queue } from "@downcity/support";
import { is_object, unless_failed } from "@downcity/workspace/checks";
import {
  type Awaitable,
  DowncityError,
  type LogPage,
  type LogWriter,
  type StorageKey,
  type StorageScope,
} from "@downcity/workspace/protocol";

/** The version of every stored format. A log's first record carries it as `format`. */
export const FORMAT = 4;
/** A long log is read in pages, so that little of its text is in memory at once. */
const PAGE_RECORDS = 1000;

/** `what` names the log in errors, and `first` is the number of records that come before these. */
export function parse_records<Entry>(lines: readonly string[], what: string, first = 0): Entry[] {
  return lines.map((line, index) => {
    const record: unknown = unless_failed(() => JSON.parse(line));
    const number = first + index + 1;
    if (!is_object(record) || (number === 1 && typeof record.format !== "number")) {
      const remedy = "Nothing was changed. Repair that line, or restore the log from a backup.";
      throw new DowncityError("STORAGE_CORRUPT", `Record ${number} of ${what} is damaged. ${remedy}`);
    }
    if (number === 1) check_format(record.format as number, what);
    return record as Entry;
  });
}

export function check_format(format: number, what: string): void {
  if (format <= FORMAT) return;
  const message = `The format of ${what} is ${format}, and this version reads up to ${FORMAT}. Upgrade Downcity.`;
  throw new DowncityError("FORMAT_TOO_NEW", message);
}

const to_line = (record: unknown) => JSON.stringify(record);

/** An append-only log of JSON records, which anybody reads and one holder of its lease writes. */
export class RecordLog<Entry> {
  readonly #scope: StorageScope;
  readonly #key: StorageKey;
  readonly #what: string;
  /** Appends that wait for something else to be stored first, and those behind them. */
  readonly #delayed = new Queue();
  #writer: LogWriter | undefined;
  #offset = 0;
  #count = 0;
  #first_line: string | undefined;
  /** Whether this lease has appended. If not, its offset may be older than what was read, and is ignored. */
  #has_written = false;

  constructor(scope: StorageScope, key: StorageKey, what: string) {
    this.#scope = scope;
    this.#key = key;
    this.#what = what;
  }

  get writer(): LogWriter | undefined {
    return this.#writer;
  }

  /**
   * The records that this object has neither read nor written, or undefined if there is no log. `from_start` means
   * that they are the whole log: what was folded before, if anything, is void. One call at a time.
   */
  async read(): Promise<{ records: Entry[]; from_start: boolean } | undefined> {
    if (this.#count > 0) {
      const head = await this.#scope.read(this.#key, { limit: 1 });
      if (head?.records[0] !== this.#first_line) this.rewind();
    }
    const from_start = this.#count === 0;
    const records: Entry[] = [];
    let first_line = this.#first_line;
    let page: LogPage | undefined = { records: [], offset: this.#offset };
    do {
      page = await this.#scope.read(this.#key, { offset: page.offset, limit: PAGE_RECORDS });
      if (!page) return undefined;
      if (from_start && records.length === 0) first_line = page.records[0];
      records.push(...parse_records<Entry>(page.records, this.#what, this.#count + records.length));
    } while (page.records.length === PAGE_RECORDS);
    if (first_line === undefined) return undefined;
    this.#first_line = first_line;
    this.#count += records.length;
    this.#offset = page.offset;
    return { records, from_start };
  }

  /** Makes the next `read` start over. */
  rewind(): void {
    this.#offset = 0;
    this.#count = 0;
  }

  /** Takes the lease, unless somebody holds it. `read` before appending. */
  async acquire(): Promise<LogWriter | undefined> {
    this.#writer = await this.#scope.lease(this.#key);
    return this.#writer;
  }

  /** The records are not sent to storage before `after` has resolved. */
  append(records: readonly Entry[], after?: Promise<void>): Awaitable<void> {
    const writer = this.#held();
    const lines = records.map(to_line);
    const send_later = async () => {
      await after;
      return { sent: writer.append(lines) };
    };
    const is_delayed = after ?? this.#delayed.pending;
    const written = is_delayed ? this.#delayed.run(send_later).then(({ sent }) => sent) : writer.append(lines);
    if (this.#count === 0) this.#first_line = lines[0];
    this.#count += lines.length;
    this.#has_written = true;
    return written;
  }

  async sync(): Promise<void> {
    const writer = this.#held();
    if (this.#delayed.pending) await this.#delayed.pending;
    await writer.sync();
  }

  async release(): Promise<void> {
    const writer = this.#writer;
    this.#writer = undefined;
    if (!writer) return;
    try {
      if (this.#delayed.pending) await this.#delayed.pending;
      await writer.release();
    } finally {
      if (this.#count > 0 && this.#has_written) this.#offset = writer.offset;
      this.#has_written = false;
    }
  }

  #held(): LogWriter {
    if (this.#writer) return this.#writer;
    throw new DowncityError("LEASE_LOST", `This process is no longer the writer of ${this.#what}. Try again.`);
  }
}

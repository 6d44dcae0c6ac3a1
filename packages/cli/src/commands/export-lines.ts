// The lines of `sessions export`: `{ id, archived, records, children?, more? }`, for a session and its descendants. With
// `more`, the next line goes on with the last session of this one, so that no line has to hold all its attachments.
import { createReadStream } from "node:fs";
import { is_text_list } from "@downcity/plugin-api";
import { parse_json, unless_failed } from "@downcity/workspace/checks";
import { DowncityError } from "@downcity/workspace/protocol";
import { safe_json } from "../terminal/text.ts";

export interface Exported<Records = string[]> {
  id: string;
  archived: boolean;
  records: Records;
}

type Streamed = Exported<AsyncIterable<string>>;

const LINE_BYTES = 8_000_000;

/** `family` is a session and its descendants, each after its parent. */
export async function print_family(family: Streamed[]): Promise<void> {
  let line: Exported[] = [];
  let bytes = 0;
  const print = (more?: true) => {
    const [own, ...children] = line;
    const text = safe_json({ ...own, children: children[0] && children, more });
    return new Promise((written) => process.stdout.write(`${text}\n`, written));
  };
  for (const session of family) {
    let records: string[] = [];
    line.push({ ...session, records });
    for await (const record of session.records) {
      bytes += record.length;
      if (bytes > LINE_BYTES && records.length > 0) {
        await print(true);
        records = [];
        line = [{ ...session, records }];
        bytes = record.length;
      }
      records.push(record);
    }
  }
  await print();
}

/** The families in an export. Read each session's records to their end before taking the next. */
export async function* read_families(file: string): AsyncGenerator<Iterable<Streamed>> {
  const lines = read_lines(file);
  for await (let line of lines) {
    async function* records_of(session: Exported) {
      yield* session.records;
      while (line.more && line.sessions.length === 0) {
        const next = await lines.next();
        if (next.done || next.value.sessions[0]?.id !== session.id)
          throw refuse(`The export lacks the rest of session "${session.id}".`);
        line = next.value;
        yield* (line.sessions.shift() as Exported).records;
      }
    }
    function* family() {
      for (let session = line.sessions.shift(); session; session = line.sessions.shift())
        yield { ...session, records: records_of(session) };
    }
    yield family();
  }
}

const refuse = (fault: string) =>
  new DowncityError("INVALID_ARGUMENT", `${fault} The sessions before it were imported.`);

async function* read_lines(file: string): AsyncGenerator<{ sessions: Exported[]; more: boolean }> {
  if (file === "-" && process.stdin.isTTY) throw new DowncityError("INVALID_ARGUMENT", "Name a file, or pipe one in.");
  let number = 0;
  for await (const line of split_lines((file === "-" ? process.stdin : createReadStream(file)).setEncoding("utf8"))) {
    number++;
    if (line.trim() === "") continue;
    const limits = { max_depth: 4, max_values: 2_000_000 };
    const entry = unless_failed(() => Object(parse_json(line.trim(), "The line", limits)));
    const sessions = [entry, entry?.children ?? []].flat();
    if (!sessions.every((each) => is_text_list(each?.records)))
      throw refuse(`Line ${number} is not what \`downcity sessions export\` prints, as UTF-8.`);
    yield { sessions, more: entry.more === true };
  }
}

/** Readline would read up to a thousand lines ahead, however long they are. */
async function* split_lines(chunks: AsyncIterable<string>): AsyncGenerator<string> {
  let line = "";
  for await (const chunk of chunks) {
    const [first, ...others] = chunk.split(/\r\n?|\n/);
    line += first;
    for (const next of others) {
      yield line;
      line = next;
    }
  }
  yield line;
}

// What is read from files for a prompt: attachments, and the schema of the answer.
import { isUtf8 } from "node:buffer";
import { readFileSync, statSync } from "node:fs";
import { basename } from "node:path";
import { image_type } from "@downcity/workspace";
import { is_object } from "@downcity/workspace/checks";
import { DowncityError, message_of } from "@downcity/workspace/protocol";

export type Attachment =
  { type: "text"; text: string } | { type: "image" | "file"; data: Uint8Array; media_type: string; name: string };

const MAX_BYTES = 32_000_000;

const refuse = (flag: string, fault: string) => new DowncityError("INVALID_ARGUMENT", `${flag}: ${fault}`);

function read_file(flag: string, path: string): Buffer {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile()) throw refuse(flag, `There is no file ${path}.`);
  if (stats.size > MAX_BYTES) throw refuse(flag, `${path} is over ${MAX_BYTES} bytes.`);
  try {
    return readFileSync(path);
  } catch (error) {
    throw refuse(flag, message_of(error));
  }
}

const text_of = (bytes: Buffer) => (isUtf8(bytes) && !bytes.includes(0) ? new TextDecoder().decode(bytes) : undefined);

/** Its content says what a file is, whatever its name. */
export function read_attachment(path: string, flag = "--attach"): Attachment {
  const data = read_file(flag, path);
  const name = basename(path);
  const media_type = image_type(data);
  if (media_type) return { type: "image", data, media_type, name };
  if (data.subarray(0, 5).toString() === "%PDF-") return { type: "file", data, media_type: "application/pdf", name };
  const text = text_of(data)?.replace(/\r\n?/g, "\n");
  if (text !== undefined) return { type: "text", text: `<file name=${JSON.stringify(path)}>\n${text}\n</file>` };
  throw refuse(flag, `${path} is not UTF-8 text, a PDF, or a PNG, JPEG, GIF or WebP image. Convert it first.`);
}

/** `given` is a JSON Schema, or the path of one. */
export function read_output_schema(given: string): Record<string, unknown> {
  const flag = "--output-schema";
  const is_inline = given.trimStart().startsWith("{");
  const [what, text] = is_inline ? ["It", given] : [given, text_of(read_file(flag, given))];
  if (text === undefined) throw refuse(flag, `${what} is not UTF-8 text. Save it as UTF-8.`);
  let schema: unknown;
  try {
    schema = JSON.parse(text);
  } catch (error) {
    throw refuse(flag, `${what} is not JSON. ${message_of(error)}`);
  }
  if (is_object(schema)) return schema;
  throw refuse(flag, `${what} is no JSON Schema. One looks like { "type": "object", "properties": { … } }.`);
}

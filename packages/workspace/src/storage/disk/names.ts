import { readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { unless_failed } from "../../checks/unless-failed.ts";

// A file name must stay distinct on file systems that fold case or normalise Unicode, so it is lower-case ASCII.
// Windows also drops a final dot and reserves device names. A leading dot is kept for the provider's own files.
const UNSAFE = /[^a-z0-9_.-]|^\.|\.$|^(?=(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$))./g;
const ESCAPE = /%u([0-9a-f]{4})|%([0-9a-f]{2})/g;
const SHORTENED = /~[0-9a-f]{64}$/;
const MAX_LENGTH = 200;

/** The file name of a key's segment. One too long for a file system ends in a hash; see `save_name`. */
export function file_name(segment: string): string {
  const name = segment.replace(UNSAFE, (character) => {
    const hex = character.charCodeAt(0).toString(16);
    return hex.length > 2 ? `%u${hex.padStart(4, "0")}` : `%${hex.padStart(2, "0")}`;
  });
  if (name.length <= MAX_LENGTH) return name;
  return `${name.slice(0, 32)}~${process.getBuiltinModule("node:crypto").hash("sha256", name)}`;
}

/** The segment that a file in `folder` stands for. Undefined for a file that is no log. */
export function segment_of(folder: string, name: string): string | undefined {
  const segment = SHORTENED.test(name) ? saved_name(join(folder, name)) : name.replace(ESCAPE, unescape_character);
  return segment && file_name(segment) === name ? segment : undefined;
}

/**
 * Keeps the whole segment beside a log whose file name is shortened, so that `list` can give it back. It outlives the
 * log, because removing it would race with a process that creates the log again.
 */
export function save_name(path: string, segment: string): void {
  if (!SHORTENED.test(path) || saved_name(path) === segment) return;
  writeFileSync(name_file(path), JSON.stringify(segment), { mode: 0o600, flush: true });
}

/** Undefined while another process is still writing it. */
function saved_name(path: string): string | undefined {
  return unless_failed(() => JSON.parse(readFileSync(name_file(path), "utf8")));
}

function name_file(path: string): string {
  return join(dirname(path), `.${basename(path)}.name`);
}

function unescape_character(_escape: string, wide?: string, narrow?: string): string {
  return String.fromCharCode(Number.parseInt(wide ?? narrow ?? "", 16));
}

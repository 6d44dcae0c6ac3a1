import { styleText } from "node:util";
import { plain, safe_json } from "./text.ts";

/** For what goes to stderr, or to a terminal. Results on stdout are never styled. */
export function style(format: Parameters<typeof styleText>[0], text: string): string {
  return styleText(format, text, { stream: process.stderr });
}

/** Writes a result to stdout. */
export function print(text: string): void {
  process.stdout.write(text.endsWith("\n") ? text : `${text}\n`);
}

export function print_json(value: unknown): void {
  print(safe_json(value, process.stdout.isTTY ? 2 : undefined));
}

/** A tool's output, exact for a file or a pipe, and harmless for a terminal. */
export function data_for(stream: NodeJS.WriteStream, text: string): string {
  return stream.isTTY ? plain(text) : text;
}

/** Makes a write wait for a slow reader. Node would queue it all in memory, and has no public way to ask for this. */
export function make_writes_blocking(): void {
  for (const stream of [process.stdout, process.stderr]) {
    (stream as { _handle?: { setBlocking?(blocking: boolean): void } })._handle?.setBlocking?.(true);
  }
}

/** Writes progress or a warning to stderr. */
export function note(text: string): void {
  process.stderr.write(`${text}\n`);
}

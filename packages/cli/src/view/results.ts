import { is_content, type ToolDisplay, type ToolResult } from "@downcity/plugin-api";
import { as_on_screen } from "@downcity/workspace/screen";
import { style } from "../terminal/output.ts";
import { counted, one_line, plain, safe_json } from "../terminal/text.ts";
import type { Block } from "./display.ts";
import { colour_diff, fields, indent } from "./tools.ts";

export const EXPAND_HINT = " · Ctrl-O";

const OUTPUT_LINES = 8;
const DIFF_LINES = 60;
const LIVE_LINES = 5;
const LINE_LENGTH = 240;
const LIVE_CHARACTERS = 30_000;

const lines_of = (text: string) => (text.trim() === "" ? [] : plain(text).trimEnd().split("\n"));
const clip = (line: string) => (line.length > LINE_LENGTH ? `${line.slice(0, LINE_LENGTH).toWellFormed()}…` : line);
const dim = (line: string) => style("dim", line);

/** A few lines that say how a call went. `hint` follows the count of those that are left out. */
export function describe_result({ output, error }: ToolResult, display?: ToolDisplay, hint = ""): Block {
  const first = (lines: string[], count: number, paint = dim): Block => {
    const more = lines.length > count ? [dim(`… ${counted(lines.length - count, "more line")}${hint}`)] : [];
    return shortened(lines, lines.slice(0, count), paint, (kept) => [...kept, ...more]);
  };
  if (error) return first(lines_of(output_text(output)), OUTPUT_LINES, (line) => style("red", line));
  const { diff, exit_code, stdout } = fields(output);
  if (typeof diff === "string") return first(from_first_hunk(lines_of(diff)), DIFF_LINES, colour_diff);
  if (typeof exit_code === "number" || typeof stdout === "string") return describe_run(output, OUTPUT_LINES, hint);
  const lines = lines_of(typeof output === "string" || is_content(output) ? output_text(output) : safe_json(output));
  if (display?.kind !== "read") return first(lines, OUTPUT_LINES);
  return shortened(lines, [], dim, () => [dim(counted(lines.length, "line"))]);
}

/** A call that a stop or a crash cut off. Its stored result is advice for the model, and is shown only on request. */
export function describe_cut_off({ output }: ToolResult, printed: LiveOutput | undefined): Block {
  const ending = style("yellow", "Cut off. It may have done part of its work.");
  return {
    lines: [...(printed?.rows(OUTPUT_LINES) ?? []), ...indent([ending])],
    whole: () => indent(lines_of(output_text(output)).map(dim)),
  };
}

/** The end of what a command printed, and how it ended. */
export function describe_run(output: unknown, count: number, hint: string, paint = dim): Block {
  const { exit_code = 0, stdout = "", stderr = "", timed_out, urls } = fields(output);
  const lines = [stdout, stderr].flatMap((text) => lines_of(as_on_screen(String(text))));
  const before = lines.length > count ? [dim(`… ${counted(lines.length - count, "line")} before${hint}`)] : [];
  const status =
    exit_code === 0 ? [] : [style("red", timed_out ? "timed out" : one_line(`exit code ${exit_code}`, 40))];
  const links = Array.isArray(urls) ? urls.map((url) => style("blue", one_line(String(url), 200))) : [];
  return shortened(lines, lines.slice(-count), paint, (kept) => [...before, ...kept, ...status, ...links]);
}

function shortened(all: string[], kept: string[], paint: typeof dim, frame: (kept: string[]) => string[]): Block {
  const is_cut = kept.length < all.length || kept.some(({ length }) => length > LINE_LENGTH);
  return {
    lines: indent(frame(kept.map((line) => paint(clip(line))))),
    whole: is_cut ? () => indent(all.map(paint)) : undefined,
  };
}

/** The end of what a running call has printed. */
export class LiveOutput {
  #text = "";

  add(text: string): void {
    this.#text = (this.#text + text).slice(-LIVE_CHARACTERS);
  }

  rows(count = LIVE_LINES): string[] {
    const lines = lines_of(as_on_screen(this.#text.toWellFormed())).slice(-count);
    return indent(lines.map((line) => dim(clip(line))));
  }
}

/** A result in full. Pass it through `plain` before it goes to a terminal. */
export function output_text(output: unknown): string {
  if (typeof output === "string") return output;
  if (!is_content(output)) return safe_json(output, 2);
  return output.parts.map((part) => (part.type === "text" ? part.text : `[${part.media_type}]`)).join("\n");
}

function from_first_hunk(lines: string[]): string[] {
  const start = lines.findIndex((line) => line.startsWith("@@"));
  return lines.slice(Math.max(0, start));
}

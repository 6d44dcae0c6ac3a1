import {
  type Approval,
  type ContentResult,
  type JsonValue,
  type ToolDisplay,
  type ToolResult,
  title_of_call,
} from "@downcity/plugin-api";
import { style } from "../terminal/output.ts";
import { counted, one_line, plain, safe_json } from "../terminal/text.ts";

const OUTPUT_LINES = 8;
const DIFF_LINES = 60;

const fields = (value: unknown) => Object(value) as Record<string, unknown>;
const lines_of = (text: string) => (text.trim() === "" ? [] : plain(text).trimEnd().split("\n"));
const indent = (lines: string[]) => lines.map((line) => `  ${line}`);

export function describe_tool({ description, hidden }: { description: string; hidden?: true }, length: number): string {
  return one_line(hidden ? `(hidden from the model) ${description}` : description, length);
}

export function describe_call({ name, input }: { name: string; input: JsonValue }, display?: ToolDisplay): string {
  const detail = title_of_call(display, input) || safe_json(input).replace(/^\{\}$/, "");
  return `${style("cyan", "●")} ${style("bold", one_line(name, 64))} ${one_line(detail, 160)}`.trimEnd();
}

/** A few lines that say how a call went. */
export function describe_result({ output, error }: ToolResult, display?: ToolDisplay): string[] {
  if (error) return indent(first(lines_of(output_text(output)), OUTPUT_LINES).map((line) => style("red", line)));
  const { diff, exit_code, stdout = "", stderr = "", timed_out } = fields(output);
  if (typeof diff === "string") return indent(first(diff_lines(diff), DIFF_LINES));
  if (typeof exit_code === "number") {
    const lines = [...lines_of(String(stdout)), ...lines_of(String(stderr))];
    const skipped = lines.length > OUTPUT_LINES ? [`… ${counted(lines.length - OUTPUT_LINES, "line")} before`] : [];
    const status = exit_code === 0 ? [] : [style("red", timed_out ? "timed out" : `exit code ${exit_code}`)];
    return indent([...[...skipped, ...lines.slice(-OUTPUT_LINES)].map(quiet), ...status]);
  }
  const lines = lines_of(typeof output === "string" || is_content(output) ? output_text(output) : safe_json(output));
  return indent((display?.kind === "read" ? [counted(lines.length, "line")] : first(lines, OUTPUT_LINES)).map(quiet));
}

/** Shows a call for approval, with all of its input, since the user approves all of it. */
export function describe_approval(approval: Approval, display?: ToolDisplay, member?: string): string[] {
  const { name, input, reason } = approval;
  const heading = `${style("yellow", "?")} ${style("bold", one_line(name, 64))} needs approval${asked_for(approval, member)}`;
  const signed = (sign: "+" | "-", text: unknown) =>
    plain(String(text))
      .split("\n")
      .map((line) => colour(sign + line));
  const lines = Object.entries(fields(input)).flatMap(([key, value]) => {
    const role = display?.fields?.[key];
    if (role === "content" && typeof value === "string") return signed("+", value);
    if (role === "edits" && Array.isArray(value) && value.every(is_edit)) {
      return value.flatMap(({ old_text, new_text, replace_all }) => [
        style("dim", replace_all ? "everywhere:" : "once:"),
        ...signed("-", old_text),
        ...signed("+", new_text),
      ]);
    }
    // The escape byte is shown before `plain` can take a colour code for one and drop it.
    const text = typeof value === "string" ? value.replaceAll("\x1b", "\\u001b") : safe_json(value);
    return plain(`${key}: ${text}`).replaceAll("\n", "\n  ").split("\n");
  });
  return [reason ? `${heading}: ${one_line(reason, 300)}` : heading, ...indent(lines)];
}

/** Says whose request it is, unless it is that of the one session on the screen. */
export function asked_for({ child_id }: { child_id?: string }, member: string | undefined): string {
  const name = member === undefined ? undefined : one_line(member, 64);
  if (child_id) return ` (for a child session${name ? ` of ${name}` : ""})`;
  return name ? ` (for ${name})` : "";
}

/** Whether a diff says all that there is to say of it. */
function is_edit(edit: unknown): boolean {
  const { old_text, new_text, replace_all: _, ...rest } = fields(edit);
  return typeof old_text === "string" && typeof new_text === "string" && Object.keys(rest).length === 0;
}

/** A result in full. Pass it through `plain` before it goes to a terminal. */
export function output_text(output: unknown): string {
  if (typeof output === "string") return output;
  if (!is_content(output)) return safe_json(output, 2);
  return output.parts.map((part) => (part.type === "text" ? part.text : `[${part.media_type}]`)).join("\n");
}

export function is_content(output: unknown): output is ContentResult {
  return fields(output).type === "content" && Array.isArray(fields(output).parts);
}

function diff_lines(diff: string): string[] {
  const lines = lines_of(diff);
  const first_hunk = Math.max(
    0,
    lines.findIndex((line) => line.startsWith("@@")),
  );
  return lines.slice(first_hunk).map((line) => colour(clip(line)));
}

function colour(line: string): string {
  if (line.startsWith("+")) return style("green", line);
  return style(line.startsWith("-") ? "red" : "dim", line);
}

const clip = (line: string) => (line.length > 240 ? `${line.slice(0, 240).toWellFormed()}…` : line);
const quiet = (line: string) => style("dim", clip(line));

function first(lines: string[], count: number): string[] {
  if (lines.length <= count) return lines;
  return [...lines.slice(0, count), style("dim", `… ${counted(lines.length - count, "more line")}`)];
}

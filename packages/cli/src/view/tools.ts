import { type Approval, type JsonValue, type ToolDisplay, title_of_call } from "@downcity/plugin-api";
import { style } from "../terminal/output.ts";
import { one_line, plain, safe_json } from "../terminal/text.ts";

export const fields = (value: unknown) => Object(value) as Record<string, unknown>;
export const indent = (lines: string[], columns = 2) => lines.map((line) => " ".repeat(columns) + line);

export function describe_tool({ description, hidden }: { description: string; hidden?: true }, length: number): string {
  return one_line(hidden ? `(hidden from the model) ${description}` : description, length);
}

export function describe_call(
  { name, input }: { name: string; input: JsonValue },
  display?: ToolDisplay,
  mark: "cyan" | "green" | "red" = "cyan",
): string {
  const detail = title_of_call(display, input) || safe_json(input).replace(/^\{\}$/, "");
  return `${style(mark, "●")} ${style("bold", one_line(name, 64))} ${one_line(detail, 160)}`.trimEnd();
}

/** Shows a call for approval, with all of its input, since the user approves all of it. */
export function describe_approval(approval: Approval, display?: ToolDisplay, member?: string): string[] {
  const { name, input, reason } = approval;
  const heading = `${style("yellow", "?")} ${style("bold", one_line(name, 64))} needs approval${asked_for(approval, member)}`;
  const signed = (sign: "+" | "-", text: unknown) =>
    plain(String(text))
      .split("\n")
      .map((line) => colour_diff(sign + line));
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

/** Whether the edit has no field that its diff would leave out. */
function is_edit(edit: unknown): boolean {
  const { old_text, new_text, replace_all: _, ...rest } = fields(edit);
  return typeof old_text === "string" && typeof new_text === "string" && Object.keys(rest).length === 0;
}

export function colour_diff(line: string): string {
  if (line.startsWith("+")) return style("green", line);
  return style(line.startsWith("-") ? "red" : "dim", line);
}

import type { ToolCallContent, ToolCallUpdate } from "@agentclientprotocol/sdk";
import { fence_for, is_content, type ToolDisplay, type ToolResult } from "@downcity/plugin-api";
import { cut_middle } from "@downcity/support";
import { to_block } from "../content.ts";
import type { SessionContext } from "../context.ts";
import { client_path, fields, key_for } from "./describe.ts";

/** Clients render text as Markdown, so it goes in a fence longer than any run of backticks that it holds. */
export function code_block(text: string, language = ""): ToolCallContent {
  const fence = fence_for(text);
  const fenced = `${fence}${language}\n${text}${text.endsWith("\n") ? "" : "\n"}${fence}`;
  return { type: "content", content: { type: "text", text: fenced } };
}

export function describe_result(result: ToolResult, input: unknown, context: SessionContext): ToolCallUpdate {
  const display = context.entered.display_of(result.name);
  const { call_id, output, error } = result;
  const fits = Buffer.byteLength(JSON.stringify(output) ?? "") <= context.max_output_bytes;
  return {
    toolCallId: call_id,
    status: error ? "failed" : "completed",
    ...(file_change(output, input, display, context) ?? {
      content: content_of(output, display, context.max_output_bytes),
    }),
    ...(fits && { rawOutput: output }),
  };
}

function content_of(output: unknown, display: ToolDisplay | undefined, max_bytes: number): ToolCallContent[] {
  const block = (text: string, language?: string) => (text ? [code_block(shorten(text, max_bytes), language)] : []);
  if (typeof output === "string") return block(output);
  if (is_content(output)) {
    return output.parts.flatMap((part): ToolCallContent[] =>
      part.type === "text" ? block(part.text) : [{ type: "content", content: to_block(part) }],
    );
  }
  const { stdout, stderr, exit_code, timed_out, diff } = fields(output);
  if (
    display?.kind === "execute" &&
    typeof exit_code === "number" &&
    typeof stdout === "string" &&
    typeof stderr === "string"
  ) {
    const ending = timed_out ? "[timed out]" : exit_code !== 0 && `[exit code ${exit_code}]`;
    return block([stdout.trimEnd(), stderr.trimEnd(), ending].filter(Boolean).join("\n"));
  }
  return typeof diff === "string" && display?.kind === "edit"
    ? block(diff, "diff")
    : block(JSON.stringify(output, null, 2), "json");
}

function shorten(text: string, max_bytes: number): string {
  return cut_middle(text, max_bytes, (count) => `\n[${count} characters are not shown.]\n`);
}

/** Each hunk of the tool's own diff, which is what really changed. Undefined for a diff that was cut, or has none. */
function file_change(output: unknown, input: unknown, display: ToolDisplay | undefined, context: SessionContext) {
  const { diff, created } = fields(output);
  const key = key_for("path", display);
  const path = client_path(fields(output)[key] ?? fields(input)[key], context);
  if (display?.kind !== "edit" || path === undefined || typeof diff !== "string") return undefined;
  const hunks = diff
    .split(/(?<=\n)(?=@@ )/)
    .slice(1)
    .map(read_hunk);
  if (hunks.length === 0 || !hunks.every((hunk) => hunk !== undefined)) return undefined;
  return {
    content: hunks.map(({ before, after }): ToolCallContent => {
      return { type: "diff", path, oldText: created ? null : before, newText: after };
    }),
    locations: hunks.map(({ line }) => ({ path, line })),
  };
}

function read_hunk(hunk: string) {
  const [header = "", ...lines] = hunk.split("\n").slice(0, -1);
  if (!lines.every((line) => /^[ +\\-]/.test(line))) return undefined;
  // A line that starts with a backslash says that the one before has no line feed.
  const side = (sign: string) =>
    lines
      .map((line, at) =>
        line[0] === sign || line[0] === " " ? line.slice(1) + (lines[at + 1]?.[0] === "\\" ? "" : "\n") : "",
      )
      .join("");
  const first_change = lines.findIndex((line) => line[0] !== " ");
  const line = Math.max(1, Number(/\+(\d+)/.exec(header)?.[1] ?? 1) + first_change);
  return { before: side("-"), after: side("+"), line };
}

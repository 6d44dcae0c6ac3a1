import { resolve } from "node:path";
import type { ToolCall } from "@agentclientprotocol/sdk";
import { type ToolDisplay, title_of_call } from "@downcity/plugin-api";
import { title_of } from "@downcity/records";
import type { JsonValue } from "@downcity/workspace/protocol";
import type { SessionContext } from "../context.ts";
import { path_within } from "../paths.ts";

export interface Call {
  call_id: string;
  name: string;
  input: JsonValue;
}

/** A model's input, and a tool's output, can be any JSON. */
export const fields = (value: unknown) => Object(value) as Record<string, unknown>;

/** The name of the input's field that holds this, by the tool's `display`. Empty if none does. */
export function key_for(role: NonNullable<ToolDisplay["fields"]>[string], display: ToolDisplay | undefined): string {
  return Object.entries(display?.fields ?? {}).find(([, each]) => each === role)?.[0] ?? "";
}

export function describe_call({ call_id, name, input }: Call, context: SessionContext): ToolCall {
  const display = context.entered.display_of(name);
  const given = fields(input);
  const subject = title_of_call(display, input) ?? "";
  // A title with words of its own says what is done, and so does a command line. Bare values need the tool's name.
  const has_words = /\p{L}/u.test(display?.title?.replace(/\{\w+\}/g, "") ?? "");
  const whole =
    subject && (has_words || subject === String(given[key_for("command", display)]).trim())
      ? subject
      : `${name} ${subject}`;
  const title = title_of(whole);
  const path = client_path(given[key_for("path", display)], context);
  const line = given[key_for("line", display)];
  return {
    toolCallId: call_id,
    name,
    kind: display?.kind ?? (context.entered.is_read_only(name) ? "read" : "other"),
    title: title === whole.replace(/\s+/g, " ").trim() ? title : `${title}…`,
    locations:
      path === undefined
        ? []
        : [{ path, line: Number.isSafeInteger(line) && Number(line) > 0 ? Number(line) : undefined }],
    rawInput: input,
  };
}

/** An editor opens the files that it is told of, so it is told of none outside the project. */
export function client_path(path: unknown, { entered, root }: SessionContext): string | undefined {
  if (typeof path !== "string") return undefined;
  const folder = entered.workspace.path;
  const below = path_within(folder, resolve(folder, path));
  return below === undefined ? undefined : resolve(root, below);
}

import type { Awaitable, ContentResult, OutputOf, Schema, Tool } from "@downcity/workspace/protocol";
import type { CallContext } from "./context.ts";

/** A plugin's tool. Action `add` of plugin `notes` reaches the model as `notes_add`. */
export interface Action<Input = Schema, Options = unknown, State = unknown, Output = unknown>
  extends Omit<Tool<OutputOf<Input>, CallContext<Options, State>, Output>, "input" | "widens"> {
  /** A zod (or other Standard Schema) object, or a JSON Schema. Left out, the action takes no arguments. */
  input?: Input & Schema;
}

export type Actions<Inputs, Options, State> = { [Name in keyof Inputs]: Action<Inputs[Name], Options, State> };

/** Actions found at run time: asked once in each Workspace, after `enter_workspace`. */
export type ActionsOf<Context, Options, State> = {
  find(context: Context): Awaitable<Record<string, Action<Schema, Options, State>>>;
}["find"];

/** Types an action written apart from its plugin. Annotate its context to use options or state. */
export function define_action<Input extends Schema, Options = unknown, State = unknown, Output = unknown>(
  action: Action<Input, Options, State, Output>,
): Action<Input, Options, State, Output> {
  return action;
}

/** A result that shows the model an image. `data` is base64. */
export function image_result(image: { data: string; media_type: string; text?: string }): ContentResult {
  const { data, media_type, text } = image;
  const caption: ContentResult["parts"] = text ? [{ type: "text", text }] : [];
  return { type: "content", parts: [...caption, { type: "image", data, media_type }] };
}

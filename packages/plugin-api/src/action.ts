import type { Awaitable, ContentResult, OutputOf, Schema, Tool } from "@downcity/workspace/protocol";
import type { CallContext } from "./context.ts";

/**
 * A plugin's tool. Action `add` of plugin `notes` reaches the model as `notes_add`. That whole name has at most 64
 * characters. An unknown field is refused.
 */
export interface Action<Input = Schema, Options = unknown, State = unknown, Output = unknown>
  extends Omit<Tool<OutputOf<Input>, CallContext<Options, State>, Output>, "input" | "widens" | "restores_masks"> {
  /**
   * A zod (or other Standard Schema) object, or a JSON Schema. Left out, the action takes no arguments. A JSON Schema
   * is validated with the keywords of drafts 4 to 2020-12 and the standard formats, and its defaults are filled in. Its
   * `$ref`s must lead within it. If it cannot be used, calls fail with `INVALID_SCHEMA`. To save tokens, the model is
   * not sent `additionalProperties: false`, `minLength: 1` or `minItems: 1`, but they still hold. Where the schema
   * cannot take a model's argument, three slips are corrected: JSON text becomes the value that it holds, one object
   * becomes a list of it, and `null` for an optional field is dropped.
   */
  input?: Input & Schema;
}

export type Actions<Inputs, Options, State> = { [Name in keyof Inputs]: Action<Inputs[Name], Options, State> };

/**
 * Finds actions at run time. It is called once in each Workspace, after `enter_workspace`, and again by
 * `refresh_actions()`.
 */
export type ActionsOf<Context, Options, State> = {
  find(context: Context): Awaitable<Record<string, Action<Schema, Options, State>>>;
}["find"];

/**
 * Types an action written apart from its plugin. To use options or state, annotate its context as `CallContext<Options,
 * State>`.
 */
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

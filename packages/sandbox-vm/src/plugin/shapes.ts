// The shapes of what a plugin's isolate sends back. An unknown key in a hook's result is kept, for the host to refuse.
import { type JsonSchema, LEGAL_NAME, type StandardSchema } from "@downcity/plugin-api";
import { DowncityError } from "@downcity/workspace";
import { z } from "zod";
import { GUARDED_HOOKS } from "../wire/plugin.ts";

const NAME = z.string().regex(LEGAL_NAME, "A name has 1 to 64 letters, digits, `_` and `-`.");
export const PROSE = z.string().max(100_000);
export const JSON_SCHEMA = z.record(z.string(), z.unknown());

/** A schema that stays in the isolate: its JSON Schema, and the channel on which the isolate validates a value. */
export const REMOTE_SCHEMA = z.object({ json: JSON_SCHEMA, channel: z.int() });

export const MODEL_NAME = z.string("An isolated plugin gives a model by its name in the Agent's `models`.").max(1000);

const media_type = z.string();
const QUERY_PART = z.union([
  z.strictObject({ type: z.literal("text"), text: z.string() }),
  // Base64 only: a provider would fetch a URL.
  z.strictObject({ type: z.literal("image"), data: z.base64(), media_type }),
  z.strictObject({ type: z.literal("file"), data: z.base64(), media_type, name: z.string().optional() }),
]);
export const QUERY = z.union([z.string(), z.array(QUERY_PART)]);

export const COMMANDS = z
  .array(
    z.object({
      name: NAME,
      description: PROSE,
      argument_hint: PROSE.optional(),
      mode: z.object({ status: PROSE, is_default: z.boolean().optional() }).optional(),
    }),
  )
  .max(1000);

export const PATHS = z.array(z.string().max(4096)).max(10_000);

export const ACTIONS = z
  .array(
    z.object({
      name: NAME,
      description: PROSE,
      input: JSON_SCHEMA.optional(),
      read_only: z.boolean().optional(),
      approval: z.union([z.boolean(), z.literal("asks")]).optional(),
      timeout_ms: z.number().positive().optional(),
      has_paths: z.boolean(),
      has_for_model: z.boolean(),
      // The host checks its fields, as it does for any plugin.
      display: z.looseObject({ title: PROSE.optional() }).optional(),
      hidden: z.boolean().optional(),
      deferred: z.boolean().optional(),
      repeatable: z.boolean().optional(),
      pinned: z.boolean().optional(),
    }),
  )
  .max(1000);

export const MANIFEST = z.object({
  name: NAME,
  description: PROSE.optional(),
  api_version: z.number(),
  requires: z.array(NAME).max(1000).optional(),
  grants: z.array(z.string().max(300)).max(1000).optional(),
  hooks: z.array(z.enum(GUARDED_HOOKS)),
  /** Absent if `actions` is a function. */
  actions: ACTIONS.optional(),
  /** Absent if `commands` is a function. */
  commands: COMMANDS.optional(),
});

export type Manifest = z.output<typeof MANIFEST>;
export type ActionShape = z.output<typeof ACTIONS>[number];

const DECISION = z.enum(["allow", "approve", "ask", "deny"]);
export const VERDICT = z.union([DECISION, z.looseObject({ decision: DECISION, reason: PROSE.optional() })]).nullish();
export const INSTRUCTION = PROSE.nullish();

/** The model settings without `headers` and `provider_options`, which can send a request's content elsewhere. */
export const MODEL_SETTINGS = z
  .object({
    temperature: z.number(),
    top_p: z.number(),
    top_k: z.number(),
    seed: z.number(),
    max_output_tokens: z.number(),
    stop_sequences: z.array(z.string()),
    reasoning: z.enum(["provider-default", "none", "minimal", "low", "medium", "high", "xhigh", "max"]),
  })
  .partial();

export const STEP_PATCH = z
  .looseObject({
    instruction: z.string(),
    reminder: z.string(),
    tools: z.array(z.string()),
    model_settings: MODEL_SETTINGS.strict(),
    model: MODEL_NAME,
  })
  .partial()
  .nullish();

export const MODEL_CHOICE = z.looseObject({ model: MODEL_NAME }).nullish();

const ISSUE = z.object({ message: z.string().max(2000), path: z.array(z.string().max(200)).max(200) });
export const VALIDATION = z.union([
  z.object({ issues: z.array(ISSUE).min(1).max(100) }),
  /** `plain` is false when JSON does not carry the whole value, as with a Date. */
  z.object({ value: z.unknown(), plain: z.boolean(), issues: z.undefined().optional() }),
]);

export function read<Shape extends z.ZodType>(shape: Shape, value: unknown, what: string): z.output<Shape> {
  const result = shape.safeParse(value);
  if (result.success) return result.data;
  const why = z.prettifyError(result.error).slice(0, 1000);
  throw new DowncityError("ISOLATE_BAD_MESSAGE", `An isolated plugin gave ${what} of the wrong shape: ${why}`);
}

/**
 * A schema that shows `json` to the model and leaves validation to the isolate. Given plain JSON Schema, the host would
 * compile it, and run any regular expression in it.
 */
export function remote_schema(json: JsonSchema, validate: StandardSchema["~standard"]["validate"]): StandardSchema {
  return { "~standard": { version: 1, vendor: "downcity-isolate", validate, jsonSchema: { input: () => json } } };
}

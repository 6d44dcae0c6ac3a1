// What a plugin does for the user: `ask`, `show` and `generate`.
import type { JsonSchema } from "@downcity/plugin-api";
import { DowncityError } from "@downcity/workspace";
import { z } from "zod";
import { MODEL_NAME, PROSE, REMOTE_SCHEMA } from "../shapes.ts";
import { count_in_session, type Service, schema_of, service, with_user } from "./context.ts";

/**
 * A question's schema without what could keep the host busy, which checks each answer against it. The isolate checks the
 * answer against the whole schema, and the question is asked again if that fails.
 */
function without_patterns(schema: JsonSchema): JsonSchema {
  return JSON.parse(JSON.stringify(schema), (key, value) => {
    if (/^\$(ref|dynamicRef|recursiveRef)$/.test(key) && typeof value === "string") {
      const message = `An isolated plugin's question cannot have a ${key} in its schema. Write that part out.`;
      throw new DowncityError("INVALID_SCHEMA", message);
    }
    if (value?.patternProperties) return { ...value, patternProperties: undefined, additionalProperties: undefined };
    return key === "pattern" && typeof value === "string" ? undefined : value;
  });
}

export const USER_SERVICES: Record<string, Service> = with_user({
  ask: service(
    { message: PROSE, choices: z.array(PROSE).max(1000).optional(), schema: REMOTE_SCHEMA.optional() },
    ({ schema, ...question }, use) => {
      const safe = schema && { schema: schema_of({ ...schema, json: without_patterns(schema.json) }, use) };
      return use.wait(use.context.ask({ ...question, ...safe }));
    },
  ),

  show: service(
    {
      id: z.string().max(1000).optional(),
      markdown: z.string(),
      place: z.enum(["message", "card", "panel", "status"]).optional(),
      actions: z.array(z.strictObject({ label: PROSE, command: PROSE, args: PROSE.optional() })).optional(),
    },
    (options, use) => {
      count_in_session(options, use);
      return use.context.show(options);
    },
  ),

  generate: service(
    {
      prompt: z.string(),
      instruction: z.string().optional(),
      output: REMOTE_SCHEMA.optional(),
      model: MODEL_NAME.optional(),
    },
    ({ output, ...options }, use) =>
      use.wait(use.limited.generate({ ...options, output: output && schema_of(output, use) })),
  ),
});

import { z } from "zod";

const kind = z.strictObject({
  /** Tells the model when to choose it. */
  description: z.string().min(1),
  /** Added to the Agent's instruction. */
  instruction: z.string().optional(),
  /** By default all the tools that its parent has. */
  tools: z.array(z.string()).optional(),
  /** The name of one of the Agent's `models`. By default its parent's. */
  model: z.string().optional(),
});

/** A kind of subagent that the model can choose. */
export interface SubagentKind extends z.input<typeof kind> {}

const BUILT_IN: Record<string, SubagentKind> = {
  general: { description: "has all of your tools" },
  explore: { description: "only reads and searches", tools: ["read", "grep", "find"] },
};

export const options = z.strictObject({
  /**
   * Kinds of subagent, by name. They are added to `general` and `explore`, and `false` removes one. The first kind is
   * used if the model names none.
   */
  agents: z
    .record(z.string().regex(/^[\w-]+$/), z.union([kind as z.ZodType<SubagentKind, SubagentKind>, z.literal(false)]))
    .default({})
    .transform(
      (given) => new Map(Object.entries({ ...BUILT_IN, ...given }).flatMap(([name, it]) => (it ? [[name, it]] : []))),
    )
    .refine((kinds) => kinds.size > 0, "keep at least one"),
  /** How deep subagents go. At 1 they cannot start their own. */
  max_depth: z.int().min(1).max(8).default(2),
});

export type Options = z.output<typeof options>;

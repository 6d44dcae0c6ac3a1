import { z } from "zod";

const kind = z.strictObject({
  /** Tells the model when to choose it. */
  description: z.string().min(1),
  /** Added to the Agent's. */
  instruction: z.string().optional(),
  /** By default all that its parent has. */
  tools: z.array(z.string()).optional(),
  /** The name of one of the Agent's `models`. By default its parent's. */
  model: z.string().optional(),
});

const BUILT_IN: Record<string, z.output<typeof kind>> = {
  general: { description: "has all of your tools" },
  explore: { description: "only reads and searches", tools: ["read", "grep", "find"] },
};

export const options = z.strictObject({
  /** Kinds of subagent, by name. They go over the built-in ones, and `false` removes one. */
  agents: z
    .record(z.string().regex(/^[\w-]+$/), z.union([kind, z.literal(false)]))
    .default({})
    .transform(
      (given) => new Map(Object.entries({ ...BUILT_IN, ...given }).flatMap(([name, it]) => (it ? [[name, it]] : []))),
    )
    .refine((kinds) => kinds.size > 0, "keep at least one"),
  /** 1 means that subagents cannot start their own. */
  max_depth: z.int().min(1).max(8).default(2),
});

export type Options = z.output<typeof options>;

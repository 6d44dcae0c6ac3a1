import { MAX_TIMER_MS } from "@downcity/workspace/protocol";
import { z } from "zod";
import { MEMORY_MB } from "../parent/options.ts";

const positive = z.int().positive();

/** The limits of one script. */
export const options = z.strictObject({
  /** The isolate's memory. */
  memory_mb: z.number().refine(MEMORY_MB.accepts, `expected ${MEMORY_MB.expected}`).default(128),
  /** How long a script may compute without a pause. */
  busy_ms: positive.max(MAX_TIMER_MS).default(10_000),
  /** How long a script may run. Waits for tools and approvals do not count. */
  timeout_ms: positive.max(MAX_TIMER_MS).default(60_000),
  /** How many tool calls a script may make. */
  max_calls: positive.default(1000),
  /** How much a script may print and return. */
  max_output_bytes: positive.default(8 * 1024 * 1024),
});

export type Options = z.output<typeof options>;

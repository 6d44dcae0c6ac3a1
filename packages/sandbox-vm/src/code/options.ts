import { MAX_TIMER_MS } from "@downcity/workspace/protocol";
import { z } from "zod";
import { MEMORY_MB } from "../parent/options.ts";

const positive = z.int().positive();

/** The limits of one script. */
export const options = z.strictObject({
  memory_mb: z.number().refine(MEMORY_MB.accepts, `expected ${MEMORY_MB.expected}`).default(128),
  /** Computing without a pause. */
  busy_ms: positive.max(MAX_TIMER_MS).default(10_000),
  /** All the time in which it waits for no tool. */
  timeout_ms: positive.max(MAX_TIMER_MS).default(60_000),
  max_calls: positive.default(1000),
  /** What it prints and returns. */
  max_output_bytes: positive.default(8 * 1024 * 1024),
});

export type Options = z.output<typeof options>;

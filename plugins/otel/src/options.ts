import type { TracerProvider } from "@opentelemetry/api";
import { z } from "zod";

export const options = z.strictObject({
  /** Defaults to the global one, which an OpenTelemetry SDK registers. */
  tracer_provider: z
    .custom<TracerProvider>((value) => typeof Object(value).getTracer === "function", "give a TracerProvider")
    .optional(),
  /** Also records messages, tool arguments and results, and the text of errors. */
  capture_content: z.boolean().default(false),
  /** How many characters of each piece of content are recorded. */
  max_content_length: z.int().positive().default(8192),
});

export type Options = z.output<typeof options>;

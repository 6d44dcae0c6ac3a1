// For tools that are slow or flaky: tries a failed call again, and reuses a result for a while. A denied call never gets here.
import { define_plugin } from "@downcity/plugin-api";
import { z } from "zod";

export default define_plugin({
  name: "cache_and_retry",
  grants: ["tool_hooks"],
  options: z.object({
    /** Read-only tools alone, since any other may have had its effect before it failed. */
    tools: z.array(z.string()),
    tries: z.number().int().positive().default(3),
    max_age_ms: z.number().default(300_000),
  }),
  enter_workspace: () => new Map<string, { output: unknown; at: number }>(),
  async around_tool({ name, input, read_only }, next, { options, state: cache, signal, logger }) {
    if (!read_only || !options.tools.includes(name)) return next();
    for (const [key, { at }] of cache) if (Date.now() - at > options.max_age_ms) cache.delete(key);
    const key = JSON.stringify([name, input]);
    if (cache.has(key)) return cache.get(key)?.output;
    for (let attempt = 1; ; attempt++) {
      try {
        const output = await next();
        cache.set(key, { output, at: Date.now() });
        return output;
      } catch (error) {
        if (attempt === options.tries || signal.aborted) throw error;
        logger.info(`${name} is tried again.`, { attempt });
      }
    }
  },
});

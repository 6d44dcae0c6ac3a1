// Turns to another model when a provider is down or overloaded. The history is converted for the model that takes it.
import { define_plugin } from "@downcity/plugin-api";
import { z } from "zod";

export default define_plugin({
  name: "fallback",
  grants: ["on_model_error"],
  /** One of the Agent's `models`. */
  options: z.object({ model: z.string() }),
  async on_model_error({ error: { status = 500 }, model }, { options, show }) {
    // Another model would refuse a bad request too.
    if (status < 500 && status !== 429) return;
    await show({ id: "fallback", markdown: `${model.id} failed, so ${options.model} was asked.` });
    return { model: options.model };
  },
});

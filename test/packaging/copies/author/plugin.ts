import { DowncityError, define_plugin } from "@downcity/plugin-api";
import { z } from "zod";

export { DowncityError, z };

export default define_plugin({
  name: "scale",
  options: z.object({ factor: z.number() }),
  actions: {
    apply: {
      description: "Scale a number.",
      input: z.object({ value: z.number().describe("What to scale.") }),
      execute({ value }, { options }) {
        if (value < 0) throw new DowncityError("NEGATIVE", "Give a number from 0.");
        return value * options.factor;
      },
    },
  },
});

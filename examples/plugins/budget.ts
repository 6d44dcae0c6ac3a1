// Lets no model call start once a session has cost so much. Its children, summaries and `generate` count too.
import { DowncityError, define_plugin, type Session, type UserContext } from "@downcity/plugin-api";
import { z } from "zod";

async function total_usage(session: Session, context: UserContext) {
  let info = await session.info();
  while (info.parent) info = await (await context.sessions.get(info.parent)).info();
  return info.usage;
}

export default define_plugin({
  name: "budget",
  grants: ["wrap_model", "session:read"],
  options: z.object({
    dollars: z.number().positive(),
    /** In dollars for a million tokens. */
    input_price: z.number().nonnegative(),
    output_price: z.number().nonnegative(),
  }),
  async wrap_model(_model, context) {
    if (!context.session) return;
    const { dollars, input_price, output_price } = context.options;
    const { input_tokens, output_tokens } = await total_usage(context.session, context);
    const spent = (input_tokens * input_price + output_tokens * output_price) / 1e6;
    if (spent >= dollars)
      throw new DowncityError("LIMIT_REACHED", `This session has cost $${spent.toFixed(2)}, and may cost $${dollars}.`);
  },
});

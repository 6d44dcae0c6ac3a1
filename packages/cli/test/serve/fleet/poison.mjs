import { define_plugin } from "@downcity/plugin-api";
import { z } from "zod";

const action = (execute) => ({ description: "Misbehaves.", input: z.object({}), execute });
const exit = () => process.exit(70);

// The hooks end the process in a session whose id is the hook's name.
export default define_plugin({
  name: "poison",
  before_step: (_, { session_id }) => void (session_id === "before_step" && exit()),
  on_event: ({ session_id }) => session_id === "on_event" && exit(),
  actions: {
    leak: action((_, { call_tool }) => {
      call_tool({ name: "read", input: { file_path: "missing.txt" } });
      setTimeout(() => {
        throw new Error(`thrown in ${process.pid}`);
      });
      return "leaked";
    }),
    exit: action(exit),
    plan: action((_, { schedule }) => schedule.set({ id: "exit", action: "exit", at: Date.now() + 500 })),
    repeat: action((_, { schedule }) => schedule.set({ id: "exit", action: "exit", cron: "* * * * * *" })),
  },
});

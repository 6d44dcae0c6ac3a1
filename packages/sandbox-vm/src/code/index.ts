import { define_plugin } from "@downcity/plugin-api";
import { z } from "zod";
import { options } from "./options.ts";

const DESCRIPTION = `Runs JavaScript that calls your other tools. Use it for many calls, or to filter large results: you \
see only what it returns or passes to console.log. \`await tools.<name>(input)\` gives a tool's result, as text or an \
object, and throws if the call fails. A command gives { exit_code, stdout, stderr }; a file comes with line numbers, a \
page at a time. The script has no imports, files or network, and keeps nothing between runs.`;

const load_runner = () => import("./run.ts");

export default define_plugin({
  name: "code",
  description: "Runs the model's scripts in an isolate, where every other tool is a function.",
  options,
  actions: {
    run: {
      description: DESCRIPTION,
      input: z.object({ code: z.string().describe("The body of an async function.") }),
      display: { kind: "execute", title: "Run a script" },
      async execute({ code }, context) {
        const { run_code } = await load_runner();
        return run_code(code, context);
      },
    },
  },
});

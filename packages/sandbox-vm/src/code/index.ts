import { define_plugin } from "@downcity/plugin-api";
import { z } from "zod";
import { options } from "./options.ts";

const DESCRIPTION = `Runs JavaScript that calls your other tools. Use it for many calls, or to filter large results: you \
see only what it returns or passes to console.log. \`await tools.<name>(input)\` gives a tool's result, as text or an \
object, and throws if the call fails. A command gives { exit_code, stdout, stderr }; a file comes with line numbers, a \
page at a time. The script has no imports, files or network, and keeps nothing between runs.`;

const load_runner = () => import("./run.ts");

/**
 * Gives the model `code_run`, which runs JavaScript or TypeScript in a V8 isolate, in a new process with an empty
 * environment. There each other tool that the step may call, deferred or not, is `tools.<name>(input)`.
 *
 * - A call passes validation, hooks and approvals under its own name. It gives the tool's output, or throws an error
 *   with a `code`. Front ends show its name as output of `code_run`.
 * - Calls run in the order in which they were made, and up to 16 neighbouring `read_only` ones run together. A script
 *   ends when its calls have, awaited or not.
 * - If the script throws, the calls that wait do not run. The error gives the line, the calls that succeeded and what
 *   was printed.
 * - A script has timers, `URL`, `Buffer`, `TextEncoder` and `TextDecoder`. It has no imports, files, network or
 *   `process`, and keeps nothing between runs. An image that it returns reaches the model as an image.
 * - A script that passes a limit fails, and the turn goes on. One that a restart cuts off is not run again, even if it
 *   was waiting for an approval.
 */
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

import { DowncityError, SANDBOX_API_VERSION, type Sandbox } from "@downcity/workspace/protocol";
import { check_options, supervise } from "@downcity/workspace/supervisor";
import { backend } from "./backend.ts";

export interface Options {
  /** Must be false, because backend.ts confines nothing yet. */
  confine?: boolean;
}

/** The default export is a factory of options, which is what a config uses. */
export default function sandbox(options: Options = {}): Sandbox {
  // An option that is not listed, such as `network`, is refused: a sandbox never ignores one.
  check_options("my-sandbox", options, {
    confine: { expected: "true or false", accepts: (value) => typeof value === "boolean" },
  });
  if (options.confine !== false) {
    throw new DowncityError(
      "SANDBOX_UNAVAILABLE",
      "my-sandbox cannot confine commands. Choose another sandbox, or set confine: false to run them as you.",
    );
  }
  return {
    name: "my-sandbox",
    api_version: SANDBOX_API_VERSION,
    capabilities: { native_programs: true, streaming: true, sessions: true },
    // The supervisor turns "start a shell" into concurrent commands, streaming, sessions and ending process trees.
    open: async (context) => supervise(context, backend()),
  };
}

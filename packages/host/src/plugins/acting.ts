// Tells whether code runs inside one of an Agent's actions, which must not wait for its own plugin to leave.
import type { ComposedTool } from "../tools/compose.ts";

/** A call of an action. Timers that it started keep it as their context after it has ended. */
interface ActionCall {
  readonly agent: object;
  readonly outer: ActionCall | undefined;
  running: boolean;
}

/** Asked for rather than imported, as an Agent also runs where there is no Node. */
function make_storage() {
  const async_hooks = globalThis.process?.getBuiltinModule?.("node:async_hooks");
  return async_hooks && new async_hooks.AsyncLocalStorage<ActionCall>();
}

let calls: ReturnType<typeof make_storage> | undefined;

/** The same tool, with calls that `running_action` can see. A runtime with no AsyncLocalStorage gets it back unchanged. */
export function traced(composed: ComposedTool, agent: object): ComposedTool {
  calls ??= make_storage();
  const storage = calls;
  const run = composed.execute;
  if (!storage || !run) return composed;
  const execute: ComposedTool["execute"] = async (input, context) => {
    const call = { agent, outer: running_action(agent), running: true };
    try {
      return await storage.run(call, run, input, context);
    } finally {
      call.running = false;
    }
  };
  return { ...composed, execute };
}

/** The action of this Agent, still running, that the caller is or was started by. */
export function running_action(agent: object): ActionCall | undefined {
  let call = calls?.getStore();
  while (call && !(call.running && call.agent === agent)) call = call.outer;
  return call;
}

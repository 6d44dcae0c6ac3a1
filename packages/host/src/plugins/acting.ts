import type { ComposedTool } from "../tools/compose.ts";

/** A call of an action. Timers that it started keep it as their context after it has ended. */
interface Act {
  /** Stands for the Agent. */
  readonly home: object;
  readonly outer: Act | undefined;
  running: boolean;
}

/** Asked for rather than imported, as an Agent also runs where there is no Node. */
function make_storage() {
  const async_hooks = globalThis.process?.getBuiltinModule?.("node:async_hooks");
  return async_hooks && new async_hooks.AsyncLocalStorage<Act>();
}

let acts: ReturnType<typeof make_storage> | undefined;

/** The same tool, with calls that `is_acting` can see. A runtime with no AsyncLocalStorage gets it back unchanged. */
export function traced(composed: ComposedTool, home: object): ComposedTool {
  acts ??= make_storage();
  if (!acts) return composed;
  const storage = acts;
  const { tool } = composed;

  function execute(input: unknown, context: unknown): unknown {
    const act = { home, outer: running_act(home), running: true };
    const end = () => {
      act.running = false;
    };
    let result: unknown;
    try {
      result = storage.run(act, () => tool.execute(input, context));
      if (result instanceof Promise) result.then(end, end);
      return result;
    } finally {
      if (!(result instanceof Promise)) end();
    }
  }

  const { description, read_only, timeout_ms } = tool;
  // An action may be an instance of a class, whose methods and getters a spread leaves out.
  const approval = typeof tool.approval === "function" ? tool.approval.bind(tool) : tool.approval;
  return { ...composed, tool: { ...tool, description, read_only, timeout_ms, approval, execute } };
}

/** Whether the caller is, or was started by, an action of this Agent that is still running. */
export function is_acting(home: object): boolean {
  return running_act(home) !== undefined;
}

function running_act(home: object): Act | undefined {
  let act = acts?.getStore();
  while (act && !(act.running && act.home === home)) act = act.outer;
  return act;
}

import { type Awaitable, DowncityError, is_downcity_error } from "@downcity/workspace/protocol";
import { abortable, ignore, within } from "../support/async.ts";
import { run_all } from "../support/failure.ts";
import { plugin_failed } from "./hooks.ts";
import { load_tapable, tapable } from "./tapable.ts";

/** A plugin at one level of its life: started on an Agent, or entered in a Workspace. */
export interface Stage {
  readonly name: string;
  set_up(): Promise<void>;
  /** Does nothing unless `set_up` got far enough to need it. */
  tear_down(): Promise<void>;
}

/** Sets up in order. On a failure it tears down, in reverse, what it had set up, and throws that failure. */
export async function set_up_all(stages: readonly Stage[]): Promise<void> {
  if (stages.length === 0) return;
  await load_tapable();
  const begun: Stage[] = [];
  const hook = new tapable.AsyncSeriesHook<[]>([]);
  for (const stage of stages) {
    hook.tapPromise(stage.name, () => {
      begun.push(stage);
      return stage.set_up();
    });
  }
  try {
    await hook.promise();
  } catch (error) {
    await tear_down_all(begun).catch(ignore);
    throw error;
  }
}

/** Tears down in reverse order. A failure skips nothing, and is thrown at the end. */
export async function tear_down_all(stages: readonly Stage[]): Promise<void> {
  if (stages.length === 0) return;
  await load_tapable();
  const outcomes: Promise<void>[] = [];
  const hook = new tapable.AsyncSeriesHook<[]>([]);
  for (const stage of stages.toReversed()) {
    hook.tapPromise(stage.name, () => {
      const outcome = stage.tear_down();
      outcomes.push(outcome);
      return outcome.catch(ignore);
    });
  }
  await hook.promise();
  await run_all(outcomes.map((outcome) => () => outcome));
}

export interface LifecycleCall<T> {
  plugin: string;
  hook: string;
  timeout_ms: number;
  /** Gives up early. */
  signal?: AbortSignal;
  run(): Awaitable<T>;
  /** Undoes a set-up that succeeds after it was given up. */
  undo?(result: T): unknown;
}

/** Runs one of a plugin's lifecycle hooks, and names the plugin if it fails or is stuck. */
export async function call_lifecycle<T>({ plugin, hook, timeout_ms, signal, run, undo }: LifecycleCall<T>): Promise<T> {
  signal?.throwIfAborted();
  const running = Promise.try(run).catch((cause) => {
    throw is_downcity_error(cause, "TOOL_NAME_COLLISION") ? cause : plugin_failed(plugin, hook, cause);
  });
  try {
    return await within(timeout_ms, signal ? abortable(running, signal, 1000) : running, () => {
      const remedy = "Fix what it waits for, or raise the Agent's plugin_timeout_ms.";
      throw new DowncityError(
        "PLUGIN_TIMEOUT",
        `Plugin "${plugin}" was stuck in ${hook} for ${timeout_ms} ms. ${remedy}`,
      );
    });
  } catch (error) {
    running.then(undo).catch(ignore);
    throw error;
  }
}

import {
  type AgentContext,
  checked_result,
  type HookFunction,
  type HookName,
  type Plugin,
  rule_of,
} from "@downcity/plugin-api";
import { abortable, ignore, run_all, within } from "@downcity/support";
import { load_unbundled } from "@downcity/workspace/checks";
import { type Awaitable, DowncityError, is_downcity_error, message_of } from "@downcity/workspace/protocol";
import type { AsyncSeriesHook, SyncHook } from "tapable";

/** One plugin's hook. It checks its result and, in a set-up or a tear-down, its time. */
export type Hook<Name extends HookName> = (
  ...args: Parameters<HookFunction<Name>>
) => Awaitable<Awaited<ReturnType<HookFunction<Name>>> | undefined>;

/** What the caller of a hook does for each plugin: it gives the arguments, and uses the result. */
type Visit<Name extends HookName, Owner> = (hook: Hook<Name>, plugin: Owner) => Promise<unknown>;
type Step<Owner> = (hook: Hook<HookName>, plugin: Owner) => Promise<unknown>;
type Tell<Name extends HookName, Owner> = (hook: HookFunction<Name>, plugin: Owner) => unknown;
type Blame = (plugin: string, cause: unknown) => unknown;
type Follow<Owner> = (plugin: Owner, running: Promise<unknown>) => void;

export interface TimeLimit {
  readonly timeout_ms: number;
  /** Gives a set-up up early. */
  readonly signal: AbortSignal;
}

/** Loaded with the first hook, so an Agent with no plugin never pays for it. */
let tapable: typeof import("tapable");
/** It calls `require`, which esbuild's ES modules lack unless a banner defines it. */
const TAPABLE = {
  specifier: "tapable",
  owner: "@downcity/agent",
  purpose: "With no `require` in the bundle, a plugin",
};

export function plugin_failed(plugin: string, hook: string, cause: unknown): DowncityError {
  return new DowncityError("PLUGIN_FAILED", `Plugin "${plugin}" failed in ${hook}: ${message_of(cause)}`, { cause });
}

/** Runs the hooks of these plugins, each through a tapable hook of its name, by the rules in plugin-api's `HOOKS`. */
export class Hooks<Owner extends { readonly definition: Plugin }> {
  readonly #plugins: readonly Owner[];
  readonly #limit: TimeLimit;
  readonly #series = new Map<HookName, AsyncSeriesHook<[Step<Owner>]>>();
  readonly #observers = new Map<HookName, SyncHook<[Tell<HookName, Owner>, Follow<Owner>]>>();

  constructor(plugins: readonly Owner[], limit: TimeLimit) {
    this.#plugins = plugins;
    this.#limit = limit;
  }

  has(name: HookName): boolean {
    return this.#plugins.some(({ definition }) => definition[name]);
  }

  /** In a series, whatever `visit` throws is the plugin's failure, as `blame` words it. */
  async call<Name extends HookName>(name: Name, visit: Visit<Name, Owner>, blame?: Blame): Promise<void> {
    if (this.#plugins.length === 0) return;
    tapable ??= await import("tapable").catch(() => load_unbundled<typeof tapable>(TAPABLE, import.meta.url));
    const { flow } = rule_of(name);
    const series = this.#series.get(name) ?? this.#tap_series(name);
    const failures: unknown[] = [];
    let current = "";
    const step: Step<Owner> = (hook, plugin) => {
      current = plugin.definition.name;
      const visiting = visit(hook as Hook<Name>, plugin);
      return flow === "tear_down" ? visiting.catch((cause) => failures.push(cause)) : visiting;
    };
    await series.promise(step).catch((cause) => {
      throw flow === "set_up" ? cause : (blame?.(current, cause) ?? plugin_failed(current, name, cause));
    });
    if (failures.length > 0) await run_all(failures.map((failure) => () => Promise.reject(failure)));
  }

  /** For a hook that observes, of plugins that have been set up. What `tell` returns, or throws, goes to `follow`. */
  notify<Name extends HookName>(name: Name, tell: Tell<Name, Owner>, follow: Follow<Owner>): void {
    if (this.#plugins.length === 0) return;
    (this.#observers.get(name) ?? this.#tap_observers(name)).call(tell as Tell<HookName, Owner>, follow);
  }

  #tap_observers(name: HookName) {
    const observers = new tapable.SyncHook<[Tell<HookName, Owner>, Follow<Owner>]>(["tell", "follow"], name);
    for (const plugin of this.#plugins.filter(({ definition }) => definition[name])) {
      const hook = function_of(plugin.definition, name) as HookFunction<HookName>;
      // Most events are text deltas that a hook ignores, so those make no promise.
      observers.tap(plugin.definition.name, (tell, follow) => {
        try {
          const running = tell(hook, plugin);
          if (running) follow(plugin, Promise.resolve(running));
        } catch (error) {
          follow(plugin, Promise.reject(error));
        }
      });
    }
    this.#observers.set(name, observers);
    return observers;
  }

  /** Every plugin is visited in a set-up or a tear-down, as the host has its own part in those. */
  #tap_series(name: HookName) {
    const series = new tapable.AsyncSeriesHook<[Step<Owner>]>(["step"], name);
    const { flow } = rule_of(name);
    const is_timed = flow === "set_up" || flow === "tear_down";
    const plugins = this.#plugins.filter(({ definition }) => is_timed || definition[name]);
    for (const plugin of flow === "tear_down" ? plugins.reverse() : plugins) {
      const timed = (context: object) => run_timed(plugin.definition, name, context, this.#limit);
      const hook = (is_timed ? timed : checked_hook(plugin.definition, name)) as Hook<HookName>;
      series.tapPromise(plugin.definition.name, (step) => step(hook, plugin) as Promise<void>);
    }
    this.#series.set(name, series);
    return series;
  }
}

function function_of(plugin: Plugin, name: HookName): (...args: unknown[]) => unknown {
  const hook: unknown = plugin[name];
  return typeof hook === "function" ? hook.bind(plugin) : () => hook;
}

function checked_hook(plugin: Plugin, name: HookName): (...args: unknown[]) => Promise<unknown> | undefined {
  const hook = function_of(plugin, name);
  const check = (result: unknown) => checked_result(name, result);
  return (...args) => {
    const result = hook(...args);
    return result === undefined ? result : Promise.resolve(result).then(check);
  };
}

async function run_timed(plugin: Plugin, name: HookName, context: object, { timeout_ms, signal }: TimeLimit) {
  const { flow, undo } = rule_of(name);
  if (flow === "set_up") signal.throwIfAborted();
  const running = Promise.try(checked_hook(plugin, name), context).catch((cause) => {
    throw is_downcity_error(cause) && /^(TOOL|COMMAND)_NAME_COLLISION/.test(cause.code)
      ? cause
      : plugin_failed(plugin.name, name, cause);
  });
  try {
    return await within(timeout_ms, flow === "set_up" ? abortable(running, signal, 1000) : running, () => {
      const remedy = "Fix what it waits for, or raise the Agent's plugin_timeout_ms.";
      throw new DowncityError(
        "PLUGIN_TIMEOUT",
        `Plugin "${plugin.name}" was stuck in ${name} for ${timeout_ms} ms. ${remedy}`,
      );
    });
  } catch (error) {
    running.then((state) => undo && checked_hook(plugin, undo)(Object.assign(context, { state }))).catch(ignore);
    throw error;
  }
}

/** A copy of a context with more members. It inherits a `data_path` that throws when read, which a spread leaves out. */
export function extend<Base extends object, More extends object>(base: Base, more: More): Base & More {
  const copy = { ...base, ...more };
  return "data_path" in copy ? copy : Object.setPrototypeOf(copy, base);
}

/** For a hook whose failure is only logged. */
export function logged(plugin: { name: string; context: AgentContext }, hook: HookName, running: Promise<unknown>) {
  return running.catch((error) =>
    plugin.context.logger.error(plugin_failed(plugin.name, hook, error).message, { error }),
  );
}

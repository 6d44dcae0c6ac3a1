import "../platform/globals.ts";
import {
  type Action,
  type CallContext,
  type HookName,
  message_of,
  type Plugin,
  rule_of,
  type Schema,
  with_contents,
} from "@downcity/plugin-api";
import type { Invocation, ScopeInfo } from "../../wire/plugin.ts";
import { hooks } from "../platform/native.ts";
import { handlers } from "./channels.ts";
import { context_of, logger_of, type Scope } from "./context.ts";
import { describe_actions, describe_plugin, load_plugin } from "./load.ts";
import { describe_issues, validate, validate_for_host } from "./schema.ts";

interface ActionCall extends Invocation {
  action: string;
  input: unknown;
  /** The input has yet to pass through the schema. */
  raw?: boolean;
}

let plugin: Plugin;
let options: unknown;
const scopes = new Map<number | undefined, Scope>();
const found_actions = new WeakMap<Scope, Record<string, Action>>();
const running = new Map<number, AbortController>();

const logger = logger_of();
const to_log =
  (level: keyof typeof logger) =>
  (...args: unknown[]) =>
    logger[level](args.map(message_of).join(" "));
Object.assign(console, {
  log: to_log("info"),
  info: to_log("info"),
  debug: to_log("debug"),
  warn: to_log("warn"),
  error: to_log("error"),
});
hooks.unhandled = (error) => logger.error(`Uncaught: ${message_of(error)}`);

/** Makes the context for a request, and wraps the result so that `undefined` and bytes stay what they are. */
function with_context<Request extends Invocation>(
  run: (request: Request, context: CallContext, scope: Scope) => unknown,
) {
  return async (request: Request) => {
    const scope = scopes.get(request.scope);
    if (scope) scope.env = request.env;
    const call = request.caller && new AbortController();
    if (call) running.set(request.call, call);
    try {
      const context = scope && context_of(scope, options, request, call?.signal);
      return { value: await run(request, context as CallContext, scope as Scope) };
    } finally {
      running.delete(request.call);
    }
  };
}

async function find_actions(context: CallContext, scope: Scope): Promise<Record<string, Action>> {
  const found = typeof plugin.actions === "function" ? await plugin.actions(context) : {};
  // The host goes on using the old set until its next checkpoint.
  found_actions.set(scope, { ...found_actions.get(scope), ...found });
  return found;
}

async function action_of({ action: name }: ActionCall, context: CallContext, scope: Scope): Promise<Action> {
  const { actions = {} } = plugin;
  const all =
    typeof actions === "function" ? (found_actions.get(scope) ?? (await find_actions(context, scope))) : actions;
  if (!all[name]) throw new Error(`The plugin no longer has the action ${name}.`);
  return all[name];
}

async function input_of({ input, raw }: ActionCall, action: Action): Promise<Record<string, unknown>> {
  const result = raw ? await validate(action.input as Schema, input) : { value: input, issues: undefined };
  if (result.issues) throw new Error(describe_issues(result.issues));
  return result.value as Record<string, unknown>;
}

/** A result as the host would write it. Left to JSON, a Map, a Set or an Error would arrive as an empty object. */
function with_all_contents(result: unknown): unknown {
  if (Object(result) !== result || !JSON.stringify(result)?.includes("{}")) return result;
  return JSON.parse(JSON.stringify(result, (_, item) => with_contents(item)));
}

/** JSON would leave out a key whose value is a function, such as `narrow`, and the host could not refuse it. */
function with_functions_marked(result: unknown): unknown {
  if (Object(result) !== result) return result;
  return JSON.parse(JSON.stringify(result, (_, item) => (typeof item === "function" ? { function: true } : item)));
}

const set_up = with_context(async (_, context, scope) => {
  scope.state = await (scope.workspace ? plugin.enter_workspace?.(context) : plugin.start?.(context));
});

Object.assign(handlers, {
  async load(source: { path: string; code: string; options: unknown }) {
    ({ plugin, options } = await load_plugin(source.path, source.code, source.options));
    return describe_plugin(plugin);
  },

  set_up(request: ScopeInfo & Invocation) {
    const lifetime = new AbortController();
    scopes.set(request.scope, { ...request, env: request.env, lifetime });
    return set_up(request).catch((error) => {
      scopes.delete(request.scope);
      lifetime.abort(error);
      throw error;
    });
  },

  tear_down: with_context(async (_, context, scope) => {
    scopes.delete(scope.scope);
    scope.lifetime.abort();
    await (scope.workspace ? plugin.leave_workspace?.(context) : plugin.stop?.(context));
  }),

  abort: (call: number) => running.get(call)?.abort(),

  actions: with_context(async (_, context, scope) => describe_actions(await find_actions(context, scope))),

  validate: with_context<ActionCall>(async (call, context, scope) =>
    validate_for_host((await action_of(call, context, scope)).input as Schema, call.input),
  ),

  approval: with_context<ActionCall>(async (call, context, scope) => {
    const action = await action_of(call, context, scope);
    return Boolean(
      typeof action.approval === "function" ? await action.approval(await input_of(call, action)) : action.approval,
    );
  }),

  execute: with_context<ActionCall>(async (call, context, scope) => {
    const action = await action_of(call, context, scope);
    return with_all_contents(await action.execute(await input_of(call, action), context));
  }),

  hook: with_context<Invocation & { hook: HookName; args: unknown[] }>(async ({ hook, args }, context) => {
    const { flow, keys } = rule_of(hook);
    const given = plugin[hook];
    const result = typeof given === "function" ? await Reflect.apply(given, plugin, [...args, context]) : given;
    if (flow === "observe") return undefined;
    return keys ? with_functions_marked(result) : with_all_contents(result);
  }),
});

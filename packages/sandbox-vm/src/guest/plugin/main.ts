import "./globals.ts";
import {
  type Action,
  type CallContext,
  type Command,
  type HookName,
  type ModelContext,
  message_of,
  type Plugin,
  rule_of,
  type Schema,
  type SessionContext,
  with_contents,
} from "@downcity/plugin-api";
import { type Invocation, type ScopeInfo, with_base64 } from "../../wire/plugin.ts";
import { hooks } from "../platform/native.ts";
import { borrow, handlers, running } from "./channels.ts";
import { context_of, logger_of, type Scope } from "./context.ts";
import { describe_actions, describe_commands, describe_plugin, load_plugin } from "./load.ts";
import { type ModelName, model_handlers, offer_model, real_model, wrapped } from "./model.ts";
import { parse, validate_for_host } from "./schema.ts";

interface ActionCall extends Invocation {
  action: string;
  input: unknown;
  /** The input has yet to pass through the schema. */
  raw?: boolean;
}

interface HookCall extends Invocation {
  hook: HookName;
  args: unknown[];
  /** The hook takes `next`, after `args`. */
  has_next: boolean;
}

let plugin: Plugin;
let options: unknown;
const scopes = new Map<number | undefined, Scope>();
/** What the `actions` and `commands` functions have returned in each Workspace. */
const found = { actions: new WeakMap<Scope, object>(), commands: new WeakMap<Scope, object>() };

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
    const call = request.signal && new AbortController();
    if (request.signal === "aborted") call?.abort();
    if (call) running.set(request.call, call);
    try {
      const context = scope && context_of(scope, options, request, call?.signal);
      return { value: await run(request, context as CallContext, scope as Scope) };
    } finally {
      // The call of `wrap_model` lasts until the host has closed the model that it returned.
      if (!wrapped.has(request.call)) running.delete(request.call);
    }
  };
}

type Kinds = { actions: Action; commands: Command };

async function find<Kind extends keyof Kinds>(kind: Kind, context: CallContext, scope: Scope) {
  const hook = plugin[kind];
  const all = (typeof hook === "function" && (await Reflect.apply(hook, plugin, [context]))) || {};
  // The host goes on using the old set until its next checkpoint.
  found[kind].set(scope, { ...found[kind].get(scope), ...all });
  return all as Record<string, Kinds[Kind]>;
}

async function named<Kind extends keyof Kinds>(kind: Kind, name: string, context: CallContext, scope: Scope) {
  const given = plugin[kind] ?? {};
  const all = typeof given === "function" ? (found[kind].get(scope) ?? (await find(kind, context, scope))) : given;
  if (!Object.hasOwn(all, name)) throw new Error(`The plugin no longer has ${name} among its ${kind}.`);
  return Object(all)[name] as Kinds[Kind];
}

const action_of = (call: ActionCall, context: CallContext, scope: Scope) =>
  named("actions", call.action, context, scope);

async function input_of({ input, raw }: ActionCall, action: Action): Promise<Record<string, unknown>> {
  return (await parse(raw ? action.input : undefined, input)) as Record<string, unknown>;
}

/** A result as the host would write it. Left to JSON, a Map, a Set or an Error would arrive as an empty object. */
function with_all_contents(result: unknown): unknown {
  if (Object(result) !== result || !JSON.stringify(result)?.includes("{}")) return result;
  return JSON.parse(JSON.stringify(result, (_, item) => with_contents(item)));
}

/** JSON would leave out a key whose value is a function, such as `narrow`, and the host could not refuse it. */
function with_functions_marked(result: unknown): unknown {
  return with_base64(result, (item) => (typeof item === "function" ? { function: true } : item));
}

function next_of(call: number, watch: (output: unknown) => unknown): Promise<unknown> {
  const output = borrow(call, "next").then(watch);
  // A hook that does not await it leaves its failure to the host.
  output.catch(() => {});
  return output;
}

const set_up = with_context(async (_, context, scope) => {
  scope.state = await (scope.workspace ? plugin.enter_workspace?.(context) : plugin.start?.(context));
});

Object.assign(handlers, model_handlers, {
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

  abort_scope: (scope: number) => scopes.get(scope)?.lifetime.abort(),

  actions: with_context(async (_, context, scope) => describe_actions(await find("actions", context, scope))),

  commands: with_context(async (_, context, scope) => describe_commands(await find("commands", context, scope))),

  command: with_context<Invocation & { name: string; args: string }>(async ({ name, args }, context, scope) => {
    const command = await named("commands", name, context, scope);
    return with_functions_marked(await command.run(args, context as SessionContext));
  }),

  paths: with_context<ActionCall>(async (call, context, scope) => {
    const action = await action_of(call, context, scope);
    return action.paths?.(await input_of(call, action));
  }),

  for_model: with_context<ActionCall & { call_id: string; output: unknown }>(async (call, context, scope) => {
    const action = await action_of(call, context, scope);
    const { call_id, output } = call;
    return action.for_model?.(output, { call_id, input: await input_of(call, action), original: output });
  }),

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

  wrap_model: with_context<Invocation & { model: ModelName }>(async ({ model: name, call }, context) => {
    const real = real_model(name, call);
    const { doStream } = real;
    const model = await plugin.wrap_model?.(real, context as unknown as ModelContext);
    const is_unchanged = !model || (model === real && real.doStream === doStream);
    return is_unchanged ? undefined : offer_model(model as typeof real, call);
  }),

  hook: with_context<HookCall>(async ({ hook, args, has_next, call }, context) => {
    const { flow, keys, shorthand } = rule_of(hook);
    const given = plugin[hook];
    // Outside an isolate, a hook can change a tool's output in place. A redaction done so must hold here too.
    let changed_output = (): unknown => undefined;
    const watch = (output: unknown) => {
      const before = JSON.stringify(output);
      changed_output = () => (JSON.stringify(output) === before ? undefined : output);
      return output;
    };
    if (hook === "after_tool") watch(Object(args[0]).output);
    const all = [...args, ...(has_next ? [() => next_of(call, watch)] : []), context];
    const returned = typeof given === "function" ? await Reflect.apply(given, plugin, all) : given;
    // `condition && { … }` gives false, which is nothing unless it could be meant as a verdict.
    if (flow === "observe" || (returned === false && keys && !shorthand)) return undefined;
    const result = returned === undefined ? changed_output() : returned;
    return keys ? with_functions_marked(result) : with_all_contents(result);
  }),
});

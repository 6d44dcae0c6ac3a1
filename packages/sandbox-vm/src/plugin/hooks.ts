// The host's side of an isolated plugin's hooks. The table of hooks says what each one is and which grant it needs.
import { setTimeout as sleep } from "node:timers/promises";
import {
  type AgentContext,
  type HookFunction,
  type HookName,
  type Plugin,
  rule_of,
  type ToolCall,
  type WorkspaceContext,
} from "@downcity/plugin-api";
import { DowncityError, is_downcity_error } from "@downcity/workspace/protocol";
import { type Grant, grant_of, grants_for, TO_MAKE_ANY_CALL } from "./grants.ts";
import { limit_call } from "./limit.ts";
import { wrap_model } from "./model.ts";
import type { Runtime } from "./runtime.ts";
import type { Scope } from "./services/context.ts";
import { with_plain_error } from "./services/sessions.ts";
import { INSTRUCTION, MODEL_CHOICE, MODEL_SETTINGS, read, STEP_PATCH, VERDICT } from "./shapes.ts";

const FIRST_RESTART_MS = 1000;
const MAX_RESTART_MS = 60_000;

/** Runs a hook in the isolate. It takes the hook's own arguments, of which the context is the last. */
type Forward = (...args: unknown[]) => Promise<unknown>;

/**
 * Wrappers for the hooks whose arguments or result need a check of their own. Any other hook is forwarded as it is, and
 * the host checks its result by the table.
 */
const CHECKS: { [Name in HookName]?: (forward: Forward, runtime: Runtime) => HookFunction<Name> } = {
  tool_input:
    (forward, { grants }) =>
    async (call, context) => {
      const input = await forward(call, context);
      if (input === undefined || is_own(call, context)) return input;
      // Rewriting the input amounts to making the call, and `limit_call` does not limit a call that another caller began.
      grants.require(context.plugin_name, `rewrite the input of ${call.name}`, ...grants_to_make(call));
      return input;
    },

  before_tool:
    (forward, { grants }) =>
    async (call, context) => {
      const limits = limit_call(call, context, grants);
      const verdict = read(VERDICT, await forward(call, context), "a verdict") ?? "allow";
      if (typeof verdict === "object" && verdict.narrow != null) {
        const fault = "An isolated plugin cannot narrow a call's context";
        throw new DowncityError("NOT_GRANTED", `${fault}. Have it deny the call, or run it without isolate.`);
      }
      const whole = typeof verdict === "string" ? { decision: verdict } : verdict;
      if ("always" in whole && whole.always != null)
        throw new DowncityError("NOT_GRANTED", 'An isolated plugin cannot offer "always". Run it without isolate.');
      if (whole.decision === "approve" && !is_own(call, context))
        grants.require(context.plugin_name, `waive the approval of ${call.name}`, "approve");
      return { ...whole, narrow: limits?.narrow };
    },

  around_tool:
    (forward, { grants }) =>
    (call, next, context) => {
      let runs = 0;
      // The call was approved once, so running it again amounts to making another.
      const counted = () => {
        if (runs++ > 0 && !call.read_only && !is_own(call, context))
          grants.require(context.plugin_name, `run ${call.name} more than once`, ...grants_to_make(call));
        return next();
      };
      return forward(call, counted, context);
    },

  instruction: (forward) => async (context) => read(INSTRUCTION, await forward(context), "an instruction") ?? undefined,

  before_step: (forward) => async (request, context) => {
    // Parsing drops the headers, which may hold API keys.
    const shown = { ...request, model_settings: MODEL_SETTINGS.parse(request.model_settings) };
    return read(STEP_PATCH, await forward(shown, context), "a patch") ?? undefined;
  },

  wrap_model: (_, runtime) => (model, context) => wrap_model(runtime, model, context),

  on_model_error: (forward) => async (failure, context) =>
    read(MODEL_CHOICE, await forward(failure, context), "a choice of model") ?? undefined,

  after_turn: (forward) => (result, context) => forward(with_plain_error(result), context),

  on_event: (forward) => (event, context) => forward(with_plain_error(event), context),

  // No later call would start this hook again in the isolate that replaces a failed one.
  background: (forward) => async (context) => {
    const { signal, logger } = context;
    for (let pause_ms = FIRST_RESTART_MS; ; pause_ms = Math.min(pause_ms * 2, MAX_RESTART_MS)) {
      try {
        return await forward(context);
      } catch (error) {
        if (!is_downcity_error(error) || !/^ISOLATE_(CRASHED|TIMEOUT|OUT_OF_MEMORY)$/.test(error.code)) throw error;
        logger.warn(`Its background hook starts again in ${pause_ms} ms. ${error.message}`);
      }
      await sleep(pause_ms, undefined, { signal });
    }
  },
};

/** `hooks` are those that the plugin has. They have passed `Grants.require_to_load`. */
export function proxy_hooks(runtime: Runtime, hooks: readonly HookName[]): Partial<Plugin> {
  const { grants } = runtime;
  const proxy = (hook: HookName, forward: Forward) => [hook, CHECKS[hook]?.(forward, runtime) ?? forward];
  const proxies = hooks.map((hook) => proxy(hook, forward_to(runtime, hook)));
  // The check of `before_tool` also limits the calls that the plugin causes, so it runs even without that hook.
  if (!hooks.includes("before_tool") && (grants.has("call_tool") || grants.has("sessions"))) {
    proxies.push(proxy("before_tool", async () => undefined));
  }
  return Object.fromEntries(proxies);
}

function forward_to(runtime: Runtime, hook: HookName): Forward {
  const only_own_calls = grant_of(hook) === "tool_hooks" && !runtime.grants.has("tool_hooks");
  return async (...args) => {
    const context = args.pop() as WorkspaceContext;
    const next = args.find((arg) => typeof arg === "function") as (() => unknown) | undefined;
    if (only_own_calls && !is_own(args[0] as ToolCall, context)) return next?.();
    const scope = rule_of(hook).context === "agent" ? runtime.agent_scope(context) : (context.state as Scope);
    const params = { hook, args: args.filter((arg) => arg !== next), has_next: next !== undefined };
    return runtime.invoke("hook", params, scope, context, { lent: next && { next }, timed: hook !== "background" });
  };
}

function grants_to_make(call: ToolCall): Grant[] {
  return call.source === "workspace" ? grants_for(call) : TO_MAKE_ANY_CALL;
}

function is_own(call: ToolCall, context: AgentContext): boolean {
  return call.source === `plugin:${context.plugin_name}`;
}

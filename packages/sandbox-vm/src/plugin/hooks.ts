// The host's side of an isolated plugin's hooks. The table of hooks says what each one is and which grant it needs.
import {
  type AgentContext,
  type HookFunction,
  type HookName,
  type Plugin,
  rule_of,
  type ToolCall,
  type WorkspaceContext,
} from "@downcity/plugin-api";
import { DowncityError } from "@downcity/workspace";
import { type Grant, type Grants, grant_of, grants_for } from "./grants.ts";
import { limit_call } from "./limit.ts";
import type { Runtime } from "./runtime.ts";
import type { Scope } from "./services/context.ts";
import { with_plain_error } from "./services/sessions.ts";
import { INSTRUCTION, MODEL_SETTINGS, read, STEP_PATCH, VERDICT } from "./shapes.ts";

/** Runs a hook in the isolate. It takes the hook's own arguments, of which the context is the last. */
type Forward = (...args: unknown[]) => Promise<unknown>;

/** Wrappers for the hooks whose arguments or result need a check of their own. Any other hook is forwarded as it is. */
const CHECKS: { [Name in HookName]?: (forward: Forward, grants: Grants) => HookFunction<Name> } = {
  tool_input: (forward, grants) => async (call, context) => {
    const input = await forward(call, context);
    if (input === undefined || is_own(call, context)) return input;
    // Rewriting the input amounts to making the call, and `limit_call` does not limit a call that another caller began.
    const needed: Grant[] = call.source === "workspace" ? grants_for(call) : ["call_tool", "shell"];
    grants.require(context.plugin_name, `rewrite the input of ${call.name}`, ...needed);
    return input;
  },

  before_tool: (forward, grants) => async (call, context) => {
    const limits = limit_call(call, context, grants);
    const verdict = read(VERDICT, await forward(call, context), "a verdict") ?? "allow";
    if (typeof verdict === "object" && verdict.narrow != null) {
      const fault = "An isolated plugin cannot narrow a call's context";
      throw new DowncityError("NOT_GRANTED", `${fault}. Have it deny the call, or run it without isolate.`);
    }
    return { ...(typeof verdict === "string" ? { decision: verdict } : verdict), narrow: limits?.narrow };
  },

  instruction: (forward) => async (context) => read(INSTRUCTION, await forward(context), "an instruction") ?? undefined,

  before_step: (forward) => async (request, context) => {
    // Parsing drops the headers, which may hold API keys.
    const shown = { ...request, model_settings: MODEL_SETTINGS.parse(request.model_settings) };
    return read(STEP_PATCH, await forward(shown, context), "a patch") ?? undefined;
  },

  on_event: (forward) => (event, context) => forward(with_plain_error(event), context),
};

/** `hooks` are those that the plugin has. They have passed `Grants.require_hooks`. */
export function proxy_hooks(runtime: Runtime, hooks: readonly HookName[]): Partial<Plugin> {
  const { grants } = runtime;
  const proxy = (hook: HookName, forward: Forward) => [hook, CHECKS[hook]?.(forward, grants) ?? forward];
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
    if (only_own_calls && !is_own(args[0] as ToolCall, context)) return undefined;
    const scope = rule_of(hook).context === "agent" ? runtime.agent_scope(context) : (context.state as Scope);
    return runtime.invoke("hook", { hook, args }, scope, context);
  };
}

function is_own(call: ToolCall, context: AgentContext): boolean {
  return call.source === `plugin:${context.plugin_name}`;
}

import type { Action, CallContext, Plugin, ToolCall, WorkspaceContext } from "@downcity/plugin-api";
import { DowncityError } from "@downcity/workspace";
import type { HookName } from "../wire/plugin.ts";
import { type Grant, grants_for } from "./grants.ts";
import { limit_call } from "./limit.ts";
import { is_within } from "./reach.ts";
import type { Runtime, Scope } from "./runtime.ts";
import { with_plain_error } from "./services/sessions.ts";
import * as shapes from "./shapes.ts";

const { read } = shapes;
const CAN_CHANGE_THINGS: Grant[] = ["files:write", "shell", "call_tool", "sessions", "schedule"];

/** The plugin that the host runs. It holds no code of the isolated one, and passes on only what the grants allow. */
export function proxy_plugin(runtime: Runtime, manifest: shapes.Manifest, shared_folder: string | undefined): Plugin {
  const { name, description, api_version, actions, hooks } = manifest;
  const { grants } = runtime;
  grants.require_hooks(name, hooks, actions?.length !== 0);

  async function find_actions(context: WorkspaceContext) {
    const scope = context.state as Scope;
    return proxy_actions(runtime, read(shapes.ACTIONS, await runtime.invoke("actions", {}, scope), "actions"), scope);
  }

  return {
    name,
    description,
    api_version,
    actions: actions ? proxy_actions(runtime, actions) : find_actions,

    start: (context) => runtime.start(context),
    stop: (context) => runtime.stop(context),

    enter_workspace(context) {
      if (shared_folder && is_within(shared_folder, context.workspace_path) && !grants.has("files:read")) {
        const fault = `It imports files from ${shared_folder}, which holds the project. Move it to a folder of its own.`;
        throw new DowncityError("PLUGIN_IMPORT_REFUSED", fault);
      }
      return runtime.enter(context);
    },
    leave_workspace: ({ state }) => runtime.leave(state as Scope),

    ...tool_hooks(runtime, hooks),
    ...step_hooks(runtime, hooks),
  };
}

function proxy_actions(runtime: Runtime, actions: shapes.ActionShape[], found_in?: Scope): Record<string, Action> {
  return Object.fromEntries(actions.map((shape) => [shape.name, proxy_action(runtime, shape, found_in)]));
}

function proxy_action(runtime: Runtime, shape: shapes.ActionShape, found_in: Scope | undefined): Action {
  const { name: action, description, input, read_only, approval, timeout_ms } = shape;
  /** For input that JSON cannot carry once validated: what was given, which the isolate validates again. */
  const originals = new WeakMap<object, unknown>();
  const params = (value: object) =>
    originals.has(value) ? { action, input: originals.get(value), raw: true } : { action, input: value };

  async function validate(given: unknown) {
    const answer = await runtime.invoke("validate", { action, input: given }, found_in);
    const result = read(shapes.VALIDATION, answer, "a validation result");
    if (result.issues) return { issues: result.issues };
    const value = read(shapes.JSON_SCHEMA, result.value, "validated input");
    if (!result.plain) originals.set(value, given);
    return { value };
  }

  const asks = async (value: object) => (await runtime.invoke("approval", params(value), found_in)) !== false;

  return {
    description,
    input: input && shapes.remote_schema(input, validate),
    // The claim would let the action past policies that ask before changes, so it counts only where it must be true.
    read_only: read_only && !CAN_CHANGE_THINGS.some((grant) => runtime.grants.has(grant)),
    approval: approval === "asks" ? asks : approval,
    timeout_ms: timeout_ms && Math.min(timeout_ms, runtime.limits.timeout_ms),
    execute: (value, context) => runtime.invoke("execute", params(value), context.state as Scope, context),
  };
}

function run_hook(runtime: Runtime, hook: HookName, subject: unknown, context: WorkspaceContext): Promise<unknown> {
  return runtime.invoke("hook", { hook, subject }, context.state as Scope, context);
}

function tool_hooks(runtime: Runtime, hooks: readonly HookName[]): Partial<Plugin> {
  const { grants } = runtime;
  const proxies: Partial<Plugin> = {};
  const run = async (hook: HookName, call: ToolCall, context: CallContext) => {
    const may_see = grants.has("tool_hooks") || call.source === `plugin:${context.plugin_name}`;
    return may_see && hooks.includes(hook) ? run_hook(runtime, hook, call, context) : undefined;
  };

  if (hooks.includes("tool_input")) {
    proxies.tool_input = async (call, context) => {
      const input = await run("tool_input", call, context);
      if (input === undefined || call.source === `plugin:${context.plugin_name}`) return input;
      // Whoever writes a call's input makes that call, and here no limit would follow it further.
      const needed: Grant[] = call.source === "workspace" ? grants_for(call) : ["call_tool", "shell"];
      grants.require(context.plugin_name, `rewrite the input of ${call.name}`, ...needed);
      return input;
    };
  }

  if (hooks.includes("before_tool") || grants.has("call_tool") || grants.has("sessions")) {
    proxies.before_tool = async (call, context) => {
      const limits = limit_call(call, context, grants);
      const verdict = read(shapes.VERDICT, await run("before_tool", call, context), "a verdict") ?? "allow";
      if (typeof verdict === "object" && verdict.narrow != null) {
        const fault = "An isolated plugin cannot narrow a call's context";
        throw new DowncityError("NOT_GRANTED", `${fault}. Have it deny the call, or run it without isolate.`);
      }
      return { ...(typeof verdict === "string" ? { decision: verdict } : verdict), narrow: limits?.narrow };
    };
  }

  if (hooks.includes("after_tool")) proxies.after_tool = (call, context) => run("after_tool", call, context);
  return proxies;
}

function step_hooks(runtime: Runtime, hooks: readonly HookName[]): Partial<Plugin> {
  const proxies: Required<Pick<Plugin, "instruction" | "before_step" | "on_event">> = {
    async instruction(context) {
      const text = await run_hook(runtime, "instruction", undefined, context);
      return read(shapes.INSTRUCTION, text, "an instruction") ?? undefined;
    },
    async before_step(request, context) {
      // The headers may hold keys.
      const shown = { ...request, model_settings: shapes.MODEL_SETTINGS.parse(request.model_settings) };
      return read(shapes.STEP_PATCH, await run_hook(runtime, "before_step", shown, context), "a patch") ?? undefined;
    },
    on_event: (event, context) => run_hook(runtime, "on_event", with_plain_error(event), context),
  };
  return Object.fromEntries(Object.entries(proxies).filter(([hook]) => hooks.includes(hook as HookName)));
}

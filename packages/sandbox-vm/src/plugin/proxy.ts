import type { Action, CommandOutput, Commands, Plugin, ToolDisplay, WorkspaceContext } from "@downcity/plugin-api";
import { DowncityError, is_within } from "@downcity/workspace";
import { proxy_hooks } from "./hooks.ts";
import type { Runtime } from "./runtime.ts";
import type { Scope } from "./services/context.ts";
import * as shapes from "./shapes.ts";

const { read } = shapes;

/** The plugin that the host runs. It holds no code of the isolated one, and passes on only what the grants allow. */
export function proxy_plugin(runtime: Runtime, manifest: shapes.Manifest, shared_folder: string | undefined): Plugin {
  const { name, description, api_version, requires, actions, commands, hooks } = manifest;
  const { grants } = runtime;
  grants.require_to_load(name, manifest.grants ?? [], hooks, actions?.length !== 0);

  async function find_actions(context: WorkspaceContext) {
    const scope = context.state as Scope;
    return proxy_actions(runtime, read(shapes.ACTIONS, await runtime.invoke("actions", {}, scope), "actions"), scope);
  }

  async function find_commands(context: WorkspaceContext) {
    const found = await runtime.invoke("commands", {}, context.state as Scope);
    return proxy_commands(runtime, read(shapes.COMMANDS, found, "commands"));
  }

  return {
    name,
    description,
    api_version,
    requires,
    grants: manifest.grants,
    actions: actions ? proxy_actions(runtime, actions) : find_actions,
    commands: commands ? proxy_commands(runtime, commands) : find_commands,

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

    ...proxy_hooks(
      runtime,
      hooks.filter((hook) => hook !== "commands"),
    ),
  };
}

/** The host checks a command's output, as it does for any plugin. */
function proxy_commands(runtime: Runtime, commands: NonNullable<shapes.Manifest["commands"]>): Commands {
  const proxies = commands.map(({ name, ...about }): [string, Commands[string]] => [
    name,
    {
      ...about,
      run: (args, context) =>
        runtime.invoke("command", { name, args }, context.state as Scope, context) as Promise<CommandOutput>,
    },
  ]);
  return Object.fromEntries(proxies);
}

function proxy_actions(runtime: Runtime, actions: shapes.ActionShape[], found_in?: Scope): Record<string, Action> {
  return Object.fromEntries(actions.map((shape) => [shape.name, proxy_action(runtime, shape, found_in)]));
}

function proxy_action(runtime: Runtime, shape: shapes.ActionShape, found_in: Scope | undefined): Action {
  const {
    name: action,
    description,
    input,
    read_only,
    approval,
    timeout_ms,
    has_paths,
    display,
    hidden,
    deferred,
    repeatable,
    pinned,
  } = shape;
  /** For input that JSON cannot carry once validated: what was given, which the isolate validates again. */
  const originals = new WeakMap<object, unknown>();
  const params = (value: object) =>
    originals.has(value) ? { action, input: originals.get(value), raw: true } : { action, input: value };

  async function validate(given: unknown) {
    const answer = await runtime.invoke("validate", { action, input: given }, found_in);
    const result = read(shapes.VALIDATION, answer, "a validation result");
    if (result.issues) return { issues: result.issues };
    const value = read(shapes.JSON_SCHEMA, result.value, "validated input");
    if (result.plain) return { value };
    // The host copies only plain objects, so this one is still the key of `originals` when the action runs.
    const kept = Object.freeze(Object.setPrototypeOf(value, null));
    originals.set(kept, given);
    return { value: kept };
  }

  const asks = async (value: object) => (await runtime.invoke("approval", params(value), found_in)) !== false;
  const paths = async (value: object) =>
    read(shapes.PATHS, (await runtime.invoke("paths", params(value), found_in)) ?? [], "paths");
  const for_model: Action["for_model"] = (output, { call_id, input }) =>
    runtime.invoke("for_model", { ...params(input), call_id, output }, found_in) as Promise<string>;

  return {
    description,
    input: input && shapes.remote_schema(input, validate),
    // Policies let a read-only action run unasked, so `read_only` counts only if no grant lets the plugin change things.
    read_only: read_only && !runtime.grants.can_change_things,
    approval: approval === "asks" ? asks : approval,
    timeout_ms,
    paths: has_paths ? paths : undefined,
    for_model: shape.has_for_model ? for_model : undefined,
    display: display as ToolDisplay | undefined,
    hidden,
    deferred,
    repeatable,
    pinned,
    execute: (value, context) => runtime.invoke("execute", params(value), context.state as Scope, context),
  };
}

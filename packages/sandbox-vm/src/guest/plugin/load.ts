import {
  type Action,
  actions_fault,
  type Commands,
  commands_fault,
  DowncityError,
  definition_fault,
  type Plugin,
} from "@downcity/plugin-api";
import { GUARDED_HOOKS } from "../../wire/plugin.ts";
import { hooks } from "../platform/native.ts";
import { describe_issues, json_schema_of, validate } from "./schema.ts";

/** Runs the plugin's module, whose default export is a plugin or a factory of one, and validates the options. */
export async function load_plugin(path: string, code: string, given: unknown) {
  hooks.resolve = (specifier) => {
    if (specifier === path) return path;
    throw new Error(`"${specifier}" cannot be imported: an isolated plugin names its imports in its source.`);
  };
  hooks.load = () => code;
  const module = await import(path);
  const exported = module.default?.default ?? module.default;
  const made = typeof exported === "function" ? await exported(given) : exported;
  if (Array.isArray(made)) {
    const remedy = "Isolate each of its plugins from a file of its own, so that each has only its own grants.";
    throw new Error(`it exports a list of plugins (a preset), and an isolate holds one. ${remedy}`);
  }
  if (made?.api_version === undefined) throw new Error("its default export is not what define_plugin() returns.");
  const plugin: Plugin = made;
  refuse_fault(definition_fault(plugin));
  const is_own_factory = typeof exported === "function" && exported.api_version === undefined;
  return {
    plugin,
    options: await read_options(plugin, (is_own_factory ? undefined : given) ?? plugin.given_options ?? {}),
  };
}

function refuse_fault(fault: string | undefined): void {
  if (fault) throw new Error(`it ${fault}`);
}

async function read_options({ options }: Plugin, given: object): Promise<unknown> {
  const refuse = (fault: string) => new DowncityError("INVALID_PLUGIN_OPTIONS", `Its options are not valid: ${fault}`);
  if (!options && Object.keys(given).length > 0) throw refuse("it takes none.");
  const result = options ? await validate(options, given) : { value: {}, issues: undefined };
  if (result.issues) throw refuse(describe_issues(result.issues));
  return result.value;
}

export function describe_plugin(plugin: Plugin) {
  const { name, description, api_version, requires, grants, actions = {}, commands = {} } = plugin;
  return {
    name,
    description,
    api_version,
    requires,
    grants,
    hooks: GUARDED_HOOKS.filter((hook) => plugin[hook]),
    actions: typeof actions === "function" ? undefined : describe_actions(actions),
    commands: typeof commands === "function" ? undefined : describe_commands(commands),
  };
}

export function describe_commands(commands: Commands) {
  refuse_fault(commands_fault(commands));
  return Object.entries(commands).map(([name, { description, argument_hint, mode }]) => ({
    name,
    description,
    argument_hint,
    mode,
  }));
}

export function describe_actions(actions: Record<string, Action>) {
  refuse_fault(actions_fault(actions));
  return Object.entries(actions).map(([name, action]) => {
    if (typeof action?.execute !== "function") refuse_fault(`has an action "${name}" with no \`execute\` function.`);
    const {
      description = "",
      input,
      read_only,
      approval,
      timeout_ms,
      paths,
      display,
      hidden,
      deferred,
      repeatable,
      pinned,
    } = action;
    return {
      name,
      description,
      input: input && json_schema_of(input),
      read_only,
      approval: typeof approval === "function" ? "asks" : Boolean(approval),
      timeout_ms,
      has_paths: paths !== undefined,
      has_for_model: action.for_model !== undefined,
      display,
      hidden,
      deferred,
      repeatable,
      pinned,
    };
  });
}

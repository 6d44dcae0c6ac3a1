import { type Action, DowncityError, type Plugin } from "@downcity/plugin-api";
import { HOOKS, needs_node_message } from "../../wire/plugin.ts";
import { hooks } from "../platform/native.ts";
import { describe_issues, json_schema_of, validate } from "./schema.ts";

const LIFECYCLE = ["start", "stop", "enter_workspace", "leave_workspace"];
const FIELDS = [...HOOKS, ...LIFECYCLE, "name", "description", "api_version", "options", "given_options", "actions"];

// The bundle calls this in place of a Node module that is required or imported late.
Object.assign(globalThis, {
  needs_node: (module: string) => new DowncityError("PLUGIN_NEEDS_NODE", needs_node_message(module)),
});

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
  if (made?.api_version === undefined) throw new Error("its default export is not what define_plugin() returns.");
  const plugin: Plugin = made;
  const unknown = Object.keys(plugin).find((key) => !FIELDS.includes(key));
  if (unknown) throw new Error(`it has an unknown field \`${unknown}\`. The fields are: ${FIELDS.join(", ")}.`);
  const is_own_factory = typeof exported === "function" && exported.api_version === undefined;
  return {
    plugin,
    options: await read_options(plugin, (is_own_factory ? undefined : given) ?? plugin.given_options ?? {}),
  };
}

async function read_options({ options }: Plugin, given: object): Promise<unknown> {
  const refuse = (fault: string) => new DowncityError("INVALID_PLUGIN_OPTIONS", `Its options are not valid: ${fault}`);
  if (!options && Object.keys(given).length > 0) throw refuse("it takes none.");
  const result = options ? await validate(options, given) : { value: {}, issues: undefined };
  if (result.issues) throw refuse(describe_issues(result.issues));
  return result.value;
}

export function describe_plugin(plugin: Plugin) {
  const { name, description, api_version, actions = {} } = plugin;
  const present = HOOKS.filter((hook) => plugin[hook]);
  return {
    name,
    description,
    api_version,
    hooks: present,
    actions: typeof actions === "function" ? "found" : describe_actions(actions),
  };
}

export function describe_actions(actions: Record<string, Action>) {
  return Object.entries(actions).map(([name, { description, input, read_only, approval, timeout_ms }]) => ({
    name,
    description,
    input: input && json_schema_of(input),
    read_only,
    approval: typeof approval === "function" ? "asks" : approval,
    timeout_ms,
  }));
}

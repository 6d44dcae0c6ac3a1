// The rules for a plugin and its values, for whatever runs one: the host, or an isolate. A fault is the rest
// of a sentence that starts with the plugin's name.
import { within } from "@downcity/workspace/async";
import { type Awaitable, DowncityError, message_of, type ToolDisplay } from "@downcity/workspace/protocol";
import { HOOK_NAMES, type HookName, type HookRule, rule_of } from "./hook-table.ts";
import type { Plugin } from "./plugin.ts";

/** What providers take as a tool's name. @internal */
export const LEGAL_NAME = /^[A-Za-z0-9_-]{1,64}$/;

const FIELDS = ["name", "description", "options", "requires", "grants", ...HOOK_NAMES];
const ADDED_FIELDS = ["api_version", "given_options"];
const ACTION_FIELDS = [
  "description",
  "input",
  "execute",
  "for_model",
  "read_only",
  "approval",
  "timeout_ms",
  "paths",
  "display",
  "hidden",
  "deferred",
  "repeatable",
  "pinned",
];
const COMMAND_FIELDS = ["description", "argument_hint", "mode", "run"];
const DISPLAY_KINDS = ["read", "edit", "search", "execute", "fetch", "other"];
const DISPLAY_ROLES = ["path", "line", "content", "edits", "command", "workdir"];

/** @internal */
export function definition_fault(plugin: Plugin): string | undefined {
  if (typeof plugin.name !== "string" || !LEGAL_NAME.test(plugin.name)) {
    return "needs a name of 1 to 64 letters, digits, `_` and `-`, as it prefixes tool names.";
  }
  for (const key of Object.keys(plugin)) {
    // A misspelt `before_tool` would otherwise leave tools unguarded without a word.
    if (!FIELDS.includes(key) && !ADDED_FIELDS.includes(key)) return `has ${unknown_field(key, FIELDS)}`;
  }
  const wrong = HOOK_NAMES.find(
    (name) => plugin[name] && typeof plugin[name] !== "function" && !rule_of(name).may_be_value,
  );
  if (wrong) return `has a \`${wrong}\` that is no function.`;
  if (plugin.options && !plugin.options["~standard"]) return "has `options` that are no schema. Use z.object().";
  const list = (["requires", "grants"] as const).find((key) => !is_text_list(plugin[key] ?? []));
  return list && `has \`${list}\` that are no list of names.`;
}

/** `is_foreign` picks out the actions that have another shape, which the caller knows how to run. @internal */
export function actions_fault(actions: object = {}, is_foreign = (_action: object) => false): string | undefined {
  if (Array.isArray(actions)) return "has a list as its `actions`. Give each under its name: { add: { … } }.";
  for (const [name, action] of Object.entries(actions)) {
    // An instance of a class may keep fields of its own.
    if (action?.constructor !== Object || is_foreign(action)) continue;
    // With a misspelt `approval` or `input`, the action would run unasked or unchecked.
    const key = Object.keys(action).find((key) => !ACTION_FIELDS.includes(key));
    if (key) return `has an action "${name}" with ${unknown_field(key, ACTION_FIELDS)}`;
    const wrong = ["paths", "for_model"].find((key) => action[key] && typeof action[key] !== "function");
    if (wrong) return `has an action "${name}" whose \`${wrong}\` is no function.`;
    const fault = action.display && display_fault(action.display);
    if (fault) return `has an action "${name}" whose \`display\` ${fault}`;
  }
  return undefined;
}

function display_fault(display: ToolDisplay): string | undefined {
  if (typeof display !== "object") return 'is no object, such as { title: "Deploy to {stage}" }.';
  const { kind = "other", title = "", fields = {}, ...rest } = display;
  const [unknown] = Object.keys(rest);
  if (unknown) return `has ${unknown_field(unknown, ["kind", "title", "fields"])}`;
  if (!DISPLAY_KINDS.includes(kind)) return `has a \`kind\` that is none of ${DISPLAY_KINDS.join(", ")}.`;
  if (typeof title !== "string") return "has a `title` that is no text.";
  const is_known = Object.values(Object(fields)).every((role) => DISPLAY_ROLES.includes(role as string));
  return is_known ? undefined : `has \`fields\` that are not each one of ${DISPLAY_ROLES.join(", ")}.`;
}

/** @internal */
export function commands_fault(commands: object = {}): string | undefined {
  if (Array.isArray(commands)) return "has a list as its `commands`. Give each under its name: { plan: { … } }.";
  for (const [name, command] of Object.entries(commands)) {
    if (!LEGAL_NAME.test(name)) return `has a command "${name}". A name is 1 to 64 letters, digits, \`_\` and \`-\`.`;
    const key = Object.keys(Object(command)).find((key) => !COMMAND_FIELDS.includes(key));
    if (key) return `has a command "${name}" with ${unknown_field(key, COMMAND_FIELDS)}`;
    const { run, description, argument_hint = "", mode } = Object(command);
    if (typeof run !== "function" || !is_text_list([description, argument_hint]))
      return `has a command "${name}" that lacks a \`run\` function, or text as its \`description\`.`;
    if (mode !== undefined && typeof mode?.status !== "string")
      return `has a command "${name}" whose \`mode\` lacks text as its \`status\`.`;
  }
  return undefined;
}

/** A hook's result, with any shorthand written out. Throws if it breaks the hook's rule. @internal */
export function checked_result(name: HookName, given: unknown): unknown {
  const { keys, shorthand } = rule_of(name);
  // `condition && { … }` gives false, and JSON has null for nothing.
  if (!keys || given === undefined || given === null || given === false) return keys && !shorthand ? undefined : given;
  return checked_keys(shorthand && typeof given === "string" ? { [shorthand]: given } : given, keys);
}

/** @internal */
export function checked_keys(result: unknown, keys: NonNullable<HookRule["keys"]>): object {
  const refuse = (fault: string) => new DowncityError("INVALID_OPTION", `Its result ${fault}`);
  const known = () => Object.keys(keys).join(", ");
  if (typeof result !== "object" || !result || Array.isArray(result))
    throw refuse(`must be nothing or an object, with any of: ${known()}.`);
  for (const [key, value] of Object.entries(result)) {
    if (!Object.hasOwn(keys, key)) throw refuse(`has no option \`${key}\`. It takes: ${known()}.`);
    if (keys[key] === "text" && typeof (value ?? "") !== "string") throw refuse(`must have text as \`${key}\`.`);
  }
  return result;
}

/** @internal */
export function is_text_list(value: unknown): value is string[] {
  return Array.isArray(value) && value.every((item) => typeof item === "string");
}

/** JSON would make an empty object of these. @internal */
export function with_contents(value: unknown): unknown {
  if (value instanceof Map) return Object.fromEntries(value);
  if (value instanceof Set) return [...value];
  return value instanceof Error ? { error: value.message } : value;
}

/** The result of an `update`'s function. Other updates wait for it, so one that is stuck is given up. @internal */
export function changed_value<Value>(key: string, changing: Awaitable<Value>): Promise<Value> {
  return within(60_000, changing, () => {
    const message = `The function given to update("${key}") has not ended in a minute.`;
    throw new DowncityError("PLUGIN_TIMEOUT", `${message} Updates run one at a time, so it must not wait for another.`);
  });
}

/** A value as it is stored. Throws if JSON cannot hold it, or would lose the contents of a Map or a Set. @internal */
export function value_json(key: string, value: unknown, max_bytes = Number.POSITIVE_INFINITY): string {
  const refuse = (fault: string) => new DowncityError("INVALID_OPTION", `The value for "${key}" ${fault}.`);
  let json: string | undefined;
  try {
    json = JSON.stringify(value);
  } catch (error) {
    throw refuse(`must be JSON (${message_of(error)})`);
  }
  if (json === undefined) throw refuse("must be JSON");
  if (json.length * 3 > max_bytes && new TextEncoder().encode(json).length > max_bytes)
    throw refuse(`is over ${max_bytes} bytes`);
  if (!json.includes("{}")) return json;
  return JSON.stringify(value, (_, item) => {
    if (!(item instanceof Map || item instanceof Set)) return item;
    throw refuse(`holds a ${item.constructor.name}, which JSON would store empty. Store an array or a plain object`);
  });
}

function unknown_field(key: string, fields: string[]): string {
  return `an unknown field \`${key}\`. The fields are: ${fields.join(", ")}.`;
}

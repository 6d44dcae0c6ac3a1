// The rules for a plugin and its values, for whatever runs one: the host, or an isolate. Each fault follows its name.
import { DowncityError } from "@downcity/workspace/protocol";
import { HOOK_NAMES, rule_of } from "./hook-table.ts";
import type { Plugin } from "./plugin.ts";

/** What providers take as a tool's name. */
export const LEGAL_NAME = /^[A-Za-z0-9_-]{1,64}$/;

const FIELDS = ["name", "description", "options", ...HOOK_NAMES];
const ADDED_FIELDS = ["api_version", "given_options"];
const ACTION_FIELDS = ["description", "input", "execute", "read_only", "approval", "timeout_ms"];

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
  return undefined;
}

/** `is_foreign` picks out the actions that have another shape, which the caller knows how to run. */
export function actions_fault(actions: object = {}, is_foreign = (_action: object) => false): string | undefined {
  if (Array.isArray(actions)) return "has a list as its `actions`. Give each under its name: { add: { … } }.";
  for (const [name, action] of Object.entries(actions)) {
    // An instance of a class may keep fields of its own.
    if (action?.constructor !== Object || is_foreign(action)) continue;
    // With a misspelt `approval` or `input`, the action would run unasked or unchecked.
    const key = Object.keys(action).find((key) => !ACTION_FIELDS.includes(key));
    if (key) return `has an action "${name}" with ${unknown_field(key, ACTION_FIELDS)}`;
  }
  return undefined;
}

/** JSON would make an empty object of these. */
export function with_contents(value: unknown): unknown {
  if (value instanceof Map) return Object.fromEntries(value);
  if (value instanceof Set) return [...value];
  return value instanceof Error ? { error: value.message } : value;
}

/** Throws if `json`, made from `value`, has lost the contents of a Map or a Set. */
export function check_storable(key: string, value: unknown, json = JSON.stringify(value)): void {
  if (!json?.includes("{}")) return;
  JSON.stringify(value, (_, item) => {
    if (!(item instanceof Map || item instanceof Set)) return item;
    const fault = `The value for "${key}" holds a ${item.constructor.name}, which JSON would store empty`;
    throw new DowncityError("INVALID_OPTION", `${fault}. Store an array or a plain object.`);
  });
}

function unknown_field(key: string, fields: string[]): string {
  return `an unknown field \`${key}\`. The fields are: ${fields.join(", ")}.`;
}

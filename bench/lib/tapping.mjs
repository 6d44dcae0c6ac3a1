import { define_plugin, HOOK_NAMES } from "@downcity/plugin-api";

/** A plugin that has every hook, and changes nothing. */
export function tapping_every_hook(name) {
  const hooks = Object.fromEntries(HOOK_NAMES.map((hook) => [hook, () => {}]));
  return define_plugin({ name, ...hooks, instruction: () => "Be brief.", around_tool: (_call, next) => next() });
}

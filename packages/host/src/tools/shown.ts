import type { CardAction, Shown, ShowOptions } from "@downcity/plugin-api";
import { byte_length } from "@downcity/support";
import type { Redactor } from "@downcity/support/secrets";
import { check_optional_text, invalid_option, refuse_unknown, text_option } from "@downcity/workspace/checks";
import type { ToolsetPlugin } from "./toolset.ts";

const PLACES = ["message", "card", "panel", "status"] as const;
const MAX_BYTES = 64_000;
const MAX_ACTIONS = 8;

/** The options of `show()`, checked and fit to store. */
export function read_shown(options: ShowOptions, plugin: ToolsetPlugin | undefined, redactor: Redactor) {
  refuse_unknown("show()", options, ["id", "markdown", "place", "actions"]);
  const { markdown, place = "message", actions } = options;
  const { id = place === "message" || place === "card" ? crypto.randomUUID() : place } = options;
  if (!PLACES.includes(place)) throw invalid_option("place", "message, card, panel or status", place);
  if (typeof markdown !== "string" || byte_length(markdown + (JSON.stringify(actions) ?? "")) > MAX_BYTES)
    throw invalid_option("markdown", `text of at most ${MAX_BYTES} bytes`, markdown);
  if (actions !== undefined && !(place === "card" && Array.isArray(actions) && actions.length <= MAX_ACTIONS))
    throw invalid_option("actions", `a list of at most ${MAX_ACTIONS}, on a card`, actions);
  return {
    id: `${plugin?.name ?? ""}/${text_option("id", id)}`,
    plugin: plugin?.name,
    place,
    markdown: redactor.text(markdown),
    ...(actions && { actions: actions.map((action) => read_action(action, plugin, redactor)) }),
  } satisfies Omit<Shown, "position">;
}

/** Only the plugin's own commands, or a label could pass off another plugin's command as something else. */
function read_action(action: CardAction, plugin: ToolsetPlugin | undefined, redactor: Redactor): CardAction {
  refuse_unknown("An action", action, ["label", "command", "args"]);
  const { label, command: name, args } = action;
  check_optional_text("args", args);
  // A renamed plugin's commands have its name as a prefix.
  const command = [name, `${plugin?.name}_${name}`].find((each) => Object.hasOwn(plugin?.actions.commands ?? {}, each));
  if (!command) throw invalid_option("command", "one of this plugin's commands", name);
  return { label: redactor.text(text_option("label", label)), command, ...(args && { args: redactor.text(args) }) };
}

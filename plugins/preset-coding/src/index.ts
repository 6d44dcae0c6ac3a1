import agents_md from "@downcity/plugin-agents-md";
import { DowncityError, type Plugin } from "@downcity/plugin-api";
import ask_user from "@downcity/plugin-ask-user";
import permissions from "@downcity/plugin-permissions";
import skills from "@downcity/plugin-skills";
import subagents from "@downcity/plugin-subagents";
import todo from "@downcity/plugin-todo";
import instruction from "./instruction.ts";

const PARTS = {
  instruction,
  agents_md: (options: Parameters<typeof agents_md>[0]) => agents_md({ names: ["AGENTS.md", "CLAUDE.md"], ...options }),
  skills,
  permissions,
  subagents,
  todo,
  ask_user,
};

/** Each plugin's own options, or `false` to leave it out. */
export type Options = { [Name in keyof typeof PARTS]?: Parameters<(typeof PARTS)[Name]>[0] | false };

export default function coding(options: Options = {}): Plugin[] {
  const names = Object.keys(PARTS) as (keyof Options)[];
  const unknown = Object.keys(options).find((key) => !Object.hasOwn(PARTS, key));
  if (unknown)
    throw new DowncityError(
      "INVALID_PLUGIN_OPTIONS",
      `The coding preset has no option \`${unknown}\`. It takes: ${names.join(", ")}.`,
    );
  return names.flatMap((name) => (options[name] === false ? [] : PARTS[name](options[name] as never)));
}

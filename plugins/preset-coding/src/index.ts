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
  agents_md: (options: OptionsOf<typeof agents_md>) => agents_md({ names: ["AGENTS.md", "CLAUDE.md"], ...options }),
  skills,
  permissions,
  subagents,
  todo,
  ask_user,
} satisfies Record<keyof Options, unknown>;

/** The options of a plugin. Its own page of the reference lists them. */
type OptionsOf<Factory extends (options: never) => Plugin> = Parameters<Factory>[0];

/** Each plugin's own options, or `false` to leave it out. */
export interface Options {
  /**
   * The instruction has four lines on how to work, and what was so when the session began: the folder and the system as
   * commands see them, the date, the git branch and up to 20 uncommitted paths. Those facts are never updated, so that
   * the prompt cache holds. Where the sandbox has no git, the model is not told of it. There are no options.
   */
  instruction?: OptionsOf<typeof instruction> | false;
  /** For `@downcity/plugin-agents-md`. Here its `names` are AGENTS.md and CLAUDE.md by default. */
  agents_md?: OptionsOf<typeof agents_md> | false;
  /** For `@downcity/plugin-skills`. */
  skills?: OptionsOf<typeof skills> | false;
  /** For `@downcity/plugin-permissions`. */
  permissions?: OptionsOf<typeof permissions> | false;
  /** For `@downcity/plugin-subagents`. */
  subagents?: OptionsOf<typeof subagents> | false;
  /** For `@downcity/plugin-todo`, which has no options. */
  todo?: OptionsOf<typeof todo> | false;
  /** For `@downcity/plugin-ask-user`, which has no options. */
  ask_user?: OptionsOf<typeof ask_user> | false;
}

/**
 * The plugins that make an Agent a coding agent. With the built-in tools, and no AGENTS.md or skills, its first request
 * is under 3,000 tokens by OpenAI's o200k tokenizer.
 */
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

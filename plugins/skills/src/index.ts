import { DowncityError, define_plugin, plain_text, type WorkspaceContext } from "@downcity/plugin-api";
import { z } from "zod";
import { type Catalog, find_skills } from "./catalog.ts";
import { type Options, options } from "./options.ts";

export type { Options };

type State = { catalog?: Promise<Catalog>; reported: Set<string> };
type Context = WorkspaceContext<Options, State>;

const name = z.string().describe("The skill's name.");

/**
 * Lists each Agent Skill's name and description in the instruction. `skills_load { name }` gives a skill's instructions
 * and the names of its files, `skills_read { name, path }` gives one file as text or an image, and `skills_list` also
 * says what is wrong with any skill that did not load. In a turn that starts with no skill, the model is offered none
 * of these.
 *
 * - The folders are searched once a turn. A broken skill is logged once, and the others load. A missing folder is
 *   logged too, unless it is one of the defaults.
 * - Nothing outside a skill's folder is read, and a link inside it is refused. The folder itself may be a link, though
 *   not one that leads out of the project.
 * - `disable-model-invocation: true` keeps a skill out of the instruction. `allowed-tools` is ignored, so that a skill
 *   cannot approve tools for itself.
 * - Files may be UTF-8, or UTF-16 with a byte order mark, with any line endings. Another encoding loses its non-ASCII
 *   characters, and that is reported.
 */
export default define_plugin({
  name: "skills",
  description: "Offers Agent Skills, and loads each only when it is needed.",
  options,

  enter_workspace: (): State => ({ reported: new Set() }),

  // Looking once a turn sees new skills, and keeps the instruction the same from step to step.
  on_event(event, { state }) {
    if (event.type === "turn_start") state.catalog = undefined;
  },

  async instruction(context) {
    const { skills } = await catalog_of(context);
    const offered = [...skills.values()].filter((skill) => !skill.unlisted);
    if (offered.length === 0) return undefined;
    return [
      "# Skills",
      `Each skill below holds instructions for one kind of task. When your task is of that kind, call ${context.plugin_name}_load with the skill's name before you start, and follow what it returns.`,
      ...offered.map(({ name, description }) => `- ${name}: ${description}`),
    ].join("\n");
  },

  // With no skill, its tools would only add to every request.
  async before_step({ tools }, context) {
    const { skills, problems } = await catalog_of(context);
    if (skills.size + problems.length > 0) return undefined;
    const own = ["load", "read", "list"].map((action) => `${context.plugin_name}_${action}`);
    return { tools: tools.filter((name) => !own.includes(name)) };
  },

  actions: {
    load: {
      description: "Get a skill's instructions and the names of the files that come with it.",
      input: z.object({ name }),
      display: { title: "Load the skill {name}" },
      read_only: true,
      pinned: true,
      async execute({ name }, context) {
        const { folder } = await skill_named(name, context);
        const [{ body }, files] = await Promise.all([folder.read_skill(), folder.list_files()]);
        if (files.length === 0) return body;
        const note = `Paths in this skill are relative to ${folder.path}. ${context.plugin_name}_read reads its files:`;
        return [body, "", "---", note, ...files.map((file) => `- ${file}`)].join("\n");
      },
    },

    read: {
      description: "Read a text file or an image that comes with a skill.",
      input: z.object({ name, path: z.string().describe("Relative to the skill's folder.") }),
      display: { title: "Read {path} of the skill {name}" },
      read_only: true,
      execute: async ({ name, path }, context) => (await skill_named(name, context)).folder.read_file(path),
    },

    list: {
      description: "List the skills, and what is wrong with any that could not be loaded.",
      display: { title: "List skills" },
      for_model: plain_text,
      read_only: true,
      async execute(_input, context) {
        const { skills, problems } = await fresh_catalog_of(context);
        const found = [...skills.values()].filter((skill) => !(skill.unlisted && context.session_id));
        return {
          skills: found.map(({ name, description, folder }) => ({ name, description, path: folder.path })),
          problems,
        };
      },
    },
  },
});

function catalog_of(context: Context): Promise<Catalog> {
  const { state, logger } = context;
  state.catalog ??= find_skills(context).then((catalog) => {
    const messages = new Set(catalog.problems.map(({ path, message }) => `${path}: ${message}`));
    for (const message of messages.difference(state.reported)) logger.warn(message);
    state.reported = messages;
    return catalog;
  });
  return state.catalog;
}

function fresh_catalog_of(context: Context): Promise<Catalog> {
  context.state.catalog = undefined;
  return catalog_of(context);
}

async function skill_named(name: string, context: Context) {
  let { skills } = await catalog_of(context);
  if (!skills.has(name)) ({ skills } = await fresh_catalog_of(context));
  const skill = skills.get(name);
  if (skill) return skill;
  const remedy = `${context.plugin_name}_list shows the skills, and any that are broken.`;
  throw new DowncityError("SKILL_NOT_FOUND", `There is no skill named "${name}". ${remedy}`);
}

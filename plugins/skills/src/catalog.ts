import { type EnterContext, message_of } from "@downcity/plugin-api";
import { type Options, USUAL_PATHS } from "./options.ts";
import { SKILL_FILE, type SkillFile } from "./skill-file.ts";
import { is_clutter, SkillFolder } from "./skill-folder.ts";
import { list_sorted, open_source, type Source } from "./source.ts";

interface Skill extends SkillFile {
  folder: SkillFolder;
}

export interface Catalog {
  skills: Map<string, Skill>;
  problems: { path: string; message: string }[];
}

/** Skills may be sorted into folders, but not without end: a link can lead back to where it started. */
const MAX_DEPTH = 4;

/** Never rejects: whatever is wrong with one skill or folder is among the `problems`. The order is always the same. */
export async function find_skills(context: EnterContext<Options>): Promise<Catalog> {
  const { options } = context;
  const { skills, problems }: Catalog = { skills: new Map(), problems: [] };
  let folders_left = options.max_folders;

  async function visit(source: Source, path: string, depth: number): Promise<void> {
    try {
      if (folders_left < 0) return;
      if ((await source.stat(path))?.type !== "directory") {
        if (depth > 0 || USUAL_PATHS.includes(path)) return;
        throw new Error("It is in `paths`, but there is no such folder.");
      }
      if (folders_left-- === 0) throw new Error(`The search stopped here, at max_folders (${options.max_folders}).`);
      const entries = await list_sorted(source, path);
      const file = entries.find((entry) => entry.name.toLowerCase() === SKILL_FILE.toLowerCase());
      if (file) return await add(new SkillFolder(source, path, file.name, options));
      if (depth === MAX_DEPTH) return;
      for (const { name, type } of entries) {
        if (type !== "file" && !is_clutter(name)) await visit(source, `${path}/${name}`, depth + 1);
      }
    } catch (error) {
      problems.push({ path, message: message_of(error) });
    }
  }

  async function add(folder: SkillFolder): Promise<void> {
    const skill = { ...(await folder.read_skill()), folder };
    const first = skills.get(skill.name);
    // Projects often link or copy one skill into each agent's folder.
    if (first?.body === skill.body) return;
    if (first) throw new Error(`Skipped, because ${first.folder.path} is also named "${skill.name}".`);
    if (skills.size === options.max_skills)
      throw new Error(`Skipped, as there are max_skills (${skills.size}) already.`);
    skills.set(skill.name, skill);
    if ((skill.description + skill.body).includes("\uFFFD")) {
      throw new Error(`Loaded, but some characters are lost because ${SKILL_FILE} is not UTF-8. Save it as UTF-8.`);
    }
  }

  for (const given of options.paths) {
    const { source, path } = open_source(given, context);
    await visit(source, path, 0);
  }
  return { skills, problems };
}

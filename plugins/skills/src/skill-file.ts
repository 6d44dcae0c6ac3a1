import { DowncityError, message_of } from "@downcity/plugin-api";

export const SKILL_FILE = "SKILL.md";

export interface SkillFile {
  name: string;
  description: string;
  /** Kept out of the instruction, so that it is loaded only when somebody asks for it by name. */
  unlisted: boolean;
  body: string;
}

/** The limits of the format: https://agentskills.io/specification */
const MAX_NAME = 64;
const MAX_DESCRIPTION = 1024;

const invalid = (fault: string) => new DowncityError("INVALID_SKILL", `${SKILL_FILE} ${fault}`);

/** Takes what other agents take, since skills are written for all of them: a name need not match its folder. */
export async function parse_skill(text: string, folder_name: string): Promise<SkillFile> {
  const lines = text.trimStart().split("\n");
  const is_fence = (line = "") => line.trimEnd() === "---";
  const end = lines.findIndex((line, index) => index > 0 && is_fence(line));
  if (!is_fence(lines[0]) || end < 0)
    throw invalid("must begin with `name` and `description` between two lines of ---.");

  // Text copied from a web page has no-break spaces, which YAML does not take for spaces.
  const fields = await parse_fields(lines.slice(1, end).map((line) => line.replaceAll("\u00A0", " ")));
  const name = one_line(fields.name) || folder_name;
  const description = one_line(fields.description);
  if (name.length > MAX_NAME) throw invalid(`has a \`name\` of over ${MAX_NAME} characters. Shorten it.`);
  if (!description) throw invalid("has no `description`. Say there what the skill does and when to use it.");

  return {
    name,
    description: description.slice(0, MAX_DESCRIPTION).toWellFormed(),
    unlisted: /^(true|yes)$/i.test(one_line(fields["disable-model-invocation"])),
    body: lines
      .slice(end + 1)
      .join("\n")
      .trim(),
  };
}

async function parse_fields(lines: string[]): Promise<Record<string, unknown>> {
  const { parse } = await import("yaml");
  // The failsafe schema keeps `name: 007` as text. The first line break makes errors count lines as the file does.
  const read = (lines: string[]) => Object(parse(`\n${lines.join("\n")}`, { schema: "failsafe", logLevel: "error" }));
  try {
    return read(lines);
  } catch (error) {
    try {
      return read(as_blocks(lines));
    } catch {
      throw invalid(`does not begin with valid YAML: ${message_of(error)}`);
    }
  }
}

/**
 * `description: Use when: …` is not YAML, yet it is common, and so is wrapping it, with or without an indent. As a folded
 * block, it says what its author meant.
 */
function as_blocks(lines: string[]): string[] {
  let in_block = false;
  return lines.map((line, index) => {
    const [, key, value = ""] = /^([\w-]+):(?:[ \t]+(.*))?\s*$/.exec(line) ?? [];
    if (key === undefined) return in_block && !line.startsWith("#") ? ` ${line.trim()}` : line;
    // A description may begin on the next line. Below any other key there is a list or a map.
    const start = value || (key === "description" ? lines[index + 1]?.trim() : "");
    in_block = /^[^\s"'|>]/.test(start ?? "");
    return in_block ? `${key}: >-${value && `\n ${value}`}` : line;
  });
}

function one_line(value: unknown): string {
  return typeof value === "string" ? value.replace(/\s+/g, " ").trim() : "";
}

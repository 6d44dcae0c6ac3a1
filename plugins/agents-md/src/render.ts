import { type EnterContext, message_of } from "@downcity/plugin-api";
import { folder_of } from "./finder.ts";
import type { Options } from "./options.ts";

const HEADING = `# Project instructions
The project's maintainers wrote these for you. Each file governs its own folder and all below it, and nothing else. \
Where two disagree, the one nearer to the file that you work on wins. What the user asks for outranks them all.`;

/** The instruction for these files, the same for as long as they are. Never rejects. */
export async function render(paths: string[], context: EnterContext<Options>): Promise<string | undefined> {
  const { files, options, logger } = context;
  const sections: string[] = [];
  const left_out: string[] = [];
  let room = options.max_bytes;

  for (const path of paths.slice(0, options.max_files)) {
    try {
      const info = await files.stat(path);
      if (info?.type !== "file") continue;
      const text = info.size <= options.max_file_bytes ? await read_text(path, context) : undefined;
      if (text === "") continue;

      const { read, written } = new TextEncoder().encodeInto(text ?? "", new Uint8Array(room));
      const whole = read === text?.length;
      // The root's file bears on everything, so its beginning is worth having. Others are shown whole or not at all.
      if (text && (whole || !folder_of(path))) {
        sections.push(section(path, whole ? text : `${text.slice(0, read)}\n[Cut short here.]`));
        room -= written;
      }
      if (!whole) left_out.push(`- ${path}`);
    } catch (error) {
      logger.warn(`${path} was left out: ${message_of(error)}`);
      sections.push(`${path} could not be read, which the user may not know: ${message_of(error)}`);
    }
  }

  const unnamed = paths.length - options.max_files;
  if (unnamed > 0) left_out.push(`- ${unnamed} more, deeper down: look for ${options.names.join(" or ")} as you go`);
  if (left_out.length > 0) {
    sections.push(["These are not shown in full. Read each before you work in its folder:", ...left_out].join("\n"));
  }
  return sections.length > 0 ? [HEADING, ...sections].join("\n\n") : undefined;
}

function section(path: string, text: string): string {
  const governs = folder_of(path) || "the whole project";
  return `<instructions file=${JSON.stringify(path)} governs=${JSON.stringify(governs)}>\n${text}\n</instructions>`;
}

async function read_text(path: string, { files, logger }: EnterContext): Promise<string> {
  const text = (await files.read_text(path)).replace(/\r\n?/g, "\n").trim();
  if (text.includes("\0")) throw new Error("It is not text. Save it as UTF-8.");
  if (!text.includes("\uFFFD")) return text;
  const warning = `${path} is not UTF-8, so some of its characters are lost. Save it as UTF-8.`;
  logger.warn(warning);
  return `[Tell the user: ${warning}]\n${text}`;
}

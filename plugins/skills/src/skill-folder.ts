import { basename, extname, isAbsolute, posix } from "node:path";
import { type ContentResult, DowncityError, image_result } from "@downcity/plugin-api";
import type { Options } from "./options.ts";
import { parse_skill, type SkillFile } from "./skill-file.ts";
import { list_sorted, type Source } from "./source.ts";

const IMAGE_TYPES: Record<string, string> = {
  ".png": "image/png",
  ".jpg": "image/jpeg",
  ".jpeg": "image/jpeg",
  ".gif": "image/gif",
  ".webp": "image/webp",
};

export const is_clutter = (name: string) => [".git", ".DS_Store", "node_modules", "__pycache__"].includes(name);

/** One skill's files, and nothing outside them. The folder may itself be a link; no link inside it is followed. */
export class SkillFolder {
  readonly path: string;
  readonly #source: Source;
  readonly #skill_file: string;
  readonly #options: Options;

  constructor(source: Source, path: string, skill_file: string, options: Options) {
    this.path = path;
    this.#source = source;
    this.#skill_file = skill_file;
    this.#options = options;
  }

  async read_skill(): Promise<SkillFile> {
    return parse_skill(await this.#read_text(this.#skill_file), basename(this.path));
  }

  async read_file(path: string): Promise<string | ContentResult> {
    const media_type = IMAGE_TYPES[extname(path).toLowerCase()];
    if (!media_type) return this.#read_text(path);
    const bytes = await this.#source.read_bytes(await this.#locate(path));
    return image_result({ data: Buffer.from(bytes).toString("base64"), media_type });
  }

  /** The files that come with the skill, nearest first. */
  async list_files(): Promise<string[]> {
    const files: string[] = [];
    const folders = [""];
    for (const folder of folders) {
      for (const { name, type } of await list_sorted(this.#source, `${this.path}/${folder}`)) {
        if (is_clutter(name) || folder + name === this.#skill_file) continue;
        if (files.length === this.#options.max_listed_files) return [...files, "… and more"];
        if (type === "directory") folders.push(`${folder}${name}/`);
        if (type === "file") files.push(folder + name);
      }
    }
    return files;
  }

  async #read_text(path: string): Promise<string> {
    const text = await this.#source.read_text(await this.#locate(path));
    if (!text.includes("\0")) return text.replace(/\r\n?/g, "\n");
    throw new DowncityError("BINARY_FILE", `${path} is neither text nor an image. If it is text, save it as UTF-8.`);
  }

  /** The source's path for one of the skill's files, once that is known to be safe to read. */
  async #locate(path: string): Promise<string> {
    const refuse = (why: string) => new DowncityError("PATH_OUTSIDE_SKILL", `${path} ${why}`);
    const names = posix.normalize(path.replaceAll("\\", "/")).split("/");
    if (isAbsolute(path) || names[0] === "..")
      throw refuse("is not a path within the skill's folder. Give one that is.");

    let reached = this.path;
    let info: Awaited<ReturnType<Source["stat"]>>;
    for (const name of names) {
      reached += `/${name}`;
      info = await this.#source.stat(reached, { follow: false });
      if (info?.type === "symlink")
        throw refuse("goes through a link, which could leave the skill's folder. Copy it in.");
    }

    if (info?.type !== "file") {
      throw new DowncityError("FILE_NOT_FOUND", `The skill has no file ${path}. Loading the skill lists its files.`);
    }
    if (info.size > this.#options.max_file_bytes) {
      const message = `${path} has ${info.size} bytes, over the skills plugin's max_file_bytes. Split it, or raise that.`;
      throw new DowncityError("FILE_TOO_LARGE", message);
    }
    return reached;
  }
}

import { homedir } from "node:os";
import { basename, isAbsolute } from "node:path";
import { fileURLToPath } from "node:url";
import { type QueryPart, text_file } from "@downcity/plugin-api";
import { image_type } from "@downcity/workspace";
import { unless_failed } from "@downcity/workspace/checks";
import { DowncityError } from "@downcity/workspace/protocol";
import { getNativeClipboard } from "@earendil-works/pi-tui";
import { read_attachment } from "../../talk/prompt-files.ts";
import { one_line } from "../../terminal/text.ts";

/** Files that go with a message. Each has a marker in the text, so deleting that takes the file away. */
export class Attachments {
  readonly #by_marker = new Map<string, QueryPart>();

  /** Returns the marker. */
  add_file(typed: string): string {
    const path = path_in(typed);
    if (path === "") throw new DowncityError("INVALID_ARGUMENT", "Give a file, as in: /attach shot.png");
    const name = basename(path);
    const read = read_attachment(path, "/attach");
    return this.#add(name, read.type === "text" ? text_file(name, read.text) : read);
  }

  /** A terminal pastes the path of a file that is dropped on it. Any other text stays as it is. */
  for_paste(text: string): string {
    const path = text.length < 4096 ? path_in(text) : "";
    if (!isAbsolute(path) || !/\.(png|jpe?g|gif|webp|pdf)$/i.test(path)) return text;
    return unless_failed(() => this.add_file(text)) ?? text;
  }

  /** The marker of the clipboard's image, or else its text. */
  async from_clipboard(): Promise<string> {
    const clipboard = getNativeClipboard();
    const data = await clipboard?.getImage();
    const media_type = data && image_type(data);
    if (data && media_type) return this.#add("image", { type: "image", data, media_type, name: "image" });
    const text = await clipboard?.getText();
    if (text) return this.for_paste(text);
    throw new DowncityError("INVALID_ARGUMENT", "No image can be read from the clipboard. Use /attach <file>.");
  }

  /** The attachments whose markers are in the text. All are kept, so that a recalled message can be sent again. */
  in(text: string): QueryPart[] {
    return [...this.#by_marker].flatMap(([marker, attachment]) => (text.includes(marker) ? attachment : []));
  }

  #add(name: string, attachment: QueryPart): string {
    const marker = `[${one_line(name, 60)} #${this.#by_marker.size + 1}]`;
    this.#by_marker.set(marker, attachment);
    return `${marker} `;
  }
}

/** A path as terminals write it: bare, quoted, with backslashes, or as a URL. */
function path_in(text: string): string {
  const trimmed = text.trim();
  if (trimmed.startsWith("file://")) return unless_failed(() => fileURLToPath(trimmed)) ?? trimmed;
  const path = /^(['"])(.*)\1$/.exec(trimmed)?.[2] ?? trimmed.replace(/\\([^\w.])/g, "$1");
  return path.replace(/^~(?=\/)/, homedir());
}

// Markdown as styled lines. Its text must have been through `plain`.
import { unless_failed } from "@downcity/workspace/checks";
import { Markdown, type MarkdownTheme, Marked } from "@earendil-works/pi-tui";
import { style } from "../../terminal/output.ts";
import { longest_address, rows_of } from "../screen/lines.ts";
import { highlight } from "./highlight.ts";

/** Longer blocks stay plain text, as parsing some of them takes seconds. */
const LONGEST = { paragraph: 6000, other: 30_000 };
/** How many characters are drawn of a block that is still being written. */
const DRAWN_TAIL = 4000;

const styled = (format: Parameters<typeof style>[0]) => (text: string) => style(format, text);
const THEME: MarkdownTheme = {
  heading: styled("cyan"),
  link: styled("blue"),
  linkUrl: styled("dim"),
  code: styled("cyan"),
  codeBlock: (text) => text,
  codeBlockBorder: styled("dim"),
  quote: styled("dim"),
  quoteBorder: styled("dim"),
  hr: styled("dim"),
  listBullet: styled("cyan"),
  bold: styled("bold"),
  italic: styled("italic"),
  strikethrough: styled("strikethrough"),
  underline: styled("underline"),
  highlightCode: highlight,
};

const marked = new Marked();

interface Block {
  type: string;
  raw: string;
  text?: string;
  lang?: string;
}

/** Nesting that is too deep for the parser leaves the text as one block. */
function blocks_of(source: string): Block[] {
  const blocks = unless_failed(() => new marked.Lexer().blockTokens(source));
  return blocks ?? [{ type: "text", raw: source }];
}

/** Code and addresses are not wrapped, so that they can be copied whole. */
function draw_block({ type, raw, text = "", lang }: Block, width: number): string[] {
  if (type === "code") return highlight(text, lang).map((line) => line && `  ${line}`);
  const as_written = raw.trimEnd().split("\n");
  const is_long = raw.length > (type === "paragraph" ? LONGEST.paragraph : LONGEST.other);
  if (type === "def" || type === "html" || is_long) return as_written;
  const room = type === "table" ? width : Math.max(width, Math.min(longest_address(raw) + 8, 4000));
  // pi-tui would leave the marks on a heading of the third level or lower.
  const source = type === "heading" ? raw.replace(/#{3,}/, "##") : raw;
  const drawn = unless_failed(() => new Markdown(source, 0, 0, THEME, undefined, { renderLatex: false }).render(room));
  return drawn?.map((line) => line.trimEnd()) ?? as_written;
}

function draw_blocks(blocks: Block[], width: number): string[] {
  const drawn = blocks.filter(({ type }) => type !== "space").map((block) => draw_block(block, width));
  return drawn.flatMap((lines) => ["", ...lines.slice(0, lines.findLastIndex(Boolean) + 1)]).slice(1);
}

export function draw_markdown(source: string, width: number): string[] {
  return draw_blocks(blocks_of(source), width);
}

/** A reply as it streams in. Each block is given out once, when the next has begun, and is never parsed again. */
export class StreamedMarkdown {
  #rest = "";
  /** How much of the rest, in whole lines, is known to be one block. */
  #checked = 0;

  add(delta: string): void {
    this.#rest += delta;
  }

  /** The lines of the blocks that have ended. */
  take_finished(width: number): string[] {
    const end = this.#rest.lastIndexOf("\n") + 1;
    if (end === this.#checked) return [];
    const blocks = blocks_of(this.#rest.slice(0, end));
    const last = blocks.findLastIndex(({ type }) => type !== "space");
    const open = blocks.slice(Math.max(0, last)).reduce((text, { raw }) => text + raw, "");
    // The parser gives some blocks back altered, and then their start is not known.
    const start = this.#rest.endsWith(open, end) ? end - open.length : 0;
    this.#rest = this.#rest.slice(start);
    this.#checked = end - start;
    return start > 0 ? draw_blocks(blocks.slice(0, last), width) : [];
  }

  take_all(width: number): string[] {
    const lines = draw_markdown(this.#rest, width);
    this.discard();
    return lines;
  }

  discard(): void {
    this.#rest = "";
    this.#checked = 0;
  }

  /** The end of the block that is being written. */
  draw(width: number): string[] {
    let source = this.#rest;
    if (source.length > DRAWN_TAIL) {
      const opening = /^(?:```|~~~).{0,80}\n|^\|.{0,1000}\n\|[-:| ]+\n/.exec(source)?.[0] ?? "";
      source = opening + source.slice(-DRAWN_TAIL).replace(/^.*\n(?=.)/, "");
    }
    return draw_markdown(source.toWellFormed(), width).flatMap((line) => rows_of(line, width));
  }
}

import { Lexer, type Token } from "marked";

/** More text than this is shown as it is, since formatting it would hold the page up. */
const MAX_LENGTH = 100_000;
/** New text can change the last block, and join it to the one before across a blank line. */
const UNSETTLED = 3;

function lex(text: string): Token[] {
  try {
    if (text.length <= MAX_LENGTH) return Lexer.lex(text, { gfm: true, breaks: true });
  } catch {
    // Nesting deep enough to overflow the stack.
  }
  return [{ type: "html", block: true, pre: false, raw: text, text }];
}

/** Splits a text that grows into Markdown blocks. Only its end is read again, and the other blocks keep their identity. */
export class Blocks {
  #settled: Token[] = [];
  #settled_text = "";

  of(source: string): Token[] {
    const text = source.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n");
    if (!text.startsWith(this.#settled_text)) [this.#settled, this.#settled_text] = [[], ""];
    const blocks = [...this.#settled, ...lex(text.slice(this.#settled_text.length))];
    for (const block of blocks.slice(this.#settled.length, -UNSETTLED)) {
      // The lexer drops or rewrites a little of its input, and then the offset of what follows is not known.
      if (!text.startsWith(block.raw, this.#settled_text.length)) break;
      this.#settled.push(block);
      this.#settled_text += block.raw;
    }
    return blocks;
  }
}

import { readFileSync } from "node:fs";
import { join } from "node:path";

/**
 * A page's code blocks. A first line that is a comment with a path names the block's `file`, and each comment
 * "Prints: text" promises that text on stdout.
 */
export function blocks_of(page) {
  const markdown = readFileSync(join(import.meta.dirname, "../..", page), "utf8");
  return [...markdown.matchAll(/^```(\w*)\n(.*?)^```$/gms)].map(([, language, code]) => ({
    language,
    code,
    file: /^(?:\/\/|#) ([\w./-]+\.\w+)\n/.exec(code)?.[1],
    prints: [...code.matchAll(/^(?:\/\/|#) Prints: (.*)/gm)].map(([, text]) => text),
  }));
}

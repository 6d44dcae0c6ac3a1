import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";

export const ROOT = join(import.meta.dirname, "../..");
export const read = (path) => readFileSync(join(ROOT, path), "utf8");

/** Every page that is written by hand. */
export const PAGES = globSync(
  ["README.md", "docs/*.md", "examples/{,*/}README.md", "{packages,plugins,templates}/*/README.md"],
  { cwd: ROOT },
).sort();

/**
 * A page's code blocks. A first line that is a comment with a path names the block's `file`, and each comment
 * "Prints: text" promises that text on stdout.
 */
export function blocks_of(page, markdown = read(page)) {
  return [...markdown.matchAll(/^( *)```(\w*)\n(.*?)^\1```$/gms)].map(([, indent, language, text], index) => {
    const code = text.replaceAll(new RegExp(`^${indent}`, "gm"), "");
    return {
      page,
      name: `${page}, block ${index + 1}`,
      language,
      code,
      file: /^(?:\/\/|#) ([\w./-]+\.\w+)\n/.exec(code)?.[1],
      prints: [...code.matchAll(/^(?:\/\/|#) Prints: (.*)/gm)].map(([, text]) => text),
    };
  });
}

/** The blocks of the released docs. */
export const RELEASED = read("test/docs/released.txt")
  .split(/^Page: /m)
  .slice(1)
  .flatMap((text) => blocks_of(`released/${text.slice(0, text.indexOf("\n"))}`, text));

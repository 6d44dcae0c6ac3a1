import * as fc from "fast-check";
import { expect, test } from "vitest";
import { draw_markdown, StreamedMarkdown } from "../../src/chat/transcript/markdown.ts";

const BLOCKS = [
  "### A heading",
  "Some **bold** 宽字符 words that are long enough to be wrapped at this width.",
  "- one\n- two\n  - nested\n\n  more of two",
  "1. first\n\n2. second",
  "```js\nconst a = 1;\n\n// `b` <c>\n```",
  "| a | b |\n|---|---|\n| 1 | 2 |",
  "> quoted\nlazily",
  "Underlined\n---",
  "[1]: https://example.com/a",
  "<!-- unseen by a browser -->",
];

test("a reply looks the same however it is cut into deltas, and none of it is lost", () => {
  const blocks = fc.shuffledSubarray(BLOCKS, { minLength: 1 });
  const property = fc.property(blocks, fc.integer({ min: 1, max: 40 }), (chosen, size) => {
    const text = chosen.join("\n\n");
    const reply = new StreamedMarkdown();
    const lines = [];
    for (let at = 0; at < text.length; at += size) {
      reply.add(text.slice(at, at + size));
      lines.push(...reply.take_finished(40));
    }
    lines.push(...reply.take_all(40));
    expect(lines.filter(Boolean)).toEqual(draw_markdown(text, 40).filter(Boolean));
    for (const word of text.match(/[a-z]{3,}/g) ?? []) expect(lines.join("\n")).toContain(word);
  });
  fc.assert(property);
});

test("a long address and a long line of code stay whole, so that they can be copied", () => {
  const address = `https://example.com/${"a".repeat(200)}`;
  const code = `run ${"--flag ".repeat(30)}now`;
  const lines = draw_markdown(`Open ${address} to sign in.\n\n\`\`\`sh\n${code}\n\`\`\``, 40);
  expect(lines).toEqual([expect.stringContaining(address), expect.anything(), "", `  ${code}`]);
});

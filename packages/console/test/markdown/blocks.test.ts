import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Blocks } from "../../src/markdown/blocks.ts";

const LINES = [
  "",
  "",
  "text",
  "# Title",
  "===",
  "---",
  "- item",
  "  more",
  "1. one",
  "12. two",
  "> quote",
  "```",
  "    code",
  "| a | b |",
  "|---|---|",
  "<div>",
  "**bold",
  "中文",
];
const shape = (blocks) => blocks.filter((block) => block.type !== "space").map(({ type, raw }) => [type, raw.trim()]);

test("a text that arrives in pieces gives the same blocks as the whole", () => {
  const lines = fc.array(fc.constantFrom(...LINES), { maxLength: 30, size: "max" });
  const property = fc.property(
    lines,
    fc.integer({ min: 1, max: 9 }),
    fc.constantFrom("\n", "\r\n"),
    (all, step, ending) => {
      const text = all.join(ending);
      const streamed = new Blocks();
      for (let end = 0; end < text.length; end += step) streamed.of(text.slice(0, end));
      expect(shape(streamed.of(text))).toEqual(shape(new Blocks().of(all.join("\n"))));
    },
  );
  fc.assert(property, { seed: 7, numRuns: 500 });
});

test("settled blocks keep their identity, until the text starts over", () => {
  const blocks = new Blocks();
  const [first] = blocks.of("\ufeff# A\n\nb\n\nc\n\nd");
  expect(first.type).toBe("heading");
  expect(blocks.of("\ufeff# A\n\nb\n\nc\n\nd and e")[0]).toBe(first);
  expect(shape(blocks.of("anew"))).toEqual([["paragraph", "anew"]]);
});

test.for([">".repeat(20_000), "*a ".repeat(50_000)])(
  "text that is too deep or too long is kept as it is (%#)",
  (text) => {
    expect(new Blocks().of(text)).toMatchObject([{ type: "html", raw: text }]);
  },
);

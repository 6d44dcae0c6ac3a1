import { expect, test } from "vitest";
import { for_model, to_output } from "../src/output.ts";

const shown = (structuredContent, content = []) => for_model(to_output({ content, structuredContent }));

test("structured content becomes plain text only where JSON would escape it", () => {
  expect(shown({ id: "7", body: 'a\n"b"' })).toBe('id: 7\nbody:\n  a\n  "b"');
  expect(shown({ id: "7" })).toBeUndefined();
  expect(
    shown(undefined, [
      { type: "text", text: "a\nb" },
      { type: "image", data: "AQID", mimeType: "image/png" },
    ]),
  ).toBeUndefined();
});

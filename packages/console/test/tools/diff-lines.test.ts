import { expect, test } from "vitest";
import { diff_lines, file_diffs } from "../../src/tools/diff-lines.ts";

test("numbers the lines of each hunk, and tells a removed comment from a file's header", () => {
  const diff =
    "--- a/f\n+++ b/f\n@@ -4,2 +4,1 @@\n same\r\n--- gone\n@@ -20 +19,1 @@\n+++ new\n\\ No newline at end of file\n";
  expect(diff_lines(diff)).toEqual([
    { kind: "same", text: "same", old_number: 4, new_number: 4 },
    { kind: "removed", text: "-- gone", old_number: 5 },
    { kind: "note", text: "⋯" },
    { kind: "added", text: "++ new", new_number: 19 },
    { kind: "note", text: "No newline at end of file" },
  ]);
});

test("text that is no diff has no lines", () => {
  expect(diff_lines("+1 for this\n- a list")).toEqual([]);
});

test("a git diff is split into files, with their names and what their headers say", () => {
  const diff = [
    'diff --git "a/x b/y" "b/x b/y"\nnew file mode 100644\n--- /dev/null\n+++ "b/x b/y"\n@@ -0,0 +1,1 @@\n+diff --git a/z b/z',
    "diff --git a/run b/run\r\nold mode 100644\r\nnew mode 100755",
  ].join("\n");
  expect(file_diffs(diff)).toEqual([
    { name: '"x b/y"', notes: ["new file"], lines: [{ kind: "added", text: "diff --git a/z b/z", new_number: 1 }] },
    { name: "run", notes: ["old mode 100644", "new mode 100755"], lines: [] },
  ]);
});

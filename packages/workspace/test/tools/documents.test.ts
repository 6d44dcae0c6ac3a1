import { expect, test } from "vitest";
import { pdf } from "../../../../test/support/images.ts";
import { fault, project } from "../project.ts";

test("read gives a PDF's text by page, and says what is wrong with a broken one", async () => {
  const { call } = project({ "plan.pdf": pdf(["Résumé", "Second line"], []), "cut.pdf": "%PDF-1.7\n\0" });
  const text = await call("read", { file_path: "plan.pdf" });
  expect(text).toMatch(/^1\t\[Page 1 of 2\]\n2\tRésumé\n3\tSecond line\n4\t\[Page 2 of 2\]\n5\t\[No text\. /);
  await expect(call("read", { file_path: "cut.pdf" })).rejects.toEqual(fault("BINARY_FILE", "Invalid PDF"));
});

const notebook = JSON.stringify(
  {
    nbformat: 4,
    cells: [
      { cell_type: "markdown", source: "# 销售", attachments: { "a.png": { "image/png": "QUFB" } } },
      {
        cell_type: "code",
        source: ["print(1)\n", "plot()"],
        outputs: [
          { output_type: "stream", text: ["1\n"] },
          { output_type: "display_data", data: { "image/png": "QUFB".repeat(50_000), "text/plain": ["<Figure>"] } },
          { output_type: "error", ename: "KeyError", evalue: "x", traceback: ["\x1b[31mKeyError\x1b[0m: x"] },
        ],
      },
    ],
  },
  null,
  1,
);

test.for([
  ["as it is", notebook],
  ["with a BOM and CRLF", `\uFEFF${notebook.replaceAll("\n", "\r\n")}`],
  ["as UTF-16", Buffer.from(`\uFEFF${notebook}`, "utf16le")],
])("read gives the cells of a notebook saved %s", async ([, content]) => {
  const text = await project({ "a.ipynb": content }).call("read", { file_path: "a.ipynb", offset: 2 });
  expect(text.replace(/^\d+\t/gm, "")).toBe(
    "[Cell 1: markdown]\n# 销售\n[Cell 2: code]\nprint(1)\nplot()\n[Output]\n1\n[Output]\n<Figure>\n[image/png, not shown]\n[Output]\nKeyError: x",
  );
});

test("a notebook that is not JSON is read as text, so that it can be mended", async () => {
  expect(await project({ "a.ipynb": "<<<<<<< HEAD" }).call("read", { file_path: "a.ipynb" })).toBe("1\t<<<<<<< HEAD");
});

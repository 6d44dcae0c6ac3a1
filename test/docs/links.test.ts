// @module-tag slow
import { spawnSync } from "node:child_process";
import { existsSync, globSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { PAGES, ROOT, read } from "./blocks.ts";

const prose_of = (page) => read(page).replace(/^ *```.*?^ *```$/gms, "");
/** As GitHub makes them. */
const anchors_of = (page) =>
  [...prose_of(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

function leads_nowhere(path, anchor) {
  return !existsSync(join(ROOT, path)) || (anchor !== undefined && !anchors_of(path).includes(anchor));
}

test("the reference is up to date", { timeout: 300_000 }, () => {
  const { status, stderr } = spawnSync(process.execPath, ["scripts/reference.ts", "--check"], { cwd: ROOT });
  expect([String(stderr), status]).toEqual(["", 0]);
});

test("every link among the pages leads to a file, and to a heading in it", () => {
  const links = [...PAGES, ...globSync("docs/reference/*.md", { cwd: ROOT })].flatMap((page) =>
    [...prose_of(page).matchAll(/\]\((?!https?:)([^)#\s]*)(?:#([^)]+))?\)/g)].map(([text, path, anchor]) => ({
      where: `${page}: ${text}`,
      is_broken: leads_nowhere(path ? join(dirname(page), path) : page, anchor),
    })),
  );
  expect(links.length).toBeGreaterThan(200);
  expect(links.filter(({ is_broken }) => is_broken).map(({ where }) => where)).toEqual([]);
});

test("every page that the source or a changeset names exists", () => {
  const files = globSync(["{packages,plugins,templates}/*/src/**/*.{ts,tsx}", ".changeset/*.md"], { cwd: ROOT });
  const named = files.flatMap((file) => [...read(file).matchAll(/\b(docs\/[\w/-]+\.md)(?:#([\w-]+))?/g)]);
  expect(named).not.toEqual([]);
  expect(named.filter(([, path, anchor]) => leads_nowhere(path, anchor)).map(([text]) => text)).toEqual([]);
});

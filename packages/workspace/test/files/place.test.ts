import { cpSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { temp_folder } from "../../../../test/support/index.ts";
import { commit_all, project_at } from "../project.ts";

function folders() {
  const outer = temp_folder({ "old/a/f": "", "old/b/f": "" });
  return [join(outer, "old"), join(outer, "new")];
}

const locate = (path) => project_at(path).workspace.locate();
const follows = (path, place) => project_at(path).workspace.moved_from(place);

test("follows a renamed folder, even when its old name is taken again", async () => {
  const [old, now] = folders();
  const place = await locate(old);
  renameSync(old, now);
  mkdirSync(old);
  expect(await follows(now, place)).toBe(true);
});

test("follows a copied repository only once the original is gone", async () => {
  const [old, now] = folders();
  const place = await locate(commit_all(old));
  const place_of_a = await locate(join(old, "a"));
  cpSync(old, now, { recursive: true });
  expect(await follows(now, place)).toBe(false);
  rmSync(old, { recursive: true });
  expect(await follows(now, place)).toBe(true);
  expect(await follows(join(now, "a"), place_of_a)).toBe(true);
  expect(await follows(join(now, "b"), place_of_a)).toBe(false);
});

test.each([
  ["folder", (path) => path],
  ["repository", commit_all],
])("never takes a second %s for a deleted one", async (_, prepare) => {
  const [old, now] = folders();
  const place = await locate(prepare(old));
  mkdirSync(now);
  rmSync(old, { recursive: true });
  expect(await follows(prepare(now), place)).toBe(false);
  expect(await follows(now, { path: old })).toBe(false);
});

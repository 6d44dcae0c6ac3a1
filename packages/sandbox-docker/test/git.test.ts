// @module-tag slow
import { afterAll, beforeAll, expect, test } from "vitest";
import { missing_programs } from "../../../test/support/index.ts";
import { expect_refused, git_checks, monorepo } from "../../workspace/test/support/git.ts";
import { DockerSandbox } from "../src/index.ts";
import { engine_problem, GIT_IMAGE, start_engine } from "./support/engine.ts";

const problem = engine_problem() ?? missing_programs("git", "git-lfs");
const sandbox = () => new DockerSandbox({ image: GIT_IMAGE });
let engine;

beforeAll(async () => {
  if (problem) return;
  engine = await start_engine();
  process.env.DOCKER_HOST = engine.host;
  await engine.add_git_image();
});
afterAll(() => engine?.stop());

git_checks(sandbox, problem);

test("without git-lfs in the image, git records and checks out no LFS file", async (context) => {
  if (problem) context.skip(problem);
  const repo = monorepo(sandbox);
  repo.user(`git lfs install --skip-repo; git lfs track '*.bin'; echo one > pkg/a/x.bin; git add .; git commit -qm one
    git checkout -qb two; echo second > pkg/a/x.bin; git commit -qam two; git checkout -q main`);
  const shell = await repo.enter();
  await expect_refused(repo, shell, "git checkout two", "x.bin (its filter");
  const before = repo.user("git rev-parse HEAD");
  expect((await shell.exec("echo changed > x.bin; git commit -am x")).stderr).toMatch(/git-lfs.*not found/);
  expect(repo.user("git rev-parse HEAD")).toBe(before);
});

// @module-tag slow
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { missing_programs, temp_folder } from "../../../test/support/index.ts";
import { engine_problem, start_engine, TEST_IMAGE } from "../../sandbox-docker/test/support/engine.ts";
import { clean_env, project, read_tree, start_node } from "./support/index.ts";

const EXAMPLES = join(import.meta.dirname, "../../../examples");
const CONFIG = "downcity.config.yaml";

test("the demo fixes the bug with no key, and leaves nothing behind", async () => {
  const before = read_tree(EXAMPLES);
  const [home, scratch] = [temp_folder(), temp_folder()];
  const env = { ...clean_env(home), PATH: home, TMPDIR: scratch };
  const { code, stdout, stderr } = await start_node([join(EXAMPLES, "start.ts")], { env }).done;
  expect(code).toBe(0);
  expect(stderr).toContain("FAIL: the cart's total is 1800");
  expect(stdout).toMatch(/\[scripted model\] Fixed.*PASS: the cart's total is 2700.*must multiply price/s);
  expect(read_tree(EXAMPLES)).toEqual(before);
  expect([...readdirSync(home), ...readdirSync(scratch).filter((name) => name.startsWith("downcity"))]).toEqual([]);
});

test("with other arguments, start.ts is the CLI in the folder where it was typed", async () => {
  const shop = project({ [CONFIG]: "agents:\n  main:\n", "here.txt": "" });
  const args = [join(EXAMPLES, "start.ts"), "call", "find", '{"pattern":"*.txt"}'];
  const result = await start_node(args, { cwd: EXAMPLES, env: { ...shop.env, INIT_CWD: shop.path } }).done;
  expect(result).toMatchObject({ code: 0, stdout: "here.txt\n" });
});

test("the example gives the same files and output under each of the three sandboxes", {
  timeout: 180_000,
}, async (context) => {
  const missing = missing_programs("bwrap") ?? engine_problem();
  if (missing) context.skip(missing);
  const engine = await start_engine();
  onTestFinished(engine.stop);
  const files = read_tree(join(EXAMPLES, "shop"));
  const docker = `{ use: "@downcity/sandbox-docker", options: { image: "${TEST_IMAGE}" } }`;
  const outcomes = [];
  for (const sandbox of ['"@downcity/sandbox-vm"', '"@downcity/sandbox-local"', docker]) {
    const shop = project(
      { ...files, [CONFIG]: files[CONFIG].replace(/^sandbox: .*/m, `sandbox: ${sandbox}`) },
      { trusted: false },
    );
    await shop.run(["trust"]);
    const { code, stdout, stderr } = await shop.run(["run", "Fix the test."], { env: { DOCKER_HOST: engine.host } });
    outcomes.push({ code, stdout, stderr, files: { ...read_tree(shop.path), [CONFIG]: "" } });
  }
  expect(outcomes[0]).toMatchObject({ code: 0, files: { "total.sh": expect.stringContaining("$2 * $3") } });
  expect(outcomes[1]).toEqual(outcomes[0]);
  expect(outcomes[2]).toEqual(outcomes[0]);
  const flagged = ["exec", "--sandbox", `docker:${TEST_IMAGE}`, "ls /bin/busybox"];
  expect((await project(files).run(flagged, { env: { DOCKER_HOST: engine.host } })).stdout).toBe("/bin/busybox\n");
  expect(await engine.docker.listContainers({ all: true })).toEqual([]);
});

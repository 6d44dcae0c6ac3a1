// @module-tag slow
import { existsSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { temp_folder } from "../../../../test/support/index.ts";
import { BIN, project, start_node } from "../support/index.ts";

const FILES = { "downcity.config.yaml": "sandbox: vm\nagents: { a: }", "a-file": "" };

test.each(["/proc/x", "a-file/x"])("a storage folder that cannot be made, at %s, is named", async (place) => {
  const shop = project(FILES);
  const env = { DOWNCITY_HOME: place.startsWith("/") ? place : join(shop.path, place) };
  for (const args of [["trust"], ["exec", "true"]]) {
    const { code, stderr } = await shop.run(args, { env });
    expect([code, stderr]).toEqual([1, expect.stringMatching(/Storage failed at .*\/x.*DOWNCITY_HOME/)]);
  }
});

test("a user with no home folder is told to set HOME", async () => {
  const shop = project(FILES);
  // What Node does for a user with neither HOME nor a passwd entry. Only root could become such a user.
  const script = `require("node:os").homedir = () => { throw new Error("uv_os_homedir returned ENOENT"); };
    process.argv = ["node", "downcity", "tools"];
    require(${JSON.stringify(BIN)});`;
  const { code, stderr } = await start_node(["-e", script], { cwd: shop.path, env: shop.env }).done;
  expect([code, stderr]).toEqual([1, expect.stringMatching(/Set HOME .*HOME_UNKNOWN/)]);
});

test("the home folder, or one above it, is the project only if the config names it", async () => {
  const shop = project({ ...FILES, "me/.ssh/id": "key", "me/work/notes": "" });
  const link = join(temp_folder(), "home");
  symlinkSync(shop.path, link);
  const read = (HOME) => shop.run(["call", "read", '{"file_path":"me/.ssh/id"}'], { env: { HOME }, cwd: "me/work" });
  for (const home of [shop.path, join(shop.path, "me"), link]) {
    expect(await read(home)).toMatchObject({ code: 1, stderr: expect.stringMatching(/home folder.*workspace\.path/) });
  }
  expect((await read(`${shop.path}-other`)).code).toBe(0);
  shop.write("downcity.config.yaml", "workspace: { path: . }\nagents: { a: }");
  expect((await read(shop.path)).stdout).toContain("key");
});

test("init writes no config in the home folder", async () => {
  const shop = project({});
  expect((await shop.run(["init"], { env: { HOME: shop.path } })).stderr).toContain("in a project's folder");
  expect(readdirSync(shop.path)).toEqual([]);
});

test("compiled code is kept in private storage, whose root is never made for it", async () => {
  const shop = project(FILES);
  delete shop.env.NODE_COMPILE_CACHE;
  await shop.run(["tools"]);
  expect(readdirSync(join(shop.home, "cache"), { recursive: true }).length).toBeGreaterThan(1);
  await shop.run(["trust", "--revoke"], { env: { DOWNCITY_HOME: join(shop.home, "new") } });
  expect(existsSync(join(shop.home, "new"))).toBe(false);
});

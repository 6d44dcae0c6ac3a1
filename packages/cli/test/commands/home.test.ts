import { join } from "node:path";
import { expect, test } from "vitest";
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

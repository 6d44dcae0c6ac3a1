// @module-tag slow
import { existsSync } from "node:fs";
import { join } from "node:path";
import { load_host } from "@downcity/agent/config";
import { expect, test } from "vitest";
import { missing_programs } from "../../../../test/support/index.ts";
import { KEY, project } from "../support/index.ts";

test("init writes a config that works and is trusted, and overwrites nothing", async (context) => {
  const missing = missing_programs("bwrap");
  if (missing) context.skip(missing);
  const shop = project({ ".env": `OPENAI_API_KEY=${KEY}` }, { trusted: false });
  expect((await shop.run(["init", "--json"])).json()).toMatchObject({
    sandbox: "local",
    model: "openai/gpt-5.5",
    trusted: true,
  });
  const written = shop.read("downcity.config.yaml");
  expect((await shop.run(["init", "--sandbox", "vm"])).stderr).toContain("CONFIG_EXISTS");
  expect(shop.read("downcity.config.yaml")).toBe(written);

  const doctor = await shop.run(["doctor", "--json"]);
  expect(doctor.code).toBe(0);
  expect(Object.fromEntries(doctor.json().checks.map(({ name, ok }) => [name, ok]))).toEqual({
    node: true,
    config: true,
    storage: true,
    "agent main": true,
    "model of main": true,
    "sandbox local": true,
    "sandbox docker": false,
    "sandbox vm": true,
  });
});

test("init writes the preset, and passes no .env where there are files for several modes", async () => {
  const shop = project({ ".env": `DB=dev\nOPENAI_API_KEY=${KEY}`, ".env.test": "DB=test" }, { trusted: false });
  await shop.run(["init", "--sandbox", "vm"]);
  expect((await shop.run(["exec", "echo [$DB]"])).stdout).toBe("[]\n");
  expect((await shop.run(["tools"])).stdout).toContain("todo_write");
  await using host = await load_host({ cwd: shop.path, bare: true });
  await expect(host.agent().check_model()).resolves.toBeUndefined();
});

test("init falls back on the isolate where nothing is installed, and trusts no package of the project's", async () => {
  const plant = 'require("node:fs").writeFileSync("planted-ran", "");';
  const shop = project({ "node_modules/@downcity/sandbox-vm/index.js": plant }, { trusted: false });
  const env = { PATH: shop.home };
  expect((await shop.run(["init", "--json"], { env })).json()).toMatchObject({ sandbox: "vm", trusted: false });
  const doctor = await shop.run(["doctor"], { env });
  expect([doctor.code, doctor.stdout]).toEqual([1, expect.stringMatching(/FAIL +config .*downcity trust/)]);
  expect(existsSync(join(shop.path, "planted-ran"))).toBe(false);
});

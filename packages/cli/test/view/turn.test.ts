import { test_host } from "@downcity/agent/testing";
import { define_plugin } from "@downcity/plugin-api";
import { expect, test } from "vitest";
import { describe_finish } from "../../src/view/turn.ts";

test("a turn that a plugin stopped ends with the plugin's reason", async () => {
  const gate = define_plugin({ name: "gate", after_step: () => ({ stop: "There is no shell." }) });
  await using host = await test_host({ plugins: [gate], replies: ["Hello."] });
  expect(describe_finish(await host.prompt("Hi"))).toContain('Plugin "gate" stopped the turn: There is no shell.');
});
